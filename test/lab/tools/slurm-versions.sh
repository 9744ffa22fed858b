# Later Slurms than the system's, from later Debians, and later MPIs. slurm-cluster puts one Slurm in the system's place.

# Slurm's programs get the C library that came with them, and everything else in the lab keeps the system's.
use_own_libraries() {
    local libraries=$1 seen_as=$2 loader=("$1"/ld-linux*.so.?) file
    for file in "$libraries"/../../{bin,sbin}/*; do
        patchelf --set-interpreter "$seen_as/${loader[0]##*/}" --force-rpath --set-rpath "$seen_as:$seen_as/slurm-wlm" "$file"
    done
    # A library with a search path of its own ignores the program's.
    patchelf --remove-rpath "$libraries"/slurm-wlm/*.so
    [[ -d $libraries/pmix2 ]] || return 0
    # PMIx is opened by its full path, where the system keeps an older one for its Open MPI. sid's Slurm has no PMIx.
    find "$libraries/pmix2" -type f -name '*.so*' -exec patchelf --remove-rpath {} +
    grep -rlZ /pmix2/ "$libraries"/{slurm-wlm,pmix2} | LC_ALL=C xargs -0 sed -i s,/pmix2/,/pmixS/,g
}

# from_debian_slurm DIR SUITE VERSION: VERSION is a pattern. Without a Debian mirror DIR stays empty.
from_debian_slurm() {
    local dir=$1 apt deb version libraries
    use_debian_suite "$dir" "$2"
    ((${#apt[@]})) || return 0
    "${apt[@]}" install --download-only --no-install-recommends slurm{ctld,d,dbd,-client,-wlm-mysql-plugin} ||
        die "Debian's $2 has no Slurm that can be installed today: see the packages in ${BASH_SOURCE[0]}"
    version=$(dpkg-deb -f "$dir"/apt/archives/slurmd_*.deb Version)
    # shellcheck disable=SC2053
    [[ $version == $3 ]] || die "Debian's $2 now has Slurm $version, not $3"
    # The system's client library suits its server. A later one first insists on TLS, which costs slurmdbd five seconds.
    rm "$dir"/apt/archives/libmariadb*.deb
    for deb in "$dir"/apt/archives/{lib,zlib}*.deb; do dpkg-deb -x "$deb" "$dir/apt/libraries"; done
    for deb in "$dir"/apt/archives/slurm*.deb; do dpkg-deb -x "$deb" "$dir"; done
    libraries=$(cd "$dir" && dirname usr/lib/*/slurm-wlm)
    cp -a "$dir/apt/libraries/$libraries/." "$dir/$libraries"
    rm -r "${dir:?}/apt"
    use_own_libraries "$dir/$libraries" "/opt/lab/cache/${dir##*/}/$libraries"
}

tool slurm-24.11 from_debian_slurm trixie '24.11.*'
# sid moves. The cache keeps what it had on the day: delete slurm-newest-* there to fetch it again.
matrix_tool slurm-newest from_debian_slurm sid '*'

tool openmpi-5 from_conda openmpi=5.0.11
matrix_tool mpich-5 from_conda mpich=5.0.2
