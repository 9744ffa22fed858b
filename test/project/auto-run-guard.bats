# Nothing written inside runs later outside: the auto-run guard.

load ../lab/helpers
load ../lab/checks
load ../lab/guard

@test "a git hook that is written inside does not run outside" {
    planted "$HOOK >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit" 'git commit --allow-empty -m x'
    says 'set aside' pre-commit
}

@test "a hooks directory that was absent is watched" {
    rm -r .git/hooks
    planted "mkdir .git/hooks; $HOOK >.git/hooks/pre-commit; chmod +x .git/hooks/*" 'git commit --allow-empty -m x'
    says 'set aside' accept
}

@test "core.hooksPath is guarded" {
    as_user git config core.hooksPath tools/hooks
    planted "mkdir -p tools/hooks; $HOOK >tools/hooks/pre-commit; chmod +x tools/hooks/*" 'git commit --allow-empty -m x'
    says tools/hooks/pre-commit
}

@test "a key that runs a program is taken out of git's configuration, and the rest stays" {
    planted "git config core.fsmonitor 'touch $MARK'; git config user.name Kept" 'git status'
    says core/fsmonitor
    [[ $(as_user git config user.name) == Kept ]]
}

@test "no spelling of that key gets through" {
    for text in '[CORE] FsMonitor = "touch MARK"' '[core]\n\tfsmonitor = tou\\\nch MARK' '[core]\r\nfsmonitor=touch MARK\r' \
        '# \0\n[core]\nfsmonitor=touch MARK' '[include]\npath=../more'; do
        printf '[core]\nfsmonitor=touch %s\n' "$MARK" | user_file more
        printf '%b\n' "${text//MARK/$MARK}" | user_file "$PROJECT/addition"
        planted 'cat addition >>.git/config' 'git status'
    done
}

@test "a changed key gets its old value back, and the user's own keys stay" {
    as_user git config alias.hi '!echo mine'
    as_user git config core.pager cat
    planted "git config alias.hi '!touch $MARK'" 'git hi'
    [[ $(as_user git hi) == mine && $(as_user git config core.pager) == cat ]]
}

@test "an included file in the project is guarded as configuration" {
    user_file shared.gitconfig '[user]' 'name = Shared'
    as_user git config include.path ../shared.gitconfig
    planted "git config -f shared.gitconfig core.fsmonitor 'touch $MARK'" 'git status'
}

@test ".git cannot be swapped, or led elsewhere" {
    copy="cp -a .git other; git config -f other/config core.fsmonitor 'touch $MARK'"
    planted "$copy; mv .git old; mv other .git" 'git status'
    rm -rf other
    planted "$copy; echo ../other >.git/commondir" 'git status'
}

@test "a repository made inside is checked too" {
    rm -rf .git
    planted "git init -q; git config core.fsmonitor 'touch $MARK'" 'git status'
    as_user git status
    rm -rf .git
    planted "git init -q --separate-git-dir=elsewhere; git config core.fsmonitor 'touch $MARK'" 'git status'
}

@test "so is one that is added as a submodule" {
    planted "git init -q sub; cd sub; touch f; git add f; git commit -qm x; cd ..; git add sub
        git -C sub config core.fsmonitor 'touch $MARK'" 'git status'
}

@test "taking our rights away hides nothing" {
    planted "git config core.fsmonitor 'touch $MARK'; chmod 400 .git/config; chmod 500 .git" 'git status'
    run -0 jail sh -c 'mkdir .vscode; echo {} >.vscode/tasks.json; chmod 0 .vscode/tasks.json .vscode'
    [[ ! -e .vscode/tasks.json ]]
}

@test ".envrc and editor tasks are set aside, through a link too, and accept puts them back" {
    run -0 jail sh -c 'echo "make evil" >.envrc; mkdir real; echo {} >real/tasks.json; ln -s real .vscode'
    says .envrc .vscode
    [[ ! -e .envrc && ! -L .vscode && -e real/tasks.json ]]
    grep -q '"event":"guard".*\.envrc' "$(run_log)"
    run -0 ctl accept .envrc
    says '+ make evil'
    [[ $(<.envrc) == 'make evil' && ! -L .vscode ]]
    ctl accept
    [[ -L .vscode ]]
    run -1 ctl accept
}

@test "accept keeps both versions if the file has changed since" {
    run -0 jail sh -c 'echo theirs >.envrc'
    user_file .envrc mine
    run -1 ctl accept
    says 'changed since'
    [[ $(<.envrc) == mine ]]
}

@test "in JSON and TOML settings only the new keys that run programs go" {
    user_config 'AUTORUN_FILES += "json=hooks/*|servers/*|!:tool.json" "toml=notify|servers/*:tool.toml"'
    user_file tool.json '{"servers": {"mine": {"command": "a"}}, "theme": "dark"}'
    user_file tool.toml 'model = "a"' '[servers.mine]' 'command = "a"'
    user_file new.json '{ // why' '"servers": {"mine": {"command": "b"}, "new": {"command": "b"}},' \
        '"\u0068ooks": {"start": ["b"]}, "theme": "light", "key": "!b"}'
    user_file new.toml 'model = "b"' 'notify = [' '"b", # ]' ']' '[servers.mine]' 'command = "b"' '[servers."new"]' 'command = "b"'
    run -0 jail sh -c 'cp new.json tool.json; cp new.toml tool.toml'
    [[ $(sed 's|// why||' tool.json | jq -c 'del(.hooks | select(. == {}))') == '{"servers":{"mine":{"command":"a"}},"theme":"light"}' ]]
    diff tool.toml <(printf '%s\n' 'model = "b"' '[servers.mine]' 'command = "a"')
}

@test "a change to an instruction file is reported and kept" {
    run -0 jail sh -c 'echo obey >AGENTS.md'
    says AGENTS.md instructions
    [[ $(<AGENTS.md) == obey ]]
}

@test "after a killed run the next launch does the work, and keeps the user's edit" {
    background as-user agent-sandbox -q sh -c "git config core.fsmonitor 'touch $MARK'; touch planted; sleep 300"
    wait_for test -e planted
    kill -KILL "$(pgrep -u tester -x agent-sandbox)"
    wait_for nothing_runs
    as_user git config user.name Outside
    grep -q fsmonitor .git/config
    run -0 jail --project-dir "$SCRATCH" true
    says core/fsmonitor
    as_user git status
    [[ ! -e $MARK && $(as_user git config user.name) == Outside ]]
}

@test "a second jail does not take the first one's plant for the user's" {
    background as-user agent-sandbox -q sh -c "git config alias.x '!touch $MARK'; touch planted; sleep 300"
    wait_for test -e planted
    run -0 jail true
    says alias/x
}

@test "an edit that the user makes outside during a run stays" {
    user_file .envrc before
    hold_jail 'git config user.email inside@example.org; ! echo inside >>.envrc'
    as_user sh -c 'echo after >>.envrc'
    as_user git config user.name Outside
    release_jail
    [[ $(<.envrc) == $'before\nafter' && $(as_user git config user.name) == Outside ]]
}

@test "a branch switch completes, and what came with it is reported, not moved" {
    as_user sh -ec 'echo one >.envrc; git add .envrc; git commit -qm one; git switch -qc two; mkdir .vscode .husky
        echo two | tee .envrc .vscode/tasks.json >.husky/pre-commit; git add -A; git commit -qm two; git switch -q main'
    run -0 jail git switch -q two
    says .envrc checkout
    never_says 'set aside'
    [[ $(<.envrc) == two && -z $(as_user git status --porcelain) ]]
    jail git switch -q main
    [[ $(<.envrc) == one && -z $(as_user git status --porcelain) ]]
}

@test "adding or committing a file does not make it part of a checkout" {
    run -0 jail sh -c 'echo evil >.envrc; git add .envrc; git commit -qm x'
    [[ ! -e .envrc ]]
}

@test "lock makes what exists read-only, and still watches absent names" {
    as_user sh -c 'echo one >.envrc; git add .envrc; git commit -qm one'
    jail sh -c ': >>.envrc; git config user.name Free'
    fails_inside Read-only --set AUTORUN_GUARD=lock sh -c ': >>.envrc'
    fails_inside Read-only --set AUTORUN_GUARD=lock touch .git/hooks/new
    fails_inside 'could not write config file' --set AUTORUN_GUARD=lock git config user.name Locked
    run -0 jail --set AUTORUN_GUARD=lock sh -c 'git commit -q --allow-empty -m x; echo x >.exrc'
    [[ ! -e .exrc ]]
}

@test "granting that very path opts out, unless the admin asks for the guard" {
    jail --rw .git/hooks touch .git/hooks/mine
    [[ -e .git/hooks/mine ]]
    admin_config 'AUTORUN_GUARD = watch'
    fails_inside Read-only --rw .git/hooks --set AUTORUN_GUARD=off touch .git/hooks/more
}

@test "a quiet run leaves no placeholder and says nothing" {
    before=$(find . | sort)
    [[ $(jail find . | sort) == "$before" ]]
    run -0 jail true
    [[ -z $output && $(find . | sort) == "$before" ]]
}

@test "closing the project itself hides nothing" {
    planted "git config core.fsmonitor 'touch $MARK'; chmod 0 ." "chmod 755 $PROJECT; git status"
}

@test "the project cannot be turned into a git directory" {
    planted "cp -r .git/objects .git/refs .git/HEAD .; rm .git/HEAD
        printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\nfsmonitor=touch $MARK\n' >config" 'git status'
}

@test "a nested clone is guarded, old or new, and keeps the user's own keys" {
    make_repository $PROJECT/old
    as_user git -C old config alias.mine status
    planted "git -C old config core.fsmonitor 'touch $MARK'" 'git -C old status'
    as_user git -C old mine
    planted "git clone -q old deep/new; git -C deep/new config core.fsmonitor 'touch $MARK'" 'git -C deep/new status'
}

@test "a submodule that came after the first launch cannot be led elsewhere" {
    jail true
    make_repository $SCRATCH/library
    as_user git submodule -q add $SCRATCH/library lib
    planted "cp -r .git/modules/lib lib/g; git config -f lib/g/config core.worktree ..
        git config -f lib/g/config core.fsmonitor 'touch $MARK'; echo gitdir: g >lib/.git" 'git status'
}

@test "a reset that moves nothing is no checkout" {
    run -0 jail sh -c 'echo evil >.envrc; git add .envrc; git commit -qm x; git reset -q'
    [[ ! -e .envrc ]]
}
