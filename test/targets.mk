# Tests, lint and benchmarks. docs/contributing.md says where each kind of file goes.

test_programs = $(patsubst %.c,$(BUILD)/%.bin,$(wildcard $(1)/*.c))
LAB_PROGRAMS := $(call test_programs,test/lab/programs)
UNIT_TESTS := $(call test_programs,test/unit)
FUZZERS := $(call test_programs,test/fuzz)
FUZZ_SECONDS ?= 60
PARALLEL = $(MAKE) -s --no-print-directory $(if $(findstring jobserver,$(MAKEFLAGS)),,-j$(shell nproc))

# A test's source may hold the lines "// sources: FILE.c...", "// packages: NAME..." and "// libs: -lNAME...".
declared = $(shell sed -n 's|^// $(1): ||p' $(2))
test_packages = $(call declared,packages,$(1)) $(call packages_of,$(sort $(dir $(call declared,sources,$(1)))))

.PHONY: check test try lint lint-format lint-refusals bench fuzz fuzzers test-programs install-lab mutants sanitized
.PHONY: test-gpu test-all lab-tools strict-gcc strict-clang

$(BUILD)/test/%.bin: $(BUILD)/obj/test/%.o $$(addprefix $(BUILD)/obj/,$$(addsuffix .o,$$(basename \
		$$(wildcard $$(call declared,sources,test/$$*.c))))) $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) $(if $(filter fuzz/%,$*),-fsanitize=fuzzer) $(call declared,libs,test/$*.c) \
		$(call package_flags,libs,$(call test_packages,test/$*.c))

test-programs: $(LAB_PROGRAMS) $(UNIT_TESTS)

# A program finds the shipped data from its own path.
$(UNIT_TESTS): | $(BUILD)/test/share
$(BUILD)/test/share: | $(DATA)
	@mkdir -p $(@D)
	ln -sfn ../share $@

install-lab: $(LAB_PROGRAMS)
	mkdir -p "$(DESTDIR)/opt/lab"
	cp -R test/lab/. "$(DESTDIR)/opt/lab"
	for program in $^; do cp $$program "$(DESTDIR)/opt/lab/bin/$$(basename $$program .bin)"; done

check: all test-programs
	@BUILD=$(BUILD) test/run --quick

# The build is a make of its own, because the packages change the flags.
test test-all: export WERROR = -Werror
test test-all:
	@test/lab/provide packages
	+@$(PARALLEL) lab-tools all test-programs TOOLS=$(if $(filter test-all,$@),--all)
	@BUILD=$(BUILD) test/run $(if $(filter test-all,$@),--all)

lab-tools:
	@test/lab/provide tools $(TOOLS)

# Neither debugging information nor clang's optimiser changes a warning, and both take time.
strict-gcc: STRICT_CFLAGS = $(filter-out -g,$(CFLAGS))
strict-clang: STRICT_CFLAGS = -O0
strict-gcc strict-clang: strict-%:
	+@$(PARALLEL) all test-programs CC=$* CFLAGS='$(STRICT_CFLAGS)' WERROR=-Werror BUILD=$(BUILD)/$*

try: export TRY_COMMAND = $(value CMD)
try:
	@test/lab/provide packages build
	+@$(PARALLEL) all
	@test/try $(BUILD)/bin

test-gpu: all $(BUILD)/test/lab/programs/cuda-kernel.bin
	@test/lab/bin/gpu-check $(BUILD)/bin $(BUILD)/test/lab/programs/cuda-kernel.bin

bench:
	@test/lab/provide packages
	@test/lab/provide tools
	@BUILD=$(BUILD) test/bench/run $(ONLY)

SANITIZE := -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
fuzzers:
	+@$(if $(FUZZERS),$(PARALLEL) CC=clang CFLAGS='$(SANITIZE)' BUILD=$(BUILD)/fuzz \
		$(patsubst $(BUILD)/%,$(BUILD)/fuzz/%,$(FUZZERS)))

fuzz: fuzzers
	@printf '%s\n' $(or $(ONLY),$(basename $(notdir $(FUZZERS)))) | \
		BUILD=$(BUILD) xargs -P $(shell nproc) -I NAME test/fuzz/run NAME -max_total_time=$(FUZZ_SECONDS)
	@$(if $(ONLY),,$(MAKE) --no-print-directory sanitized mutants)

mutants:
	@BUILD=$(BUILD) test/mutants/run '$(ONLY)'

# The lab builds what it installs, so it is given the flags. Packaging makes builds of its own.
sanitized: export CFLAGS = -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -static-libasan -static-libubsan
sanitized: export LDLIBS = $(abspath $(BUILD)/sanitized/options.o)
sanitized:
	@rm -rf $(BUILD)/sanitized/out && install -d -m 777 $(BUILD)/sanitized/out/sanitizers
	@install -m 666 /dev/null $(BUILD)/sanitized/out/sanitizers/gate
	@$(CC) -D_GNU_SOURCE -fPIE -c -o $(LDLIBS) test/sanitizers.c
	+@$(PARALLEL) all test-programs BUILD=$(BUILD)/sanitized
	@BUILD=$(BUILD)/sanitized JOBS=$${JOBS:-2} test/run \
		$(or $(ONLY:%=test/%.bats),$(filter-out test/released/% %/packaging.bats %/platforms.bats,$(wildcard test/*/*.bats)))
	@! grep -rE -A 20 'ERROR|runtime error' $(BUILD)/sanitized/out/sanitizers

C_FILES = $(shell find bin lib libexec test -name '*.[ch]' 2>/dev/null)
SHELL_FILES = $(sort $(shell find share test -name '*.bats' -o -name '*.bash' -o -name '*.sh') \
	$(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh$$' .ci test --exclude-dir=fuzz) test/fuzz/run)

lint:
	@echo "Checking with clang-format, clang-tidy and shellcheck"
	+@$(PARALLEL) -k -O lint-format lint-refusals $(SHELL_FILES:%=$(BUILD)/lint/%.shellcheck) \
		$(patsubst %,$(BUILD)/lint/%.tidy,$(filter %.c,$(C_FILES)))

lint-format:
	clang-format --dry-run -Werror $(C_FILES)

# Any failure satisfies `run !`, also that of a jail that never started.
lint-refusals:
	@! grep -nE '^[^#]*\brun +(--[a-z-]+ +)*! +(--[a-z-]+ +)*(jail|as_user .*agent-sandbox )' $(filter test/%,$(SHELL_FILES)) || \
		{ echo "These pass even if no jail starts. Use fails_inside REASON, or give the status: run -N" >&2; exit 1; }

# Suites leave the lab's fixed paths unquoted.
$(BUILD)/lint/%.shellcheck: % .shellcheckrc
	shellcheck $(if $(filter %.bats,$<),--exclude=SC2086) $<
	@mkdir -p $(@D) && touch $@

# The object stands for the headers that the source includes. At its default depth the analyser takes minutes.
TIDY_FLAGS := -Xclang -analyzer-config -Xclang max-nodes=10000
$(BUILD)/lint/%.c.tidy: %.c $(BUILD)/obj/%.o .clang-tidy
	report=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) $(OUR_CPPFLAGS) $(CPPFLAGS) $(call source_flags,$<) 2>&1) || \
		{ printf '%s\n' "$$report"; exit 1; }
	@mkdir -p $(@D) && touch $@
