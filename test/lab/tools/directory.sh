# sssd is unpacked, never installed: installing it would change the host's name services.

# from_missing_debs DIR PACKAGE...: those, and what they need that this system lacks.
from_missing_debs() {
    local deb
    command -v apt-get >/dev/null || return 0
    mkdir -p "$1/debs/partial"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=true -o Dir::Cache::archives="$1/debs" \
        install --download-only --reinstall --no-install-recommends "${@:2}"
    for deb in "$1"/debs/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/debs"
}

tool sssd from_missing_debs sssd-common sssd-proxy libnss-sss
