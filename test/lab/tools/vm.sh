# Debian 12's kernel, and the daemons that only the virtual machine runs. They are unpacked, never installed.

# unpack_debs DIR PACKAGE...: with /bin, /lib and /sbin merged into /usr, as the machine's root has them.
unpack_debs() {
    local dir=$1 deb
    mkdir -p "$dir"/{debs,usr/{bin,lib,sbin}}
    ln -s usr/{bin,lib,sbin} "$dir"
    (cd "$dir/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}")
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

# On another system the directory stays empty, and the suites that need it are skipped.
from_debian_kernel() {
    local dir=$1 image
    [[ $(uname -m) == x86_64 ]] && grep -qx VERSION_CODENAME=bookworm /etc/os-release || return 0
    image=$(apt-cache pkgnames "linux-image-$2." | grep -xE 'linux-image-[0-9.]+-[0-9]+-amd64' | sort -V | tail -n 1)
    unpack_debs "$dir/root" "$image" "${@:3}"
    unpack_debs "$dir/busybox" busybox-static
    ln -s usr/lib "$dir/root/lib"
    ln -s "$dir/root/usr/bin/kmod" "$dir/depmod"
    "$dir/depmod" -b "$dir/root" "${image#linux-image-}"
    extract_kernel "$dir"/root/boot/vmlinuz-* "$dir/vmlinux"
    rm -r "${dir:?}"/{depmod,root/{boot,lib}}
}

tool vm from_debian_kernel 6.1 kmod autofs nfs-common nfs-kernel-server libnfsidmap1 libevent-core-2.1-7 libwrap0 \
    dbus-user-session numactl
