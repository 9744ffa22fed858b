# Bun, with a private registry and a global package.

bun_home() {
    needs_part npm
    use_tool bun
    PATH=$USER_HOME/.bun/bin:$PATH
    dotfile .bunfig.toml '[install]' 'exact = true' '[install.scopes]' \
        "other = { url = \"https://bun.example.org/\", token = \"$(secret bun)\" }"
}

bun_install() {
    npm_registry
    outside 'bun add -g old-tool && bun add old-lib'
}
