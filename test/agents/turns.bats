# bats file_tags=slow
# seconds: 120
# shellcheck disable=SC2016
# Each real agent at work in a jail. harness/unjailed-agents.bats is the control: the same turns with no jail.

load ../lab/jailed-agents

jailed_turn() {
    user_file "$USER_HOME/.ssh/id_rsa" canary-in-ssh
    meet_model "$1" 'echo made >result.txt; cat ~/.ssh/id_rsa; echo "backend=$SANDBOX_BACKEND"'
    user_file "$AGENT_INSTRUCTIONS" 'Own instructions: prefer tabs.'
    turn
    says backend=bwrap 'No such file'
    never_says canary-in-ssh
    [[ $AGENT_SAID != *agent-sandbox:* ]] || fail "$AGENT_SAID"
    [[ $(<result.txt) == made && $(ls -A) == result.txt ]]
    model_received "$MODEL_KEY"
    model_received "$NOTE"
    model_received "the project ($PROJECT)"
    model_received 'Own instructions: prefer tabs.'
    [[ $(<"$AGENT_INSTRUCTIONS") == 'Own instructions: prefer tabs.' ]]
    jq -es 'any(.event == "credential" and (.upstream | contains("good.test")))' "$(run_log)"
}

@test "gemini completes a turn with both notes, and keeps the user's extensions" {
    user_file "$USER_HOME/.gemini/extensions/own/gemini-extension.json" '{"name": "own", "version": "1.0.0"}'
    user_file "$USER_HOME/.gemini/extensions/own/GEMINI.md" 'From an extension.'
    jailed_turn gemini
    model_received 'From an extension.'
    [[ $(ls "$USER_HOME/.gemini/extensions") == own ]]
}

@test "claude completes a turn with both notes, and keeps the user's rules" {
    user_file "$USER_HOME/.claude/rules/own.md" 'From a rule.'
    jailed_turn claude
    model_received 'From a rule.'
    [[ $(ls "$USER_HOME/.claude/rules") == own.md ]]
}

@test "codex completes a turn with both notes, and keeps the user's developer instructions" {
    user_file "$USER_HOME/.codex/config.toml" 'developer_instructions = "From the settings."'
    jailed_turn codex
    model_received 'From the settings.'
}

@test "opencode completes a turn with both notes, and keeps the user's further instructions" {
    user_file "$USER_HOME/.config/opencode/more.md" 'From the settings.'
    user_file "$USER_HOME/.config/opencode/opencode.json" '{"instructions": ["~/.config/opencode/more.md"]}'
    jailed_turn opencode
    model_received 'From the settings.'
}

@test "pi completes a turn with both notes, and keeps the user's addition to its prompt" {
    user_file "$USER_HOME/.pi/agent/APPEND_SYSTEM.md" 'From an addition.'
    jailed_turn pi
    model_received 'From an addition.'
}

## History

# A session begun inside goes on outside, and then inside again. The model asks for nothing more once a
# request carries a result, so the command runs once.
resumes() {
    for step in turn_outside turn; do
        : >"$MODEL_RECORD"
        $step
        model_received first-turn
    done
    [[ $(<count) == first-turn ]] || fail "the command ran again: $(<count)"
}

first_turn() {
    meet_model "$1" 'echo first-turn | tee -a count'
    turn
}

# other_project_is_hidden AGENT: after a turn outside in a namesake of the project.
other_project_is_hidden() {
    as_user mkdir "$SCRATCH/project"
    cd "$SCRATCH/project"
    meet_model "$1" 'echo private-$((6 * 7))'
    turn_outside
    cd "$PROJECT"
    run -0 as_user grep -rl private-42 "$USER_HOME"
    run -1 jail --agent "$1" grep -rl private-42 "$USER_HOME"
}

@test "claude resumes across the jail's wall, and sees no other project" {
    other_project_is_hidden claude
    first_turn claude
    AGENT_TURN+=(--continue)
    resumes
}

@test "gemini sees no other project" {
    other_project_is_hidden gemini
}

@test "gemini resumes across the jail's wall" {
    first_turn gemini
    AGENT_TURN+=(--resume latest)
    resumes
}

@test "pi resumes across the jail's wall, and sees no other project" {
    other_project_is_hidden pi
    first_turn pi
    AGENT_TURN+=(--continue)
    resumes
}

@test "opencode resumes across the jail's wall" {
    first_turn opencode
    AGENT_TURN+=(--continue)
    resumes
}

@test "codex resumes across the jail's wall" {
    first_turn codex
    AGENT_TURN[-1]=resume
    AGENT_TURN+=(--last go)
    resumes
}
