# An apparmor_parser that knows user namespaces, from a later Debian, with the C library that it needs.

# from_debian_suite DIR SUITE PACKAGE...: from the mirror that this system uses, with package lists of its own.
from_debian_suite() {
    local deb mirror apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Etc::sourcelist="$1/sources.list"
        -o Dir::Etc::sourceparts=/dev/null -o Dir::State::Lists="$1/apt" -o Dir::Cache="$1/apt" -o Dir::State::status=/dev/null)
    command -v apt-get >/dev/null || return 0
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ -n $mirror ]] || return 0
    mkdir -p "$1/apt/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$1/sources.list"
    "${apt[@]}" update
    (cd "$1/apt" && "${apt[@]}" download "${@:3}")
    for deb in "$1"/apt/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/apt"
}

tool apparmor from_debian_suite trixie apparmor libc6 libzstd1
