# `make rpm` fills in the version, the maintainer and the date, and writes the result to build/dist.
Name:           agent-sandbox
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Kernel-enforced jail for AI coding agents
License:        MIT
Source0:        %{name}-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  pkgconfig(inih)
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libmnl)
BuildRequires:  pkgconfig(libseccomp)
BuildRequires:  pkgconfig(openssl)
# For the service
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(libpq)
BuildRequires:  pkgconfig(sqlite3)

Requires:       bubblewrap >= 0.4.0
Recommends:     git-core
Suggests:       xdg-dbus-proxy

# Nothing is linked statically, so that the system's updates of the C library reach every helper.
%global settings PREFIX=%{_prefix} SYSCONFDIR=%{_sysconfdir} STATIC=

%description
Runs an agent, or any other untrusted command, with the project and the host's
tools, but without keys, other data, forbidden hosts or mail.

%prep
%autosetup

%build
%set_build_flags
%make_build %{settings}

# With other flags than above, make would build everything again.
%install
%set_build_flags
%make_install %{settings}
# A module has no use where the programs are on PATH already.
rm -r %{buildroot}%{_datadir}/modulefiles

%check
%{buildroot}%{_bindir}/agent-sandbox --version

%files
%license LICENSE
%{_bindir}/agent-sandbox
%{_bindir}/agent-sandbox-ctl
%{_prefix}/libexec/agent-sandbox
%{_datadir}/agent-sandbox
%{_datadir}/bash-completion
%{_datadir}/fish
%{_datadir}/zsh
%doc %{_datadir}/doc/agent-sandbox
%{_mandir}/man[15]/agent-sandbox*

%changelog
* @DATE@ @MAINTAINER@ - @VERSION@-1
- Package version @VERSION@
