# bats file_tags=slow
# seconds: 40
# shellcheck disable=SC2016
# The real agents' logins, subcommands, inner sandboxes and interfaces.

load ../lab/jailed-agents

@test "subcommands work, with and without nesting" {
    use_tool node claude codex gemini opencode pi
    for nesting in true false; do
        run -0 jail --set NESTED_SANDBOXES=$nesting claude mcp list
        says 'No MCP servers'
        run -1 jail --set NESTED_SANDBOXES=$nesting codex login status
        says 'Not logged in'
    done
    run -0 jail gemini mcp list
    says 'No MCP servers'
    run -0 jail opencode auth list
    says '0 credentials'
    run -0 jail pi list
    says 'No packages'
}

@test "codex's first login inside holds outside" {
    use_tool node codex
    run -0 jail codex login --with-api-key <<<sk-made-up-key-for-a-test
    run -0 as_user codex login status
    says 'API key configured'
}

@test "a browser outside reaches codex's login callback" {
    use_tool node codex
    background as-user agent-sandbox codex login &>"$BATS_TEST_TMPDIR/login"
    answers() {
        [[ $(curl -s 'http://127.0.0.1:1455/auth/callback?state=wrong') == *[Ss]tate* ]]
    }
    wait_for answers || fail "$(<"$BATS_TEST_TMPDIR/login")"
}

@test "what claude first saves in ~/.claude.json survives" {
    meet_model claude true
    turn
    jq -e 'keys | length > 0' "$USER_HOME/.claude.json"
    [[ $(stat -c %a "$USER_HOME/.claude.json") == 600 ]]
}

## Inner sandboxes. $SCRATCH is writable in our jail, and not in theirs.

PROBE='echo made >result.txt; touch /scratch/tester/probe; echo done'

is_sandboxed_twice() {
    turn --rw "$SCRATCH"
    [[ $(<result.txt) == made && ! -e $SCRATCH/probe ]] || fail "$output"
}

# Where nesting is forbidden the jail itself refuses the same.
is_held_by_the_jail() {
    rm -f result.txt
    admin_config 'NESTED_SANDBOXES = false'
    turn --rw "$SCRATCH"
    [[ $(<result.txt) == made && ! -e $SCRATCH/probe ]] || fail "$output"
    says 'Read-only file system' 'done'
}

@test "codex's sandbox works inside, and the jail stands in for it where nesting is forbidden" {
    meet_model codex "$PROBE"
    user_file "$USER_HOME/.codex/config.toml" 'sandbox_mode = "workspace-write"'
    AGENT_TURN=(codex exec -m gpt-5.1-codex --skip-git-repo-check go)
    is_sandboxed_twice
    is_held_by_the_jail
    AGENT_TURN=(codex exec -m gpt-5.1-codex -c model_verbosity=low -s workspace-write --skip-git-repo-check go)
    is_held_by_the_jail
    AGENT_TURN=(codex exec -m gpt-5.1-codex -s danger-full-access --skip-git-repo-check go)
    turn --rw "$SCRATCH"
    [[ -e $SCRATCH/probe ]]
}

@test "a read-only codex cannot write in a project with a .env that the admin hides" {
    admin_config 'PROJECT_SECRETS += .env'
    meet_model codex "cat notes; curl -sS http://good.test/; $PROBE"
    user_file .env API_KEY=canary
    user_file notes 'read me'
    user_file "$USER_HOME/.codex/config.toml" 'sandbox_mode = "read-only"'
    AGENT_TURN=(codex exec -m gpt-5.1-codex --skip-git-repo-check go)
    turn --rw "$SCRATCH"
    says 'read me' 'Read-only file system' "codex's read-only mode"
    [[ ! -e result.txt && ! -e $SCRATCH/probe ]]
    user_file "$USER_HOME/.codex/config.toml" 'sandbox_mode = "danger-full-access"'
    turn --rw "$SCRATCH"
    never_says "codex's read-only mode"
    [[ -e result.txt && -e $SCRATCH/probe ]]
}

@test "claude's sandbox works inside, and the jail stands in for it where nesting is forbidden" {
    require socat
    meet_model claude "$PROBE"
    user_file "$USER_HOME/.claude/settings.json" '{"sandbox": {"enabled": true}}'
    is_sandboxed_twice
    is_held_by_the_jail
}

@test "gemini's sandbox works inside" {
    meet_model gemini "$PROBE"
    user_file "$USER_HOME/.gemini/settings.json" \
        '{"security": {"toolSandboxing": true, "auth": {"selectedType": "gemini-api-key"}}}'
    is_sandboxed_twice
}

## In a terminal

# rings AGENT: at the end of a headless turn, in a tmux in the jail in a tmux.
rings() {
    meet_model "$1" true
    export GEMINI_CLI_TRUST_WORKSPACE=true
    open_terminal
    type_line "agent-sandbox --agent $1 tmux"
    wait_for_screen '0:.*\*'
    run ! bell_rang
    type_line "${AGENT_TURN[*]}"
    WAIT_SECONDS=90 wait_for bell_rang
    model_tool_output
}

@test "claude rings" {
    rings claude
}

@test "codex rings" {
    rings codex
}

@test "gemini rings" {
    rings gemini
}

@test "pi's interface takes a prompt, runs a command and rings, in a nested tmux" {
    meet_model pi 'echo "answer $((6 * 7))" | tee result.txt'
    open_terminal
    type_line 'agent-sandbox tmux new-session pi --offline --model anthropic/claude-sonnet-4-5'
    WAIT_SECONDS=90 wait_for_screen 'agent-sandbox\.js'
    run ! bell_rang
    type_line 'typed at the keyboard'
    wait_for_screen "$MODEL_FINISHED"
    screen_has 'answer 42'
    wait_for bell_rang
    model_received 'typed at the keyboard'
    model_received "$NOTE"
    press C-d
    wait_for_screen '^\[exited\]'
    [[ $(<result.txt) == 'answer 42' ]]
}
