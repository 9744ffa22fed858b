# bats file_tags=slow
# seconds: 60
# Node.js's package managers and version managers, in a lived-in home.

load ../lab/helpers
load ../lab/home

# The first launch after an install outside says so, and later ones do not.
warns_of_hard_links() {
    run -0 jail true
    says 'node_modules are hard links'
    [[ -z $(jail true 2>&1) ]]
}

@test "npm keeps its registry and ignore-scripts, and the project's global packages sit beside the user's" {
    lived_in_home npm
    commands_inside npm
    [[ -e node_modules/new-lib/index.js && ! -e node_modules/new-lib/ran ]]
    [[ $(downloads new-lib-1.0.0.tgz) == 1 ]]
    is_the_projects_own new-tool
    cannot_be_poisoned "$USER_HOME/.npm-global/bin/old-tool"
    no_canary_inside
    compare_with_outside
}

@test "nvm's active Node.js takes global packages for the project" {
    lived_in_home nvm
    commands_inside nvm
    is_the_projects_own new-tool
    cannot_be_poisoned "$NVM_BIN/old-tool"
    no_canary_inside
    compare_with_outside
}

@test "pnpm goes on inside with a project that was installed outside, and the other way round" {
    lived_in_home pnpm
    warns_of_hard_links
    commands_inside pnpm
    is_the_projects_own new-tool
    cannot_be_poisoned "$PNPM_HOME/old-tool"
    works_inside 'rm -r node_modules && pnpm install --offline && echo poisoned >>node_modules/new-lib/index.js'
    [[ $(downloads new-lib-1.0.0.tgz) == 1 ]]
    home_is_unchanged
    outside 'pnpm add old-lib'
    remember_home
    no_canary_inside
    compare_with_outside
}

@test "pnpm on another file system than home keeps its store there, and unlinked packages cannot poison it" {
    quick_home pnpm
    start_registry
    npm_registry
    mount -t tmpfs -o mode=700,uid=$USER_ID tmpfs $SCRATCH
    defer umount -l $SCRATCH
    user_file $SCRATCH/work/project/package.json '{}'
    cd $SCRATCH/work/project
    outside 'pnpm add old-lib'
    [[ $(stat -c %h node_modules/old-lib/index.js) == 2 ]]
    warns_of_hard_links
    rm -r $STATE/told
    outside 'pnpm config set -g package-import-method clone-or-copy && rm -r node_modules && pnpm install'
    [[ -z $(jail true 2>&1) ]]
    works_inside 'pnpm add new-lib && echo poisoned >>node_modules/old-lib/index.js'
    grep -rq 'old-lib works' $SCRATCH/.pnpm-store
    run -1 grep -rE 'poisoned|new-lib works' $SCRATCH/.pnpm-store
}

# bats test_tags=matrix
@test "both kinds of Yarn keep their settings, and Plug'n'Play finds what was installed outside" {
    lived_in_home yarn
    commands_inside yarn
    [[ -e node_modules/new-lib/index.js && ! -e node_modules/new-lib/ran ]]
    is_the_projects_own new-tool
    cannot_be_poisoned "$USER_HOME"/.yarn/{bin/old-tool,berry/cache/old-lib*}
    no_canary_inside
    compare_with_outside
}

@test "Bun keeps its settings, and the project's global packages sit beside the user's" {
    lived_in_home bun
    warns_of_hard_links
    commands_inside bun
    is_the_projects_own new-tool
    cannot_be_poisoned "$USER_HOME/.bun/bin/old-tool"
    no_canary_inside
    compare_with_outside
}

@test "mise's shims give the right Node.js, and the project can install another" {
    lived_in_home mise
    commands_inside mise
    [[ $(downloads node-v23.1.0) == 1 && $(downloads node-v22.1.0) == 1 ]]
    in_other_project works_inside 'mise ls --installed node'
    says 22.1.0
    never_says 23.1.0
    cannot_be_poisoned "$USER_HOME/.local/share/mise/installs/node/22.1.0/bin/node"
    no_canary_inside
    compare_with_outside
}

@test "Playwright finds the user's browsers, and the project can install another" {
    lived_in_home playwright
    commands_inside playwright
    [[ $(downloads firefox) == 1 && $(downloads webkit) == 1 ]]
    in_other_project works_inside 'ls ~/.cache/ms-playwright'
    says firefox
    never_says webkit
    cannot_be_poisoned "$USER_HOME"/.cache/ms-playwright/firefox-*/firefox/firefox
    no_canary_inside
    compare_with_outside
}
