# Package managers and build tools for the lived-in home. Go, Java and Ruby are the system's, and Node.js is in agents.sh.
tool pnpm from_npm pnpm@10.33.0
tool yarn from_npm yarn@1.22.22
tool yarn-berry from_npm @yarnpkg/cli-dist@4.19.0
tool playwright from_npm playwright-core@1.66.1
tool mise from_conda --no-deps mise=2026.4.3
tool maven from_conda --no-deps maven=3.9.16
tool gradle from_conda --no-deps gradle=9.3.1
tool bun from_npm bun@1.5.0
tool rust from_conda --no-deps rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0

# Debian 12 has no rustup, so it comes from the next release, with the C library that it needs.
from_debian_rustup() {
    local lib=/opt/lab/tools/rustup/usr/lib/x86_64-linux-gnu
    from_debian_suite "$1" "$2" rustup libc6
    [[ -e $1/usr/bin/rustup ]] || return 0
    patchelf --set-interpreter $lib/ld-linux-x86-64.so.2 --force-rpath --set-rpath $lib "$1/usr/bin/rustup"
}

tool rustup from_debian_rustup trixie
