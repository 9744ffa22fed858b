# What docs/install.md has a user without root fetch, and the oldest C library that we build against.

# conda-forge has neither inih nor libmnl.
from_conda_and_debs() {
    local deb
    from_conda "$1" "${@:2}"
    command -v apt-get >/dev/null || return 0
    mkdir "$1/debs"
    (cd "$1/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download libinih-dev libmnl-dev)
    for deb in "$1"/debs/*.deb; do dpkg-deb -x "$deb" "$1/debs"; done
    cp -R "$1"/debs/usr/include/* "$1/include"
    cp "$1"/debs/usr/lib/*/lib{inih,mnl}.a "$1/lib"
}

tool rootless from_conda_and_debs bubblewrap=0.11.1 libseccomp=2.6.0 jansson=2.15.0 libcurl zlib pkg-config
tool sysroot from_conda sysroot_linux-64=2.28
# Debian's package of it cannot be installed beside Lmod.
tool environment-modules from_conda environment-modules=5.1.1

# Libraries for a cross build, fetched with package lists of their own.
from_arm64_debs() {
    local deb apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o APT::Architecture=arm64 -o APT::Architectures=arm64
        -o Dir::State::Lists="$1/apt" -o Dir::Cache="$1/apt" -o Dir::State::status=/dev/null)
    command -v apt-get >/dev/null || return 0
    mkdir -p "$1/apt/partial"
    "${apt[@]}" update
    (cd "$1/apt" && "${apt[@]}" download "${@:2}")
    for deb in "$1"/apt/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/apt"
}

tool arm64 from_arm64_debs lib{seccomp{2,-dev},inih{1,-dev},mnl{0,-dev},jansson{4,-dev},curl4{,-openssl-dev},ssl{3,-dev}}
