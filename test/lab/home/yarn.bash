# Yarn 1, with a global package, and the current Yarn under the name "berry".

yarn_home() {
    needs_part npm
    use_tool yarn
    PATH=$USER_HOME/.yarn/bin:$PATH
    as_user mkdir -p "$USER_HOME/.local/bin"
    as_user ln -s "$LAB/tools/yarn-berry/bin/yarn" "$USER_HOME/.local/bin/berry"
    PATH=$USER_HOME/.local/bin:$PATH
    dotfile .yarnrc "registry \"$REGISTRY/npm/\"" 'ignore-scripts true' 'disable-self-update-check true' \
        "prefix \"$USER_HOME/.yarn\"" "\"//yarn.example.org/:_authToken\" \"$(secret yarn)\""
    dotfile .yarnrc.yml <<EOF
npmRegistryServer: "$REGISTRY/npm"
unsafeHttpWhitelist: [127.0.0.1]
enableScripts: false
enableTelemetry: false
npmAuthToken: $(secret berry)
npmScopes:
  lab:
    npmRegistryServer: "$REGISTRY/scoped"
    npmAuthIdent: "tester:$(secret berryident)"
EOF
}

yarn_install() {
    npm_registry
    user_file "$PROJECT/berry/package.json" '{"name": "berry"}'
    outside 'yarn global add old-tool && cd berry && touch yarn.lock && berry add old-lib'
}
