# nvm's layout, with a global package. nvm itself is in no registry that the lab uses.

nvm_home() {
    local version=$USER_HOME/.nvm/versions/node/v24.16.0
    needs_part npm
    home_file .nvm/alias/default 24
    user_file "$version/etc/npmrc" "//nvm.example.org/:_authToken=$(secret nvm)"
    as_user mkdir -p "$version"/{bin,lib/node_modules}
}

# npm finds its prefix from where node is, so this is a copy.
nvm_install() {
    export NVM_DIR=$USER_HOME/.nvm NVM_BIN=$USER_HOME/.nvm/versions/node/v24.16.0/bin
    npm_registry
    as_user sed -i --follow-symlinks /^prefix=/d "$USER_HOME/.npmrc"
    as_user cp "$LAB/tools/node/bin/node" "$NVM_BIN"
    as_user ln -s "$LAB"/tools/node/lib/*.so* "$NVM_BIN/../lib"
    as_user cp -R "$LAB/tools/node/lib/node_modules/npm" "$NVM_BIN/../lib/node_modules"
    as_user ln -s ../lib/node_modules/npm/bin/npm-cli.js "$NVM_BIN/npm"
    PATH=$NVM_BIN:$PATH
    outside 'npm install -g old-tool'
}
