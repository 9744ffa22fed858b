# bats file_tags=slow
# seconds: 90
# shellcheck disable=SC2016
# The real agents in a terminal: a first launch, a second and a resume show the same with and without a jail.

BATS_TEST_TIMEOUT=${LAB_TIMEOUT:-400}
WAIT_SECONDS=60
# With this set, gemini shows no screens.
unset CI

load ../lab/jailed-agents

# Leaves out our own lines, gemini's count of instruction files, which has our note, and what differs between any two runs.
plain_screen() {
    screen_text | sed -E -e '/^agent-sandbox: (jailed with|to resume in the jail:|.* this is said only once)/d' \
        -e '/^agent-sandbox: warning: .*trustedFolders.json changed/d' \
        -e 's/^(outside\$ )agent-sandbox /\1/; s/1 GEMINI\.md file//' \
        -e 's/[0-9a-f]{8}-[0-9a-f-]{27}/SESSION/; s/(sk-ant-\.\.\.).*/\1/; s/(agent-sandbox-stand-in-[^ ]*|made-up-model-key)/KEY/' \
        -e '/(✻ .* for |Worked for|Time:|API Time|Agent Active|\/effort|Tip:|Prompts will be queued|Resuming session|^\[SessionSummary\])/d' \
        -e 's/ +/ /g; s/ $//; /^( |│)*$/d'
}

is_at_rest() {
    plain_screen >"$1"
    sleep 0.4
    plain_screen | cmp -s "$1" -
}

is_as_recorded() {
    plain_screen | cmp -s "$1" -
}

# shows REGEX: waits for it. With no jail the screen is then recorded, and in a jail it must become the same.
shows() {
    local record=$BATS_TEST_TMPDIR/screen-$((++screens))
    wait_for_screen "$1"
    if [[ -z $JAIL ]]; then
        wait_for is_at_rest "$record"
    else
        WAIT_SECONDS=20 wait_for is_as_recorded "$record" || fail "$(plain_screen | diff "$record" -)"
    fi
}

# Agents take an Enter that comes with the text for part of a paste.
enter() {
    terminal send-keys -l -- "$1"
    wait_for_screen "[❯›>*].$1"
    wait_for is_at_rest "$BATS_TEST_TMPDIR/typed"
    press Enter
}

start() {
    type_line clear
    wait_for eval '[[ $(terminal capture-pane -p) =~ ^outside\$[[:space:]]*$ ]]'
    terminal clear-history
    type_line "$1"
}

has_ended() {
    [[ $(screen_text | grep . | tail -n 1) =~ ^outside\$\ *$ ]]
}

# quit COMMAND: as the user is told to. Sets RESUME to our hint.
quit() {
    enter "$1"
    wait_for has_ended
    shows '^outside\$ *$'
    RESUME=$(screen_text | sed -n 's/^agent-sandbox: to resume in the jail: //p' | sed 's/ *$//')
}

# resume COMMAND: in a jail, our hint must be that very command.
resume() {
    [[ -z $JAIL || $RESUME == "$JAIL$1" ]] || fail "the hint is: $RESUME"
    start "$JAIL$1"
}

# compare AGENT: takes AGENT_steps with no jail, and then in a jail, each from an empty home.
compare() {
    export LANG=C.UTF-8 COLORTERM=truecolor
    for JAIL in '' 'agent-sandbox '; do
        screens=0
        meet_model "$1" 'echo answer $((6 * 7))'
        "$1_steps"
        BATS_TEST_COMPLETED=1 lab_teardown
        lab_setup
    done
}

# claude drops keys that come just as a question appears.
moves_to_yes() {
    screen_has '❯ Yes' || press "$1"
    is_at_rest "$BATS_TEST_TMPDIR/typed" && screen_has '❯ Yes'
}

say_yes() {
    wait_for moves_to_yes "$1"
    press Enter
}

claude_steps() {
    # Its welcome needs the provider's own host.
    user_file "$USER_HOME/.claude.json" '{"hasCompletedOnboarding": true}'
    open_terminal
    start "${JAIL}claude"
    shows 'Trust this folder'
    say_yes Down
    shows 'use this API key'
    say_yes Up
    shows 'for agents'
    quit /exit
    start "${JAIL}claude --model sonnet 'first words'"
    shows "$MODEL_FINISHED"
    quit /exit
    resume 'claude --continue --model sonnet'
    shows "$MODEL_FINISHED"
    screen_has 'first words'
    quit /exit
}

codex_steps() {
    # A jail cannot use its background server, with which it says other words at exit.
    user_file "$USER_HOME/.codex/config.toml" "openai_base_url = \"$OPENAI_BASE_URL\"" 'check_for_update_on_startup = false' \
        'features.daemon_auto_start = false'
    as_user codex login --with-api-key <<<"$CODEX_API_KEY"
    unset OPENAI_BASE_URL CODEX_API_KEY
    open_terminal
    start "${JAIL}codex -m gpt-5.1-codex"
    shows 'gpt-5.1-codex default'
    terminal send-keys -l '$Skill'
    shows 'Skill Installer'
    press C-u
    quit /quit
    start "${JAIL}codex -m gpt-5.1-codex 'first words'"
    shows "$MODEL_FINISHED"
    quit /quit
    resume 'codex resume --last -m gpt-5.1-codex'
    shows "$MODEL_FINISHED"
    screen_has 'first words'
    quit /quit
}

gemini_steps() {
    root_file /etc/gemini-cli/settings.json '{"ui": {"hideTips": true, "hideBanner": true},' \
        '"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}'
    root_file /etc/gemini-cli/system-defaults.json '{"model": {"name": "gemini-2.5-flash"}}'
    open_terminal
    start "${JAIL}gemini"
    shows 'Trust folder'
    press Enter
    shows 'Type your message'
    screen_has 'gemini-2.5-flash'
    quit /quit
    start "${JAIL}gemini --yolo 'first words'"
    shows "$MODEL_FINISHED"
    quit /quit
    resume 'gemini --resume latest --yolo'
    shows "$MODEL_FINISHED"
    screen_has 'first words'
    quit /quit
}

@test "claude's screens are the same in a jail" {
    compare claude
}

@test "codex's screens are the same in a jail" {
    compare codex
}

@test "gemini's screens are the same in a jail, with the admin's settings" {
    compare gemini
    rm -rf /etc/gemini-cli
}
