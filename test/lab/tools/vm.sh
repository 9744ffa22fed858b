# Debian 12's kernel, the daemons that only the virtual machine runs, and Debian 11's kernel and bubblewrap.
# They are unpacked, never installed.

system_apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)")

# unpack_debs DIR PACKAGE...: from $apt, with /bin, /lib and /sbin merged into /usr, as the machine's root has them.
unpack_debs() {
    local dir=$1 deb
    mkdir -p "$dir"/{debs,usr/{bin,lib,sbin}}
    ln -s usr/{bin,lib,sbin} "$dir"
    (cd "$dir/debs" && "${apt[@]}" download "${@:2}")
    for deb in "$dir"/debs/*.deb; do
        dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink --no-same-owner -C "$dir" \
            --exclude=./usr/share/{doc,man} --exclude='*/kernel/sound' \
            --exclude='*/kernel/drivers/'{'[!cnv]*','n[!e]*','net/*/*'}
    done
    rm -r "${dir:?}"/{debs,bin,lib,sbin}
}

# Uncompressed, it boots seconds sooner under emulation.
extract_kernel() {
    local offset
    offset=$(LC_ALL=C grep -m 1 -obUaP '\xfd7zXZ\x00' "$1" | cut -d: -f1 | sed -n 1p)
    xz -dc --single-stream <(tail -c +$((offset + 1)) "$1") >"$2"
}

# On another system the directories stay empty, and the suites that need them are skipped.
can_have_vm() {
    [[ $(uname -m) == x86_64 ]] && grep -qx VERSION_CODENAME=bookworm /etc/os-release
}

# unpack_kernel DIR VERSION: the latest of that version that $apt has.
unpack_kernel() {
    unpack_debs "$1/root" "$(apt-cache "${apt[@]:2}" pkgnames "linux-image-$2." |
        grep -xE 'linux-image-[0-9.]+-[0-9]+-amd64' | sort -V | tail -n 1)"
}

# complete_machine DIR PACKAGE...: adds this system's packages to an unpacked kernel.
complete_machine() {
    local dir=$1 apt=("${system_apt[@]}") modules=("$1"/root/usr/lib/modules/*)
    unpack_debs "$dir/root" "${@:2}"
    unpack_debs "$dir/busybox" busybox-static
    ln -s usr/lib "$dir/root/lib"
    ln -s "$dir/root/usr/bin/kmod" "$dir/depmod"
    "$dir/depmod" -b "$dir/root" "${modules[0]##*/}"
    extract_kernel "$dir"/root/boot/vmlinuz-* "$dir/vmlinux"
    rm -r "${dir:?}"/{depmod,root/{boot,lib}}
}

# from_debian_kernel DIR VERSION PACKAGE...
from_debian_kernel() {
    local apt=("${system_apt[@]}")
    can_have_vm || return 0
    unpack_kernel "$1" "$2"
    complete_machine "$1" "${@:3}"
}

# from_earlier_kernel DIR SUITE VERSION PACKAGE...
from_earlier_kernel() {
    local apt
    can_have_vm || return 0
    use_debian_suite "$1" "$2"
    ((${#apt[@]})) || return 0
    unpack_kernel "$1" "$3"
    complete_machine "$1" "${@:4}"
    rm -r "${1:?}/apt"
}

# from_earlier_debs DIR SUITE PACKAGE...
from_earlier_debs() {
    local apt
    use_debian_suite "$1" "$2"
    ((${#apt[@]})) || return 0
    unpack_debs "$1" "${@:3}"
    rm -r "${1:?}/apt"
}

tool vm from_debian_kernel 6.1 kmod autofs nfs-common nfs-kernel-server libnfsidmap1 libevent-core-2.1-7 libwrap0 \
    dbus-user-session numactl
tool vm-5.10 from_earlier_kernel bullseye 5.10 kmod
tool bubblewrap-0.4.1 from_earlier_debs bullseye bubblewrap
