# Other schedulers are unpacked, never installed: installing one would set up a cluster, and a mail server, on the host.

# from_debs DIR PACKAGE...: exactly those.
from_debs() {
    local deb
    command -v apt-get >/dev/null || return 0
    mkdir "$1/debs"
    (cd "$1/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}")
    for deb in "$1"/debs/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/debs"
}

tool gridengine from_debs gridengine-{common,master,exec,client} libjemalloc2
tool slurm-wrappers from_debs slurm-wlm-torque libslurm-perl libswitch-perl

# Debian 12 has no HTCondor, and conda-forge's has no daemons. The next release's runs on the libraries that came with it.
from_debian_condor() {
    local dir=$1 apt deb file libraries seen_as loader
    libraries=usr/lib/$(uname -m)-linux-gnu
    use_debian_suite "$dir" "$2"
    ((${#apt[@]})) || return 0
    "${apt[@]}" install --download-only --no-install-recommends condor
    for deb in "$dir"/apt/archives/{condor,lib,zlib}*.deb; do dpkg-deb -x "$deb" "$dir"; done
    rm -r "${dir:?}/apt"
    seen_as=/opt/lab/cache/${dir##*/}
    loader=("$dir/$libraries"/ld-linux*.so.?)
    for file in "$dir"/usr/{bin,sbin,libexec/condor}/condor_*; do
        patchelf --print-interpreter "$file" &>/dev/null || continue
        patchelf --set-interpreter "$seen_as/$libraries/${loader[0]##*/}" --force-rpath \
            --set-rpath "$seen_as/$libraries:$seen_as/$libraries/condor:$seen_as/usr/lib:$seen_as/usr/lib/condor" "$file"
    done
}

matrix_tool htcondor from_debian_condor trixie
