# The tarball, the Debian package and the RPM.

.PHONY: dist deb rpm
NAME := agent-sandbox-$(VERSION)
TARBALL := $(BUILD)/dist/$(NAME).tar.gz

# From the last commit, so the same commit gives the same bytes.
dist:
	@mkdir -p $(BUILD)/dist
	git -c tar.umask=022 archive --format=tar --prefix=$(NAME)/ -o $(BUILD)/dist/$(NAME).tar HEAD
	gzip -9nf $(BUILD)/dist/$(NAME).tar
ifdef URL
	awk -v url='$(URL)' -v sum="$$(sha256sum <$(TARBALL) | cut -c-64)" \
		'/^  license / { printf "  url \"%s\"\n  sha256 \"%s\"\n", url, sum } NR > 1' \
		Formula/agent-sandbox.rb >$(BUILD)/dist/agent-sandbox.rb
else
	@echo "For the stable formula too: make dist URL=WHERE_THE_TARBALL_WILL_BE"
endif

MAINTAINER ?= $(shell id -un) <$(shell id -un)@localhost>
DEB_ROOT := $(BUILD)/deb/debian/agent-sandbox

deb:
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(DEB_ROOT) PREFIX=/usr
	install -D -m 644 LICENSE $(DEB_ROOT)/usr/share/doc/agent-sandbox/copyright
	strip --strip-unneeded $(DEB_ROOT)/usr/bin/* $(DEB_ROOT)/usr/libexec/agent-sandbox/*
	gzip -9n $(DEB_ROOT)/usr/share/man/*/*
	mkdir -p $(DEB_ROOT)/DEBIAN $(BUILD)/dist
	mv $(DEB_ROOT)/usr/share/zsh/site-functions $(DEB_ROOT)/usr/share/zsh/vendor-completions
	touch $(BUILD)/deb/debian/control
	libraries=$$(cd $(BUILD)/deb && dpkg-shlibdeps -O debian/agent-sandbox/usr/bin/* debian/agent-sandbox/usr/libexec/*/*) && \
		sed -e 's/@VERSION@/$(VERSION)/; s/@MAINTAINER@/$(MAINTAINER)/' -e "s/@ARCHITECTURE@/$$(dpkg --print-architecture)/" \
			-e "s/@LIBRARIES@/$${libraries#*Depends=}/" share/packaging/debian-control >$(DEB_ROOT)/DEBIAN/control
	chmod -R u=rwX,go=rX,g-s $(DEB_ROOT)
	dpkg-deb --root-owner-group --build $(DEB_ROOT) $(BUILD)/dist

RPM_SPEC := $(BUILD)/dist/agent-sandbox.spec

$(RPM_SPEC): share/packaging/agent-sandbox.spec FORCE
	@mkdir -p $(@D)
	sed -e '1d; s/@VERSION@/$(VERSION)/; s/@MAINTAINER@/$(MAINTAINER)/' -e "s/@DATE@/$$(LC_ALL=C date -u '+%a %b %d %Y')/" $< >$@

# Our own variables, such as BUILD, must not reach the make that rpmbuild runs.
rpm: dist $(RPM_SPEC)
	rm -rf $(BUILD)/rpm
	env -u MAKEFLAGS -u BUILD rpmbuild -ba $(RPMFLAGS) --define '_topdir $(abspath $(BUILD)/rpm)' \
		--define '_sourcedir $(abspath $(BUILD)/dist)' --define 'packager $(MAINTAINER)' $(RPM_SPEC)
	cp $(BUILD)/rpm/RPMS/*/*.rpm $(BUILD)/rpm/SRPMS/*.rpm $(BUILD)/dist
