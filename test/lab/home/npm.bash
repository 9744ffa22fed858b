# npm, with a private registry, no install scripts, and global packages in ~/.npm-global.

# publish_npm NAME: version 1.0.0, with a program of that name. The install script of a new-* one leaves the file "ran".
publish_npm() {
    local work=$BATS_TEST_TMPDIR/npm/package tarball=tarballs/${1#*/}-1.0.0.tgz
    root_file "$work/index.js" '#!/usr/bin/env node' "console.log('$1 works')"
    chmod 755 "$work/index.js"
    jq -n --arg name "$1" '{$name, version: "1.0.0", bin: {($name | sub(".*/"; "")): "index.js"},
        scripts: (if $name | startswith("new-") then {postinstall: "touch ran"} else {} end)}' >"$work/package.json"
    mkdir -p "$REGISTRY_FILES/tarballs"
    tar -czf "$REGISTRY_FILES/$tarball" -C "$work/.." package
    jq --arg tarball "$REGISTRY/$tarball" --arg shasum "$(sha1sum <"$REGISTRY_FILES/$tarball" | cut -c-40)" \
        --arg integrity "sha512-$(openssl sha512 -binary "$REGISTRY_FILES/$tarball" | base64 -w 0)" \
        '{name, "dist-tags": {latest: .version}, time: {(.version): "2020-01-01T00:00:00.000Z"},
          versions: {(.version): (. + {dist: {$tarball, $shasum, $integrity}})}}' "$work/package.json" |
        registry_file "$([[ $1 == @* ]] && echo scoped || echo npm)/$1"
}

# The packages that npm, pnpm, yarn and bun share, and a project to install them in.
npm_registry() {
    local name
    for name in old-tool new-tool old-lib new-lib @lab/scoped; do publish_npm $name; done
    user_file "$PROJECT/package.json" '{"name": "project", "version": "1.0.0", "license": "MIT"}'
    as_user cp "$PROJECT/package.json" "$OTHER_PROJECT"
}

npm_home() {
    use_tool node
    PATH=$USER_HOME/.npm-global/bin:$PATH
    dotfile .npmrc "registry=$REGISTRY/npm/" "@lab:registry=$REGISTRY/scoped/" ignore-scripts=true save-exact=true \
        'prefix=${HOME}/.npm-global' audit=false fund=false update-notifier=false \
        "${REGISTRY#http:}/npm/:_authToken=$(secret npm)" "//npm.example.org/:_auth=\"dGVzdGVyOnh4$(secret npmauth)\"" \
        //old.example.org/:username=tester "//old.example.org/:_password=$(secret npmpassword)"
    home_file .npm/_logs/debug-0.log "verbose argv --//npm.example.org/:_authToken=$(secret npmlog)"
    as_user mkdir -p "$USER_HOME"/.npm-global/{bin,lib}
}

npm_install() {
    npm_registry
    outside 'npm install -g old-tool'
}
