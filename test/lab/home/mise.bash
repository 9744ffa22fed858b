# mise, with its shims on PATH. Its Node.js releases are made up: each gives its own version, and is otherwise the lab's.

# node_release DIRECTORY VERSION
node_release() {
    root_file "$1/bin/node" '#!/bin/sh' "case \$1 in -v | --version) echo v$2 && exit ;; esac" "exec $LAB/tools/node/bin/node \"\$@\""
    root_file "$1/lib/node_modules/npm/bin/npm-cli.js" "#!/usr/bin/env node" "require('$LAB/tools/node/lib/node_modules/npm/bin/npm-cli.js')"
    ln -s ../lib/node_modules/npm/bin/npm-cli.js "$1/bin/npm"
    chmod 755 "$1"/bin/*
}

publish_node() {
    local name=node-v$1-linux-x64 folder=$REGISTRY_FILES/node/v$1
    node_release "$BATS_TEST_TMPDIR/$name" "$1"
    mkdir -p "$folder"
    tar -czf "$folder/$name.tar.gz" -C "$BATS_TEST_TMPDIR" "$name"
    (cd "$folder" && sha256sum "$name.tar.gz" >SHASUMS256.txt)
}

mise_home() {
    use_tool node mise
    PATH=$USER_HOME/.local/share/mise/shims:$PATH
    dotfile .config/mise/config.toml '[tools]' 'node = "22"' '[env]' 'GREETING = "hello"' "DEPLOY_TOKEN = \"$(secret mise)\"" \
        '[settings]' 'use_versions_host = false' 'disable_hints = ["*"]' "node.mirror_url = \"$REGISTRY/node/\"" 'node.gpg_verify = false'
    home_file .config/mise/age.txt "$(secret miseage)"
    home_file .config/mise/github_tokens.toml '[tokens."github.com"]' "token = \"$(secret misegithub)\""
}

mise_install() {
    local version
    for version in 18.1.0 22.1.0 22.2.0 23.1.0; do publish_node $version; done
    jq -n '["23.1.0", "22.1.0", "18.1.0"] | map({version: "v\(.)", date: "2020-01-01", files: ["linux-x64"]})' |
        registry_file node/index.json
    user_file "$PROJECT/old/mise.toml" '[tools]' 'node = "18"' '[env]' 'STAGE = "old"'
    outside 'mise install && cd old && mise trust && mise install'
}
