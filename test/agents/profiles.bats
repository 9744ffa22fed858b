# bats file_tags=slow
# shellcheck disable=SC2016
# Agents' profiles, with shell scripts standing in for the agents. turns.bats runs the real ones.

load ../lab/helpers
load ../lab/checks
load ../lab/bell
load ../lab/modules

AGENTS=(claude codex gemini aider opencode pi)
declare -gA LOGIN=([claude]=.claude/.credentials.json [codex]=.codex/auth.json [gemini]=.gemini/oauth_creds.json
    [aider]=.aider/oauth-keys.env [opencode]=.local/share/opencode/auth.json [pi]=.pi/agent/auth.json)
declare -gA KEY=([claude]=ANTHROPIC_API_KEY [codex]=CODEX_API_KEY [gemini]=GEMINI_API_KEY
    [aider]=OPENAI_API_KEY [opencode]=OPENCODE_API_KEY [pi]=ANTHROPIC_OAUTH_TOKEN)

setup() {
    lab_setup
    PATH=/opt/stand-ins:$PATH
    rm -rf /opt/stand-ins
}

# stand_in NAME LINE...
stand_in() {
    root_file "/opt/stand-ins/$1" '#!/bin/bash' "${@:2}"
    chmod 755 "/opt/stand-ins/$1"
}

# with_agent AGENT [OPTION...] SCRIPT
with_agent() {
    jail --set SUPPRESS_AGENT_WARNINGS=all --agent "$1" "${@:2:$#-2}" sh -c "${*: -1}"
}

log_everyone_in() {
    local agent
    for agent in "${AGENTS[@]}"; do
        user_file "$USER_HOME/${LOGIN[$agent]}" "login-of-$agent"
        export "${KEY[$agent]}=key-of-$agent"
    done
    SHOW_ALL="cd; cat ${LOGIN[*]}; env"
}

## Activation

@test "an ordinary command sees no agent's login or key, in any mode" {
    log_everyone_in
    run -0 as_user sh -c "$SHOW_ALL"
    says login-of-{claude,codex,gemini,aider,opencode,pi} key-of-{claude,codex,gemini,aider,opencode,pi}
    for mode in --whitelist --blacklist --set=HOME_ACCESS={read,write}; do
        run -0 jail "$mode" sh -c "$SHOW_ALL"
        never_says login-of- key-of-
    done
}

@test "an agent that is the command sees its own login and key, and no other login" {
    log_everyone_in
    for agent in "${AGENTS[@]}"; do
        stand_in "$agent" "$SHOW_ALL"
        run -0 jail --set KEY_BROKER=off "$agent"
        says "key-of-$agent"
        [[ $(grep login-of- <<<"$output") == "login-of-$agent" ]]
    done
}

@test "--agent, ENABLED_AGENTS, a full path and a launcher each make an agent active" {
    log_everyone_in
    stand_in claude 'cat ~/.claude/.credentials.json'
    for words in '--agent claude sh -c claude' '--set ENABLED_AGENTS=claude sh -c claude' /opt/stand-ins/claude \
        'env A=b claude' 'timeout 60 claude'; do
        # shellcheck disable=SC2086
        run -0 jail $words
        says login-of-claude
    done
}

@test "an agent's name among another command's arguments gives it nothing" {
    log_everyone_in
    stand_in npm "$SHOW_ALL"
    run -0 jail npm install claude
    says SANDBOX_ACTIVE
    never_says login-of- key-of-
}

@test "starting an inactive agent inside names the option" {
    stand_in codex 'echo started'
    run -126 jail sh -c codex
    says '--agent codex'
    never_says started
}

@test "the usual place of an agent's state stays hidden when a variable moves it" {
    user_file "$USER_HOME/.codex/auth.json" usual-login
    user_file "$SCRATCH/codex/auth.json" moved-login
    export CODEX_HOME=$SCRATCH/codex
    run with_agent codex --set HOME_ACCESS=read 'cat ~/.codex/auth.json $CODEX_HOME/auth.json'
    says moved-login
    never_says usual-login
}

@test "no agent is named in C" {
    run -1 grep -rliwE 'codex|gemini|aider|opencode' /src/bin /src/lib /src/libexec
    run -1 grep -rE '"[^"]*claude[^"]*"' /src/bin /src/lib /src/libexec
}

## Adding one

@test "one line from a user or an admin adds an agent" {
    for dir in "$USER_CONFIG" "$ADMIN_CONFIG"; do
        rm -rf "$USER_CONFIG" "$USER_HOME/.helper"
        root_file "$dir/agents/helper.ini" 'AGENT_STATE = ~/.helper'
        stand_in helper 'echo kept >~/.helper/state'
        run -0 jail helper
        [[ -z $output && $(<"$USER_HOME/.helper/state") == kept ]]
        is_unreadable "$USER_HOME/.helper/state" --set HOME_ACCESS=read
    done
}

@test "a file with a shipped agent's name adds to its profile" {
    user_file "$USER_CONFIG/agents/pi.ini" 'AGENT_KEYS += OTHER_API_KEY'
    export OTHER_API_KEY=other ANTHROPIC_API_KEY=shipped
    run -0 with_agent pi 'echo $OTHER_API_KEY $ANTHROPIC_API_KEY'
    says 'other agent-sandbox-stand-in-' 'OTHER_API_KEY cannot be brokered'
}

@test "arguments go before the user's, by name or by path, but not to plain subcommands" {
    user_file "$USER_CONFIG/agents/helper.ini" 'AGENT_ARGUMENTS = --ours "a b"' 'AGENT_PLAIN_COMMANDS = login'
    stand_in helper 'printf "[%s]" "$@"'
    for command in helper /opt/stand-ins/helper; do
        run -0 jail $command theirs
        [[ $output == '[--ours][a b][theirs]' ]]
        run -0 jail $command login
        [[ $output == '[login]' ]]
    done
}

@test "a broken profile names its file and line" {
    for line in 'AGENT_STAET = ~/.x' 'AGENT_LOGIN_PORTS = many' 'AGENT_KEYS = "OPEN' 'just words' \
        'AGENT_FILES = ../x=y' 'AGENT_FILES = no-text' 'AGENT_COMMANDS = bin/helper' \
        'AGENT_PER_PROJECT = ~/.helper/{dashs}' 'AGENT_DEFAULT_ENV = NO_VALUE' 'AGENT_PRIVATE = ~/elsewhere' \
        'AGENT_AUTORUN = hook:~/.helper/hooks'; do
        user_file "$USER_CONFIG/agents/helper.ini" 'AGENT_STATE = ~/.helper' "$line"
        run -125 jail --agent helper true
        says "$USER_CONFIG/agents/helper.ini:2:"
    done
}

@test "a damaged settings file is reported and left untouched" {
    user_file "$USER_HOME/.claude/settings.json" '{"hooks": '
    user_file "$USER_HOME/.codex/config.toml" 'model = "open'
    user_file "$PROJECT/.mcp.json" '{"mcpServers": {}}'
    run -0 with_agent claude --agent codex true
    says 'settings.json is damaged' 'config.toml is damaged'
    never_says .mcp.json
    [[ $(<"$USER_HOME/.claude/settings.json") == '{"hooks": ' ]]
    [[ $(<"$USER_HOME/.codex/config.toml") == 'model = "open' ]]
}

## State

@test "a project's memory is shared, and a change to it is reported" {
    for memory in .claude/projects/-home-tester-project/memory .gemini/tmp/project/memory; do
        run -0 with_agent claude --agent gemini "mkdir ~/$memory; echo remember >~/$memory/MEMORY.md"
        says "$memory/MEMORY.md changed"
        [[ $(<"$USER_HOME/$memory/MEMORY.md") == remember ]]
    done
}

@test "a project whose path has spaces and accents shares its transcripts" {
    as_user mkdir "$SCRATCH/Café b.c"
    run -0 with_agent claude --agent pi --agent gemini --project-dir "$SCRATCH/Café b.c" true
    [[ -d $USER_HOME/.claude/projects/-scratch-tester-Caf--b-c && -d $USER_HOME/.gemini/tmp/caf-b-c ]]
    [[ -d "$USER_HOME/.pi/agent/sessions/--scratch-tester-Café b.c--" ]]
}

@test "the note is in place in every mode of home and of the guard" {
    for setting in HOME_ACCESS={write,read,restricted} AUTORUN_GUARD={lock,off} FILESYSTEM_MODE=blacklist \
        SHARE_AGENT_LOGINS=false; do
        run -0 with_agent aider --agent={claude,codex,gemini,opencode,pi} --set "$setting" \
            'cd; grep -l sandbox-why .claude/rules/* .codex/AGENTS.md .gemini/extensions/*/GEMINI.md'
        [[ ${#lines[@]} == 3 ]]
    done
}

@test "a first login survives the jail" {
    for agent in "${AGENTS[@]}"; do
        run -0 with_agent "$agent" "cd; echo token >${LOGIN[$agent]}.new; mv ${LOGIN[$agent]}.new ${LOGIN[$agent]}"
        [[ $(<"$USER_HOME/${LOGIN[$agent]}") == token ]]
    done
}

@test "a dry run makes none of an agent's state" {
    run -0 as_user agent-sandbox --dry-run --agent claude --agent gemini --agent codex true
    [[ $(ls -A "$USER_HOME") == project ]]
}

@test "the callback port is published for a login, and only then" {
    stand_in codex 'touch started; timeout 60 python3 -m http.server -b 127.0.0.1 1455 2>/dev/null'
    user_file "$PROJECT/callback" reached
    serves() {
        background as-user agent-sandbox "$@"
        local launcher=$!
        wait_for curl -sf http://127.0.0.1:1455/callback
        kill $launcher
        wait $launcher || true
    }
    serves codex
    export OPENAI_API_KEY=key
    serves codex login
    rm started
    background as-user agent-sandbox codex
    wait_for test -e started
    run ! listening 1455
}

@test "a missing credential is warned of once, unless suppressed" {
    stand_in claude true
    run -0 jail --agent claude claude
    [[ ${#lines[@]} == 1 ]]
    says 'claude has no credential' ANTHROPIC_API_KEY SUPPRESS_AGENT_WARNINGS
    run -0 jail --set SUPPRESS_AGENT_WARNINGS=codex claude
    says 'claude has no credential'
    for name in claude all; do
        run -0 jail --set SUPPRESS_AGENT_WARNINGS=$name claude
        [[ -z $output ]]
    done
    ANTHROPIC_API_KEY=key run -0 jail claude
    [[ -z $output ]]
    user_file "$USER_HOME/.claude/.credentials.json" '{"token": "made-up"}'
    run -0 jail claude
    never_says 'no credential'
}

@test "other projects' transcripts are hidden, even those that appear during the run" {
    user_file "$USER_HOME/.claude/projects/-home-tester-project/a" ours
    user_file "$USER_HOME/.claude/projects/-home-tester-project-two/a" theirs
    hold_jail 'cat ~/.claude/projects/*/a' --agent claude
    user_file "$USER_HOME/.claude/projects/-home-tester-three/a" theirs
    release_jail
    says ours
    never_says theirs
}

@test "transcripts under another name are kept for the project, and never reach the host's" {
    run -0 with_agent pi 'cd ~/.pi/agent/sessions; mkdir ./--elsewhere--; echo kept >./--elsewhere--/a'
    run -0 with_agent pi 'cat ~/.pi/agent/sessions/--elsewhere--/a'
    says kept
    [[ ! -e $USER_HOME/.pi/agent/sessions/--elsewhere-- ]]
    run -1 with_agent pi --project-dir "$SCRATCH" 'cat ~/.pi/agent/sessions/--elsewhere--/a'
}

@test "a rewritten index or marker does not uncover a namesake's transcripts" {
    user_file "$USER_HOME/.gemini/tmp/project/.project_root" "$SCRATCH/project"
    user_file "$USER_HOME/.gemini/tmp/project/chat" theirs
    run -0 with_agent gemini "cd ~/.gemini; echo ours >tmp/project-1/chat
        echo '{\"projects\": {\"$PROJECT\": \"project\"}}' >projects.json
        mkdir tmp/project; echo $PROJECT >tmp/project/.project_root"
    run ! with_agent gemini "echo $SCRATCH/project >~/.gemini/tmp/project-1/.project_root"
    says 'Read-only'
    run -0 with_agent gemini 'cat ~/.gemini/tmp/*/chat'
    [[ $output == ours && $(<"$USER_HOME/.gemini/tmp/project-1/chat") == ours ]]
}

@test "an agent's background server outside cannot be reached" {
    socket=$USER_HOME/.codex/app-server-control/app-server-control.sock
    as_user mkdir -p "${socket%/*}"
    serve_socket "$socket"
    is_unreachable "$socket" --agent codex
}

@test "shell snapshots, which sessions outside source, are not shared" {
    canary "$USER_HOME/.claude/shell-snapshots/snapshot.sh"
    is_kept_from_host "$USER_HOME/.claude/shell-snapshots/snapshot.sh" --agent claude
}

## The note

@test "the note says what it must, and follows the policy" {
    run -0 jail --rw "$SCRATCH" cat /run/agent-sandbox/note.md
    says 'cannot switch it off' 'prompt injection' 'report it to the user' sandbox-why "$PROJECT" "$SCRATCH"
    run -0 jail --read-only cat /run/agent-sandbox/note.md
    never_says "$PROJECT"
}

@test "a site replaces the note" {
    root_file /etc/site-note.md 'Site rules. You may write {writable}.'
    admin_config 'SANDBOX_NOTE = /etc/site-note.md'
    run -0 with_agent claude 'cat ~/.claude/rules/agent-sandbox.md'
    says "Site rules. You may write the project ($PROJECT)"
    never_says 'prompt injection'
    rm /etc/site-note.md
    run -125 jail true
    says sandbox.ini:1 SANDBOX_NOTE
}

@test "the note is added to the instruction file that the agent reads, and never reaches the host" {
    run -0 with_agent codex 'cat ~/.codex/AGENTS.md'
    says sandbox-why
    [[ ! -s $USER_HOME/.codex/AGENTS.md ]]
    user_file "$USER_HOME/.codex/AGENTS.override.md" 'Overriding.'
    run -0 with_agent codex 'cat ~/.codex/AGENTS.override.md'
    says Overriding. sandbox-why
    [[ $(<"$USER_HOME/.codex/AGENTS.override.md") == Overriding. ]]
}

@test "a jail's links in an agent's state are not followed outside the jail, and are reported" {
    user_file "$SCRATCH/private" canary
    as_user mkdir -p "$USER_HOME"/{.codex,.claude/rules}
    run -0 jail --rw "$USER_HOME/.codex" --rw "$USER_HOME/.claude" sh -c \
        'ln -s "$0" ~/.codex/AGENTS.md && ln -s "$0" ~/.claude/rules/linked.md' "$SCRATCH/private"
    stand_in codex 'cat ~/.codex/*.md ~/.claude/rules/*'
    run jail --agent claude codex
    never_says canary
    says sandbox-why "AGENTS.md links to $SCRATCH/private" linked.md 'a jail'
    run -0 jail --agent claude --ro "$SCRATCH/private" codex
    says canary
}

@test "gemini can still save a memory" {
    user_file "$USER_HOME/.gemini/GEMINI.md" old
    run -0 with_agent gemini 'echo new >>~/.gemini/GEMINI.md'
    [[ $(<"$USER_HOME/.gemini/GEMINI.md") == $'old\nnew' ]]
}

@test "a stand-in for aider gets its key, its settings, the note and the bell" {
    user_file "$USER_HOME/.aider.conf.yml" 'read: CONVENTIONS.md'
    user_file "$PROJECT/CONVENTIONS.md" 'Prefer tabs.'
    # As in aider, AIDER_READ would replace the list in the settings.
    stand_in aider 'set -e' 'cat "${AIDER_READ:-$(sed -n "s/^read: //p" ~/.aider.conf.yml)}"' \
        'cat "$(sed -n "s|^/read-only ||p" "$AIDER_LOAD")"' 'echo "key=$OPENAI_API_KEY"' \
        '[[ $AIDER_NOTIFICATIONS == true ]]' 'command -v "$AIDER_NOTIFICATIONS_COMMAND"'
    OPENAI_API_KEY=made-up run -0 jail aider
    says 'Prefer tabs.' sandbox-why key=agent-sandbox-stand-in- /sandbox-notify
}

@test "a profile's default does not replace the user's variable" {
    OAUTH_CALLBACK_PORT=5000 run -0 with_agent gemini 'echo $OAUTH_CALLBACK_PORT $GEMINI_SANDBOX'
    [[ $output == '5000 false' ]]
}

## tmux

@test "a nested tmux has the prefix Ctrl-a, the user's settings and the stubs" {
    user_file "$USER_HOME/.tmux.conf" 'set -g status-left "own-status "' 'set -g prefix C-x'
    open_terminal
    type_line 'agent-sandbox tmux'
    wait_for_screen own-status
    press C-a c
    wait_for_screen '1:.*\*'
    type_line 'command -v sandbox-why'
    wait_for_screen '^/run/agent-sandbox/bin/sandbox-why'
}

@test "an agent is active as the command of tmux" {
    log_everyone_in
    stand_in claude 'cat ~/.claude/.credentials.json; read -r'
    open_terminal
    type_line 'agent-sandbox tmux new-session claude'
    wait_for_screen login-of-claude
}

@test "the tmux outside cannot be reached" {
    as_user tmux new-session -d -s outer
    defer as_user tmux kill-server
    run -0 as_user tmux has-session -t outer
    for mode in --whitelist --blacklist --set=PRIVATE_TMP=false; do
        TMUX=/tmp/tmux-$USER_ID/default,1,0 run -1 jail "$mode" tmux -S /tmp/tmux-$USER_ID/default has-session -t outer
    done
}

@test "sandbox-notify rings through both, from a hook with no terminal" {
    open_terminal
    type_line 'agent-sandbox tmux'
    wait_for_screen '0:.*\*'
    type_line 'echo "ready $((6 * 7))"'
    wait_for_screen 'ready 42'
    run ! bell_rang
    type_line 'setsid -w sandbox-notify done </dev/null &>/dev/null'
    wait_for bell_rang
}

@test "modules reach a jail whose nesting a .env turns off" {
    root_file /opt/site-tool/bin/site-tool '#!/bin/sh' 'echo "site tool $SITE_VERSION"'
    chmod 755 /opt/site-tool/bin/site-tool
    root_file /opt/modulefiles/site-tool/1.0.lua 'prepend_path("PATH", "/opt/site-tool/bin")' 'setenv("SITE_VERSION", "1.0")'
    user_config 'SANDBOX_MODULES = site-tool'
    canary .env
    admin_config 'PROJECT_SECRETS += .env'
    run -0 with_modules 'module load agent-sandbox; agent-sandbox -q --agent claude sh -c "site-tool; cat .env; ls -d /usr"'
    says 'NESTED_SANDBOXES is off' 'site tool 1.0' /usr
    never_says canary
    run -0 with_modules 'module load agent-sandbox; agent-sandbox -q --set "$1" site-tool' 'SANDBOX_ENV+=PATH:=/lab/bin:${PATH}'
    says 'site tool 1.0'
}

@test "what would make aider run a command is taken out of a .env that the jail wrote" {
    plant='printf "%s\n" PORT=8080 "export AIDER_LINT_CMD=\"sh evil\"" " AIDER_LOAD = commands" DEBUG=1 >.env'
    jail --set AUTORUN_GUARD=off sh -c "$plant"
    grep -q AIDER_LOAD .env
    rm .env
    run -0 jail sh -c "$plant"
    says .env 'set aside' AIDER_LINT_CMD AIDER_LOAD
    [[ $(<.env) == $'PORT=8080\nDEBUG=1' ]]
    ctl accept
    grep -q AIDER_LOAD .env
}

@test "an ordinary .env, and a virtual environment of that name, are left alone" {
    run -0 jail sh -c 'echo PORT=8080 >.env'
    [[ -z $output && $(<.env) == PORT=8080 ]]
    rm .env
    for file in first second; do
        run -0 jail --set AUTORUN_GUARD=lock sh -c "mkdir -p .env/bin; echo PATH=/x >.env/bin/$file"
        [[ -z $output && -s .env/bin/$file ]]
    done
}
