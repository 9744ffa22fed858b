# Snakemake is Debian's, unpacked into a virtual environment of the system's Python. Its cloud storage clients are left
# out: they are several hundred megabytes, and it imports them only for remote files.
from_python_debs() {
    local deb site
    command -v apt-get >/dev/null || return 0
    mkdir "$1/debs" "$1/bin"
    (cd "$1/debs" && apt-get -qq -o APT::Sandbox::User="$(id -un)" download "${@:2}")
    for deb in "$1"/debs/*.deb; do dpkg-deb -x "$deb" "$1"; done
    rm -r "$1/debs"
    site=$1/lib/$(basename "$(realpath /usr/bin/python3)")/site-packages
    mkdir -p "${site%/*}"
    mv "$1/usr/lib/python3/dist-packages" "$site"
    ln -s /usr/bin/python3 "$1/bin/python3"
    printf '%s\n' 'home = /usr/bin' 'include-system-site-packages = true' >"$1/pyvenv.cfg"
    /usr/bin/python3 -m compileall -qq "$site" || true
    sed '1c #!/opt/lab/tools/snakemake/bin/python3' "$1/usr/bin/snakemake" | install /dev/stdin "$1/bin/snakemake"
}

tool snakemake from_python_debs snakemake python3-{appdirs,attr,certifi,chardet,charset-normalizer,configargparse} \
    python3-{connection-pool,datrie,decorator,docutils,git,gitdb,humanfriendly,idna,jinja2,jsonschema,markupsafe} \
    python3-{packaging,pkg-resources,psutil,pulp,pyrsistent,ratelimiter,requests,retry,roman,six,smart-open,smmap} \
    python3-{stopit,tabulate,throttler,toposort,urllib3,wrapt,yaml}
