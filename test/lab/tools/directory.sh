# An LDAP server and its clients. They are unpacked, never installed: that would change the host's name services.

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

# from_lone_debs DIR PACKAGE...: only those, where apt would bring a later C library or systemd along.
from_lone_debs() {
    local deb
    command -v apt-get >/dev/null || return 0
    (cd "$1" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}")
    for deb in "$1"/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm "$1"/*.deb
}

tool ldap from_missing_debs slapd sssd-common sssd-ldap libnss-sss nslcd libnss-ldapd libpam-ldapd
matrix_tool name-caches from_lone_debs nscd systemd-userdbd
