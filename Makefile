# build/ is laid out like an install prefix, so the programs run from there as they do once installed.

VERSION := 0.2.0
PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
BUILD ?= build

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

# DEPS is a prefix, such as a conda environment, that has the libraries in place of the system.
DEPS :=
ifdef DEPS
override PKG_CONFIG := PKG_CONFIG_LIBDIR=$(DEPS)/lib/pkgconfig $(PKG_CONFIG)
override CPPFLAGS += -isystem $(DEPS)/include
override LDFLAGS += -L$(DEPS)/lib
endif

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings $(WERROR)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
	$(if $(filter-out -O0,$(filter -O%,$(CFLAGS))),$(if $(findstring FORTIFY,$(CPPFLAGS) $(CFLAGS)),,-D_FORTIFY_SOURCE=2))
PACKAGES := $(foreach p,inih libseccomp libmnl,$(shell $(PKG_CONFIG) --exists $(p) 2>/dev/null && echo $(p)))
OUR_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -Ilib -DVERSION='"$(VERSION)"' -DSYSCONFDIR='"$(SYSCONFDIR)"' \
	$(if $(PACKAGES),$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
OUR_CFLAGS := $(WARNINGS) $(HARDENING) -ffunction-sections -fdata-sections -pthread

# DT_RPATH is searched before LD_LIBRARY_PATH, which may name a directory that a jail could write, and which our helpers
# do not get. It names where the libraries are linked from, and LD_RUN_PATH, which the linker ignores once given -rpath.
# The loader reads /usr/$LIB as the usual directory of its own system. rpm's check-rpaths refuses that one spelled out.
USUAL_LIBDIRS := /usr/lib/$(shell uname -m)-linux-gnu /usr/lib64
PACKAGE_LIBDIRS := $(shell for p in $(PACKAGES) jansson libcurl libssl; do $(PKG_CONFIG) --variable=libdir $$p 2>/dev/null; done)
LINKED_LIBDIRS := $(patsubst $(PKG_CONFIG_SYSROOT_DIR)/%,/%,$(patsubst -L%,%,$(filter -L/%,$(LDFLAGS))) $(PACKAGE_LIBDIRS))
# Where /usr is not merged, the C library is outside it.
UNMERGED_LIBDIRS := $(filter-out /usr/%,$(realpath $(USUAL_LIBDIRS:/usr%=%)))
OTHER_LIBDIRS := $(filter-out $(USUAL_LIBDIRS),$(filter /%,$(subst :, ,$(LD_RUN_PATH)) $(LINKED_LIBDIRS)) $(UNMERGED_LIBDIRS))
SYSTEM_LIBDIRS ?= $(shell printf '%s\n' $(OTHER_LIBDIRS) '/usr/\$$LIB' | awk '!seen[$$0]++' | paste -s -d :)
DYNAMIC := -pie $(if $(SYSTEM_LIBDIRS),-Wl$(shell echo ,--disable-new-dtags,-rpath,)$(SYSTEM_LIBDIRS))
LINKAGE = $(DYNAMIC)
OUR_LDFLAGS = $(LINKAGE) -pthread -Wl,-z,relro,-z,now,--as-needed,--gc-sections
LIBS := $(if $(PACKAGES),$(shell $(PKG_CONFIG) --libs-only-L $(PACKAGES))) -linih -lseccomp -lmnl -lresolv

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(addsuffix /*.c,$(1))))
COMPILE = $(CC) $(OUR_CPPFLAGS) $(CPPFLAGS) $(OUR_CFLAGS) $(CFLAGS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(OUR_LDFLAGS) -o $@ $(filter %.o,$^) $(LIBRARY) $(LIBS) $(LDLIBS)

# A program's folder may hold a file named packages, with lines "required: NAME..." and "optional: NAME...".
listed = $(if $(wildcard $(2)/packages),$(shell sed -n 's/^$(1)://p' $(2)/packages))
packages_of = $(strip $(foreach folder,$(1),$(call listed,required,$(folder)) $(call listed,optional,$(folder))))
missing = $(strip $(foreach package,$(1),$(shell $(PKG_CONFIG) --exists $(package) 2>/dev/null || echo $(package))))
package_flags = $(if $(strip $(2)),$(shell $(PKG_CONFIG) --$(1) $(2) 2>/dev/null))
source_flags = $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(call package_flags,cflags,$(call source_packages,$(1)))))
source_packages = $(if $(filter test/%,$(1)),$(call test_packages,$(1)),$(call packages_of,$(dir $(1))))
package_stamp = $(patsubst %,$(BUILD)/obj/%.found,$(wildcard $(1)/packages))

# Without an optional package, a stand-in that names it is built in the program's place.
program_parts = $(call package_stamp,$(1)) \
	$(if $(call missing,$(call listed,optional,$(1))),$(BUILD)/obj/$(1)/stand-in.o,$(call objects,$(1)))

# A program is a folder with a main.c. --as-needed leaves each with only the libraries that it calls.
LIBRARY := $(BUILD)/obj/libsandbox.a
COMMANDS := $(patsubst bin/%/main.c,$(BUILD)/bin/%,$(wildcard bin/*/main.c))
HELPERS := $(patsubst libexec/%/main.c,$(BUILD)/libexec/agent-sandbox/%,$(wildcard libexec/*/main.c))
NOT_DATA := share/man/% share/completions/% share/packaging/%
DATA := $(patsubst share/%,$(BUILD)/share/agent-sandbox/%,$(filter-out $(NOT_DATA),$(shell find share -type f)))
MODULEFILES := $(addprefix $(BUILD)/share/modulefiles/agent-sandbox/,$(VERSION).lua $(VERSION))
MAN_PAGES := $(addprefix $(BUILD)/share/man/,man1/agent-sandbox.1 man1/agent-sandbox-ctl.1 man5/agent-sandbox.ini.5)
MANUAL := $(patsubst docs/%,$(BUILD)/share/doc/agent-sandbox/%,$(wildcard docs/*.md))
COMPLETIONS := $(BUILD)/share/zsh/site-functions/_agent-sandbox $(foreach name,$(notdir $(COMMANDS)), \
	$(BUILD)/share/bash-completion/completions/$(name) $(BUILD)/share/fish/vendor_completions.d/$(name).fish)
PRODUCT := $(COMMANDS) $(HELPERS) $(DATA) $(MODULEFILES) $(MAN_PAGES) $(MANUAL) $(COMPLETIONS)

.PHONY: all install uninstall clean FORCE
.SECONDEXPANSION:
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PRODUCT)

# Rewritten only when the flags change, so that a new SYSCONFDIR rebuilds what has it compiled in, and new LDFLAGS relink.
COMPILE_FLAGS := $(COMPILE)
LINK_FLAGS := $(LDFLAGS) $(OUR_LDFLAGS) $(LD_RUN_PATH)
$(BUILD)/obj/flags: export NEW_FLAGS = $(COMPILE_FLAGS)
$(BUILD)/obj/link-flags: export NEW_FLAGS = $(LINK_FLAGS)
$(BUILD)/obj/flags $(BUILD)/obj/link-flags: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' "$$NEW_FLAGS" | cmp -s - $@ || printf '%s\n' "$$NEW_FLAGS" >$@

# Likewise for the packages of one program.
$(BUILD)/obj/%/packages.found: FORCE
	@for package in $(call missing,$(call listed,required,$*)); do \
		echo "$* needs $$package, which $(PKG_CONFIG) cannot find: see docs/install.md" >&2; exit 1; \
	done
	@mkdir -p $(@D)
	@found='$(call missing,$(call packages_of,$*)): $(call package_flags,cflags --libs,$(call packages_of,$*))'; \
		echo "$$found" | cmp -s - $@ || echo "$$found" >$@

$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags $$(call package_stamp,$$(*D))
	@mkdir -p $(@D)
	$(COMPILE) $(call source_flags,$<) -MMD -MP -c -o $@ $<

$(BUILD)/obj/%/stand-in.o: libexec/stand-in.c $(BUILD)/obj/flags $(BUILD)/obj/%/packages.found
	@echo "Leaving out $(notdir $*), which needs $(call missing,$(call packages_of,$*))" >&2
	$(COMPILE) -DPROGRAM='"$(notdir $*)"' -DMISSING='"$(call missing,$(call packages_of,$*))"' -c -o $@ $<

# Every program depends on it, and so on the link flags.
$(LIBRARY): $(call objects,lib/* lib/*/*) $(BUILD)/obj/link-flags
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) qcs $@ $(filter %.o,$^)

$(BUILD)/bin/%: $$(call program_parts,bin/$$*) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(call package_flags,libs,$(call packages_of,bin/$*))

$(BUILD)/libexec/agent-sandbox/%: $$(call program_parts,libexec/$$*) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(call package_flags,libs,$(call packages_of,libexec/$*))

# Every launch starts these, and they need only libc: linked statically, they save 2 ms. A static PIE that is given
# an rpath or a dynamic linker links, and then crashes at start. Compiler wrappers add both unasked, so a trial program
# must run. If it cannot, as in a cross build, they are linked like the rest.
TRIAL = $(BUILD)/obj/$(@F).trial
runs_with = $(shell { ulimit -c 0; echo 'int main(void) { return 0; }' | \
	$(CC) -fPIE $(CFLAGS) $(LDFLAGS) $(1) -x c -o $(TRIAL) - && $(TRIAL) && echo $(1); rm -f $(TRIAL); } 2>/dev/null)
STATIC ?= $(if $(findstring sanitize,$(CFLAGS)),,$(call runs_with,-static-pie))
STARTERS := $(addprefix $(BUILD)/libexec/agent-sandbox/,enter env-scrub git-stub guard inspect)
$(STARTERS): private LIBS :=
$(STARTERS): private LINKAGE = $(or $(STATIC),$(DYNAMIC))

COPY = install -D -m 644 $< $@
$(BUILD)/share/agent-sandbox/%: share/% ; $(COPY)
$(BUILD)/share/doc/agent-sandbox/%: docs/% ; $(COPY)
$(BUILD)/share/modulefiles/%/$(VERSION).lua: modulefiles/%.lua ; $(COPY)
$(BUILD)/share/modulefiles/%/$(VERSION): modulefiles/%.tcl ; $(COPY)
$(BUILD)/share/bash-completion/completions/%: share/completions/agent-sandbox.bash ; $(COPY)
$(BUILD)/share/zsh/site-functions/%: share/completions/agent-sandbox.zsh ; $(COPY)
$(BUILD)/share/fish/vendor_completions.d/%: share/completions/agent-sandbox.fish ; $(COPY)

$(MAN_PAGES): share/man/tables.awk $(wildcard lib/*/*.def bin/*/*.def) share/man/$$(@F)
	@mkdir -p $(@D)
	awk -v version=$(VERSION) -f $^ >$@

INSTALLED := $(patsubst $(BUILD)/%,%,$(PRODUCT))

# With MODULEDIR, a site's own tree gets modulefiles too, which name the prefix.
MODULEDIR :=
SITE_MODULEFILES := $(if $(MODULEDIR),$(notdir $(MODULEFILES)))

install: all
	@set -e; for file in $(INSTALLED); do \
		case $$file in bin/* | libexec/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode "$(BUILD)/$$file" "$(DESTDIR)$(PREFIX)/$$file"; \
	done
	@set -e; for file in $(SITE_MODULEFILES); do \
		sed -E 's:^(local prefix =|set prefix) .*:\1 "$(PREFIX)":' $(BUILD)/share/modulefiles/agent-sandbox/$$file | \
			install -D -m 644 /dev/stdin "$(DESTDIR)$(MODULEDIR)/agent-sandbox/$$file"; \
	done
	@echo "Installed in $(DESTDIR)$(PREFIX). For modules: module use $(or $(MODULEDIR),$(PREFIX)/share/modulefiles)"

uninstall:
	@set -e; for file in $(INSTALLED); do rm -f "$(DESTDIR)$(PREFIX)/$$file"; done
	@set -e; for file in $(SITE_MODULEFILES); do rm -f "$(DESTDIR)$(MODULEDIR)/agent-sandbox/$$file"; done
	@for dir in libexec share share/doc share/modulefiles; do \
		[ ! -d "$(DESTDIR)$(PREFIX)/$$dir/agent-sandbox" ] || \
			find "$(DESTDIR)$(PREFIX)/$$dir/agent-sandbox" -type d -empty -delete; \
	done

clean:
	rm -rf $(BUILD)

include share/packaging/targets.mk
-include $(wildcard test/targets.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
