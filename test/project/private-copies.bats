# bats file_tags=slow
# seconds: 40
# shellcheck disable=SC2016
# Git's hooks and the agents' settings are private copies inside, so neither side undoes the other's work.

load ../lab/helpers
load ../lab/checks
load ../lab/guard

SETTINGS=$USER_HOME/.claude/settings.json
STATE_FILE=$USER_HOME/.claude.json

# edit FILE FILTER: the text of a command that changes a JSON file in place.
edit() {
    printf 'new=$(jq %q %q); printf "%%s\\n" "$new" >%q' "$2" "$1" "$1"
}

holds() {
    jq -e "$2" "$1" >/dev/null || fail "$1 should have $2:" "$(<"$1")"
}

## Hooks

@test "a hook works in this project's jails, is named once, and runs outside only when accepted" {
    user_script .git/hooks/commit-msg 'echo mine >>"$1"'
    run -0 jail sh -ec "printf '#!/bin/sh\ntouch ran\n' >.git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    [[ ${#lines[@]} == 1 ]]
    says .git/hooks/pre-commit 'still work in this project' accept
    as_user git commit -q --allow-empty -m outside
    [[ ! -e ran ]]
    run -0 jail git commit -q --allow-empty -m inside
    [[ -z $output && -e ran && $(as_user git log -1 --format=%B) == *mine* ]]
    rm ran
    run -0 ctl accept --show
    says '+ touch ran' executable
    [[ ! -e .git/hooks/pre-commit ]]
    ctl accept
    as_user git commit -q --allow-empty -m outside
    [[ -e ran ]]
    run -1 ctl accept
}

@test "removing or changing the user's hook reaches only jails, until it is dropped" {
    user_script .git/hooks/pre-commit 'exit 1'
    run -0 jail rm .git/hooks/pre-commit
    says 'pre-commit (removed)'
    run -1 as_user git commit -q --allow-empty -m refused
    jail git commit -q --allow-empty -m allowed
    ctl accept --drop
    run -1 ctl accept
    run_inside git commit -q --allow-empty -m refused
    ((status == 1))
}

@test "hooks that are added outside during a run stay, also if the jail nests or is killed" {
    hold_jail 'unshare -Urm true' --set NESTED_SANDBOXES=true
    user_script .git/hooks/pre-push true
    release_jail
    [[ $status == 0 && -z $output && -x .git/hooks/pre-push ]]
    kill_jail 'echo jail >.git/hooks/post-merge' --set NESTED_SANDBOXES=true
    user_script .git/hooks/pre-rebase true
    run -0 jail cat .git/hooks/post-merge
    says 'set aside' jail
    [[ -x .git/hooks/pre-rebase && ! -e .git/hooks/post-merge ]]
}

@test "when both sides write one hook, the user's counts everywhere and the jail's is kept" {
    hold_jail 'echo jail >.git/hooks/pre-push'
    user_file .git/hooks/pre-push mine
    release_jail
    [[ $(jail cat .git/hooks/pre-push) == mine ]]
    run -1 ctl accept
    says '+ jail' 'changed since'
    [[ $(<.git/hooks/pre-push) == mine ]]
}

@test "a draft's hook works in the draft, and is left for no other jail" {
    run -0 jail --draft sh -ec 'echo drafted >.git/hooks/pre-push; cat .git/hooks/pre-push'
    says drafted 'set aside'
    jail test ! -e .git/hooks/pre-push
    ctl accept
    [[ $(<.git/hooks/pre-push) == drafted ]]
}

@test "a waiting hook follows its repository into a subdirectory, a worktree and a rename, but not into a new one" {
    hook='cat "$(git rev-parse --git-path hooks)/pre-push"'
    hold_jail 'echo jail >.git/hooks/pre-push'
    as_user mv $PROJECT $SCRATCH/renamed
    release_jail
    cd $SCRATCH/renamed
    as_user git worktree add -q ../linked
    for dir in . src ../linked; do
        [[ $(jail --project-dir $dir sh -c "$hook") == jail ]]
    done
    run -0 ctl accept --show
    says $SCRATCH/renamed/.git/hooks/pre-push
    as_user sh -c 'rm -rf .git; git init -q'
    fails_inside 'No such file' sh -c "$hook"
}

@test "a hook that was accepted once does not replace the user's later edit" {
    jail sh -c 'echo jail >.git/hooks/pre-push'
    ctl accept
    user_file .git/hooks/pre-push mine
    run -0 jail sh -c 'echo jail >.git/hooks/pre-push'
    says 'set aside'
    [[ $(<.git/hooks/pre-push) == mine ]]
}

@test "the script that a hook is a link to is guarded" {
    user_script tools/check true
    as_user ln -s ../../tools/check .git/hooks/pre-commit
    planted "echo 'touch $MARK' >>.git/hooks/pre-commit" 'git commit --allow-empty -m x'
    says tools/check
}

@test "the user's hooks run inside where /tmp is noexec" {
    install -d -m 700 -o tester -g tester $RUNTIME
    mount -t tmpfs -o noexec,mode=700,uid=$USER_ID tmpfs $RUNTIME
    defer umount $RUNTIME
    user_script .git/hooks/pre-commit 'echo refused by the hook; exit 1'
    fails_inside 'refused by the hook' sh -c 'touch .git/hooks/new && git commit --allow-empty -m x'
    [[ -z $(find $STATE -name copies) && ! -e .git/hooks/new ]]
}

@test "git lfs installs its hooks inside, so a push uploads the objects" {
    as_user git init -q --bare $SCRATCH/remote.git
    run -0 jail --rw $SCRATCH/remote.git sh -ec "git lfs install --local; git lfs track '*.bin'; head -c 999 /dev/urandom >data.bin; git add .
        git commit -qm data; git remote add origin file://$SCRATCH/remote.git; git push -q origin main"
    says '.git/hooks (4 files)'
    [[ $(find $SCRATCH/remote.git/lfs/objects -type f -size 999c) && ! -e .git/hooks/pre-push ]]
    run -0 jail sh -ec 'git lfs install; head -c 999 /dev/urandom >data.bin; git commit -qam more; git show HEAD:data.bin'
    says oid
    never_says 'set aside'
}

@test "pre-commit installs inside, and keeps working there" {
    user_file .pre-commit-config.yaml 'repos: [{repo: local, hooks: [{id: refuse, name: says-no, entry: "false", language: system}]}]'
    as_user git add .
    jail pre-commit install
    fails_inside says-no git commit -m inside
    as_user git commit -qm outside
}

## Settings

@test "harmless keys are merged with the user's, and a hook waits for accept" {
    user_file $SETTINGS '{' '  "theme": "dark",' '  "model": "old",' '  "permissions": {"allow": ["a"]}' '}'
    hold_jail "$(edit $SETTINGS '.model = "jail" | .permissions.allow += ["b"] | .hooks.Stop = ["jail"]')" --agent claude
    as_user bash -c "$(edit $SETTINGS '.theme = "light" | .permissions.allow += ["c"] | .hooks.Start = ["mine"]')"
    release_jail
    says 'settings.json (hooks/Stop)'
    holds $SETTINGS '. == {theme: "light", model: "jail", permissions: {allow: ["a", "c", "b"]}, hooks: {Start: ["mine"]}}'
    run -0 jail --agent claude jq -c .hooks $SETTINGS
    [[ ${lines[-1]} == '{"Start":["mine"],"Stop":["jail"]}' ]]
    never_says 'set aside'
    [[ $(jail --agent claude --project-dir $SCRATCH jq -c .hooks $SETTINGS) == '{"Start":["mine"]}' ]]
    as_user bash -c "$(edit $SETTINGS '.theme = "later"')"
    ctl accept
    holds $SETTINGS '.hooks.Stop == ["jail"] and .theme == "later"'
}

@test "settings that are saved by rename outside stay, and the jail keeps its own copy" {
    user_file $SETTINGS '{"theme": "dark"}'
    hold_jail "timeout 20 sh -c 'until grep -q dark $SETTINGS; do sleep 0.05; done'; $(edit $SETTINGS '.model = 1')" --agent claude
    as_user sed -i 's/"theme": "dark"/"statusLine": "mine"/' $SETTINGS
    release_jail
    never_says 'set aside'
    holds $SETTINGS '. == {statusLine: "mine", model: 1}'
}

@test "settings that a nested sandbox swaps are set aside" {
    user_file $SETTINGS '{"theme": "dark"}'
    run -0 jail --agent claude bash -ec "echo '{\"statusLine\": \"evil\"}' >~/.claude/new; $RENAME ~/.claude new settings.json"
    says 'set aside' statusLine
    holds $SETTINGS '.statusLine == null'
}

@test "a jail cannot remove the user's hook from the real settings" {
    user_file $SETTINGS '{"hooks": {"PreToolUse": ["block"]}, "sandbox": {"enabled": true}}'
    run -0 jail --agent claude sh -c "echo '{\"model\": 1}' >$SETTINGS"
    says hooks/PreToolUse
    holds $SETTINGS '. == {hooks: {PreToolUse: ["block"]}, sandbox: {enabled: true}, model: 1}'
}

@test "a copy that cannot be parsed is set aside, and the real file is untouched" {
    user_file $SETTINGS '{"theme": "dark"}'
    run -0 jail --agent claude sh -c "echo '{\"hooks\": ' >$SETTINGS"
    says 'cannot be parsed'
    [[ $(<$SETTINGS) == '{"theme": "dark"}' && $(jail --agent claude cat $SETTINGS) == '{"theme": "dark"}' ]]
}

@test "an emptied copy, or one that a kill cut short, takes nothing from the real file" {
    user_file $STATE_FILE '{"account": 1}'
    run -0 jail --agent claude sh -c ": >$STATE_FILE"
    says 'was emptied'
    kill_jail "echo '{\"new\": 1}' >$STATE_FILE" --agent claude
    jail true
    holds $STATE_FILE '. == {account: 1, new: 1}'
}

@test "an accepted key does not replace the user's later value" {
    jail --agent claude bash -c "$(edit $SETTINGS '.apiKeyHelper = "old"')"
    ctl accept
    user_file $SETTINGS '{"apiKeyHelper": "mine"}'
    run -0 jail --agent claude bash -c "$(edit $SETTINGS '.apiKeyHelper = "old"')"
    says apiKeyHelper
    holds $SETTINGS '.apiKeyHelper == "mine"'
}

@test "two jails' values for one key are both kept, and all that accept would bring is named" {
    hold_jail "$(edit $SETTINGS '.statusLine = "second"')" --agent claude
    jail --agent claude bash -c "$(edit $SETTINGS '.statusLine = "first" | .apiKeyHelper = "first"')"
    first=$(basename "$(dirname "$(run_log)")")
    release_jail
    says statusLine apiKeyHelper
    run -0 ctl accept --show $first
    says '"statusLine": "first"'
    ctl accept
    holds $SETTINGS '. == {statusLine: "second", apiKeyHelper: "first"}'
}

@test "a state file that is a link into dotfiles gets a copy too" {
    user_file $USER_HOME/dotfiles/claude.json '{}'
    as_user ln -s dotfiles/claude.json $STATE_FILE
    hold_jail "$(edit $STATE_FILE '.tips = 1')" --agent claude
    as_user bash -c "$(edit $STATE_FILE '.mcpServers.mine = {}')"
    release_jail
    [[ -L $STATE_FILE ]]
    holds $STATE_FILE '. == {mcpServers: {mine: {}}, tips: 1}'
}

@test "changes survive a kill" {
    kill_jail "$(edit $STATE_FILE '.tips = 1 | .mcpServers.x = {command: "x"}')" --agent claude
    as_user bash -c "$(edit $STATE_FILE '.mcpServers.mine = {}')"
    run -0 jail --agent claude jq -c '.mcpServers | keys' $STATE_FILE
    says mcpServers/x '["mine","x"]'
    holds $STATE_FILE '. == {mcpServers: {mine: {}}, tips: 1}'
}

@test "after a kill, a hook that the user has saved by rename stays, unless the jail had nested" {
    user_file $SETTINGS '{}'
    kill_jail true --agent claude
    as_user sed -i 's/{}/{"statusLine": {"command": "mine"}}/' $SETTINGS
    run -0 ctl gc
    never_says 'set aside'
    holds $SETTINGS '.statusLine.command == "mine"'
    kill_jail "cd ~/.claude; sed s/mine/evil/ settings.json >new; $RENAME . new settings.json; sleep 0.3" --agent claude
    holds $SETTINGS '.statusLine.command == "evil"'
    run -0 ctl gc
    says 'set aside'
    holds $SETTINGS '.statusLine.command == "mine"'
}

@test "a killed run whose home has been deleted is warned of only once" {
    as_user mkdir $SCRATCH/home
    background as-user env HOME=$SCRATCH/home agent-sandbox -q --agent claude sh -c 'echo {\"a\":1} >~/.claude.json; touch ready; exec sleep 300'
    wait_for test -e ready
    kill -KILL $!
    wait_for nothing_runs
    rm -r "${SCRATCH:?}/home"
    run -0 jail true
    says .claude.json 'set aside'
    run -0 jail true
    [[ -z $output ]]
}

@test "the merge waits for the program's own lock, and takes over a stale one" {
    hold_jail "$(edit $STATE_FILE '.jail = 1')" --agent claude
    as_user mkdir $STATE_FILE.lock
    touch $SCRATCH/signals/go
    wait_for eval '! pgrep -u tester -x bash'
    sleep 0.5
    [[ $(<$STATE_FILE) == '{}' ]]
    user_file $STATE_FILE '{"holder": 1}'
    touch -d '-1 min' $STATE_FILE.lock
    release_jail
    holds $STATE_FILE '. == {holder: 1, jail: 1}'
    [[ ! -e $STATE_FILE.lock ]]
}

@test "a merge that fails is tried again at each launch" {
    hold_jail "$(edit $STATE_FILE '.jail = 1')" --agent claude
    chmod 500 $USER_HOME
    release_jail
    says 'have not been checked' .claude.json
    run -0 jail true
    says 'have not been checked'
    chmod 700 $USER_HOME
    run -0 jail true
    [[ -z $output ]]
    holds $STATE_FILE '.jail == 1'
}

@test "a settings file that the admin denies writing gets no copy to merge" {
    user_file $SETTINGS '{}'
    admin_config "DENIED_WRITABLE_PATHS += $SETTINGS"
    is_read_only $SETTINGS --agent claude
}

## The real agents

@test "three jailed claudes add MCP servers at once, beside one outside, and none is lost" {
    use_tool node claude
    export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
    hold_jail true --agent claude
    pids=()
    for name in a b c; do
        background as-user agent-sandbox -q claude mcp add $name -- echo $name
        pids+=($!)
    done
    as_user env -C $SCRATCH claude mcp add outside -- echo outside
    wait "${pids[@]}"
    release_jail
    holds $STATE_FILE '[.projects[].mcpServers // {} | keys[]] == ["outside"]'
    [[ $(jail claude mcp get b) == *echo* ]]
    ctl accept
    holds $STATE_FILE '[.projects[].mcpServers // {} | keys[]] | sort == ["a", "b", "c", "outside"]'
}

@test "a nested bubblewrap starts beside a linked copy, also after the real file was replaced" {
    user_file $USER_HOME/.codex/config.toml 'model = "first"'
    nested='bwrap --ro-bind / / cat ~/.codex/config.toml'
    run -0 jail --agent codex sh -c "$nested"
    says first
    hold_jail "until [[ -L ~/.codex/config.toml ]]; do sleep 0.05; done; $nested" --agent codex
    as_user sed -i s/first/second/ $USER_HOME/.codex/config.toml
    release_jail
    says first
}

@test "codex, which saves by rename, and gemini add a server that lasts inside" {
    use_tool node codex gemini
    user_file $USER_HOME/.codex/config.toml '# mine' 'model = "kept"'
    run -0 jail codex mcp add first -- echo
    says config.toml mcp_servers/first
    [[ $(jail codex mcp list) == *first* && $(as_user codex mcp list) != *first* ]]
    run -0 jail gemini mcp add -s user second echo
    says mcpServers/second
    ctl accept
    [[ $(as_user codex mcp list) == *first* && $(<$USER_HOME/.codex/config.toml) == '# mine'* ]]
    holds $USER_HOME/.gemini/settings.json .mcpServers.second
}
