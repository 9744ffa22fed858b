# Apptainer, with a remote, its token, a private key and a cached image.

# publish_image NAME: an image whose only program is echo.
publish_image() {
    local root=$REGISTRY_FILES/root
    mkdir -p "$root/bin"
    cp /bin/{echo,sh} "$root/bin"
    ldd /bin/echo | grep -o '/[^ ]*' | xargs cp --parents -L -t "$root"
    mkdir -p "$root/etc" && touch "$root"/etc/{passwd,group}
    apptainer -s build "$REGISTRY_FILES/$1.sif" "$root"
    rm -r "$root"
}

apptainer_home() {
    use_tool apptainer
    home_file .apptainer/remote.yaml 'Active: lab' 'Remotes:' '    lab:' "        URI: ${REGISTRY#http://}" \
        "        Token: $(secret remote)" '        System: false' '        Exclusive: false' '        Insecure: true'
    home_file .apptainer/docker-config.json "{\"auths\": {\"registry.example.org\": {\"auth\": \"$(secret apptainer)\"}}}"
    home_file .apptainer/keys/pgp-secret "$(secret pgp)"
    chmod -R go= "$USER_HOME/.apptainer"
}

apptainer_install() {
    publish_image old
    cp "$REGISTRY_FILES"/{old,new}.sif
    outside "apptainer pull ~/.cache/pulled.sif $REGISTRY/old.sif"
}
