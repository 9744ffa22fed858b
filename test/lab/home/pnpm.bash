# pnpm, as `pnpm setup` leaves it, with a global package and a project that was installed outside.

pnpm_home() {
    needs_part npm
    use_tool pnpm
    export PNPM_HOME=$USER_HOME/.local/share/pnpm
    PATH=$PNPM_HOME:$PATH
    dotfile .config/pnpm/rc reporter=append-only minimum-release-age=1440 "//pnpm.example.org/:_authToken=$(secret pnpm)"
    home_file .config/pnpm/auth.ini "//pnpm.example.org/:_authToken=$(secret pnpmauth)"
    as_user mkdir -p "$PNPM_HOME"
}

pnpm_install() {
    npm_registry
    outside 'pnpm add -g old-tool && pnpm add old-lib'
}
