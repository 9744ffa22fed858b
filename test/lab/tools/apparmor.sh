# An apparmor_parser that knows user namespaces, from a later Debian, with the C library that it needs.

# from_debian_suite DIR SUITE PACKAGE...
from_debian_suite() {
    local deb apt
    use_debian_suite "$1" "$2"
    ((${#apt[@]})) || return 0
    (cd "$1/apt" && "${apt[@]}" download "${@:3}")
    for deb in "$1"/apt/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/apt"
}

tool apparmor from_debian_suite trixie apparmor libc6 libzstd1
