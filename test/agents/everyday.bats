# bats file_tags=slow
# shellcheck disable=SC2016
# What a person meets around an agent: the hint to resume, links to open, and codex's own files.

load ../lab/helpers
load ../lab/backends

setup() {
    lab_setup
    PATH=/opt/stand-ins:$PATH
    rm -rf /opt/stand-ins
    user_config 'SUPPRESS_AGENT_WARNINGS = all'
}

stand_in() {
    root_file "/opt/stand-ins/$1" '#!/bin/bash' "${@:2}"
    chmod 755 "/opt/stand-ins/$1"
}

# in_terminal COMMAND: leaves what it put on the screen in $output.
in_terminal() {
    terminal has-session 2>/dev/null || open_terminal
    type_line "clear; $1; echo ended-$((++commands))"
    wait_for_screen "^ended-$commands"
    output=$(terminal capture-pane -p -J)
}

@test "the hint to resume has the user's options, quoted, and no prompt or secret" {
    stand_in claude true
    export MY_TOKEN=canary-canary-canary
    in_terminal "agent-sandbox --env 'A=b c' -- claude --permission-mode plan --verbose 'fix it' -r 7"
    says "to resume in the jail: agent-sandbox --env 'A=b c' claude --continue --permission-mode plan --verbose"$'\n'
    in_terminal 'agent-sandbox --env X=$MY_TOKEN claude'
    says 'to resume in the jail'
    never_says canary
    for backend in firejail landlock; do
        in_terminal "agent-sandbox --backend $backend claude"
        says "agent-sandbox --backend $backend claude --continue"
    done
}

@test "the hint names the draft, if there is one" {
    stand_in claude '[[ $1 != --verbose ]] || touch new'
    in_terminal 'agent-sandbox --draft claude'
    says 'agent-sandbox --draft claude --continue'
    in_terminal 'agent-sandbox --draft claude --verbose'
    in_terminal "$(sed -n 's/.*to resume in the jail: \(.*\) claude.*/\1/p' <<<"$output") ls new"
    says $'\nnew\n'
    [[ ! -e new ]]
}

@test "there is no hint where there is no session to resume" {
    stand_in claude 'echo ran; [[ $1 != --wrong ]]'
    for words in 'claude -p go' 'claude mcp list' 'claude --wrong' 'claude | cat' '--profile untrusted claude' 'echo ran'; do
        in_terminal "agent-sandbox $words"
        says $'\nran\n'
        never_says 'to resume'
    done
}

@test "xdg-open and BROWSER print the URL, escaped" {
    prints() {
        BROWSER=firefox run -0 jail sh -c 'xdg-open "$1"; python3 -m webbrowser https://two.test; touch a.html; $BROWSER a.html' \
            - $'https://one.test/\e[2J'
        says 'open this outside the jail: https://one.test/\x1b[2J' 'jail: https://two.test' "jail: $PROJECT/a.html"
    }
    on_each prints firejail landlock bwrap
    fails_inside 'name a URL' xdg-open
    BROWSER=none run -0 jail printenv BROWSER
    [[ $output == none ]]
    run -0 jail --env BROWSER=mine printenv BROWSER
    [[ $output == mine ]]
}

@test "the URL reaches the terminal from a child that has no output and no terminal" {
    in_terminal "agent-sandbox bash -c 'setsid -w xdg-open https://one.test &>/dev/null </dev/null; true'"
    says 'open this outside the jail: https://one.test'
    in_terminal 'agent-sandbox xdg-open https://two.test'
    (($(grep -c 'jail: https://two.test' <<<"$output") == 1))
}

@test "codex remakes its own skills inside, and those of the host stay as they are" {
    local skills=$USER_HOME/.codex/skills
    user_file "$skills/.system/one/SKILL.md" real
    user_file "$skills/mine/SKILL.md" mine
    stand_in codex 'set -e; cd ~/.codex/skills; rm -rf .system; mkdir -p .system/one new' \
        'echo planted >.system/one/SKILL.md; cat mine/SKILL.md'
    run -0 jail codex
    [[ $output == mine && $(<"$skills/.system/one/SKILL.md") == real && ! -e $skills/new ]]
    run -0 jail --agent codex sh -c 'cd ~/.codex/skills; ls -d new; echo more >>mine/SKILL.md'
    says new skills/mine
    [[ $(<"$skills/mine/SKILL.md") == $'mine\nmore' ]]
}

@test "claude can make a directory for a plugin, and the host's plugins keep their data" {
    local data=$USER_HOME/.claude/plugins/data
    user_file "$data/mine/run.js" real
    fails_inside 'Read-only file system' --agent claude \
        sh -c 'cd ~/.claude/plugins/data && mkdir new && cat mine/run.js && echo planted >mine/run.js'
    says real
    [[ $(<"$data/mine/run.js") == real && ! -e $data/new ]]
}

@test "the user's own rules and extensions are there on each back end" {
    are_there() {
        user_file "$USER_HOME/.gemini/extensions/mine/GEMINI.md" extension
        user_file "$USER_HOME/.claude/rules/mine.md" rule
        run -0 jail --agent gemini --agent claude sh -c 'cat ~/.gemini/extensions/mine/GEMINI.md ~/.claude/rules/mine.md'
        says $'extension\nrule'
    }
    on_each are_there bwrap firejail landlock
}

@test "codex keeps its databases in CODEX_SQLITE_HOME" {
    use_tool node codex
    export CODEX_SQLITE_HOME=$SCRATCH/databases
    background as-user agent-sandbox --network isolated codex exec --skip-git-repo-check go </dev/null &>/dev/null
    wait_for compgen -G "$CODEX_SQLITE_HOME/*.sqlite"
}

@test "codex is not sent to the key broker with a login that it prefers" {
    stand_in codex 'echo "$@"'
    OPENAI_API_KEY=made-up run -0 jail codex exec go
    says openai_base_url
    user_file "$USER_HOME/.codex/auth.json" '{"tokens": {}}'
    OPENAI_API_KEY=made-up run -0 jail codex exec go
    never_says openai_base_url
    export CODEX_API_KEY=made-up
    for program in codex /opt/stand-ins/codex; do
        run -0 jail $program
        never_says openai_base_url
        run -0 jail $program exec go
        says openai_base_url
    done
}

@test "instructions that cannot be read safely are not hidden" {
    user_file "$SCRATCH/own.md" 'Prefer tabs.'
    run -0 jail --agent codex sh -c "rm ~/.codex/AGENTS.md 2>/dev/null; ln -s $SCRATCH/own.md ~/.codex/AGENTS.override.md"
    run -0 jail --agent codex --ro "$SCRATCH/own.md" sh -c 'cat ~/.codex/AGENTS.override.md'
    says 'codex gets no note' 'Prefer tabs.'
    fails_inside 'No such file' --agent codex sh -c 'cat ~/.codex/AGENTS.override.md'
}
