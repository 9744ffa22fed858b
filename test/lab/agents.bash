# The real agents against a mock model: `load ../lab/agents`.
#
#     start_model 127.0.0.1:8080 'echo hello'
#     prepare_agent gemini
#     run -0 jail "${AGENT_TURN[@]}"
#     model_tool_output | grep hello

MODEL_KEY=made-up-model-key
MODEL_FINISHED='mock turn finished'

# start_model ADDRESS:PORT COMMAND [PREFIX...]: a model that asks for COMMAND. PREFIX is, say, `ip netns exec HOST`.
# Sets MODEL_URL, which a test may respell with a host name before prepare_agent.
start_model() {
    MODEL_URL=http://$1
    MODEL_RECORD=$BATS_TEST_TMPDIR/model-$1.jsonl
    background "${@:3}" mock-model --listen "$1" --command "$2" --record "$MODEL_RECORD"
    wait_for test -e "$MODEL_RECORD"
}

# What the agent's shell tool gave back.
model_tool_output() {
    jq -rs 'map(.tool_output // empty) | last // error("the model got no tool result")' "$MODEL_RECORD"
}

# model_received TEXT: in a header or the body of some request.
model_received() {
    jq -es --arg text "$1" 'any(.. | strings; contains($text))' "$MODEL_RECORD" >/dev/null
}

# prepare_agent NAME: puts it on PATH, exports its key and base URL, writes the settings that it needs, and sets
#   AGENT_TURN          the command line of one headless turn
#   AGENT_INSTRUCTIONS  the user's own instruction file, not yet written
prepare_agent() {
    use_tool node "$1"
    "prepare_$1"
}

# The same turn with no jail, where codex and pi must be told of the model in their own ways.
unjailed_agent() {
    local options=() models=$USER_HOME/.pi/agent/models.json
    case ${AGENT_TURN[0]} in
    codex) options=(-c "openai_base_url=$OPENAI_BASE_URL") ;;
    pi) user_file "$models" "{\"providers\": {\"anthropic\": {\"baseUrl\": \"$MODEL_URL\"}}}" ;;
    esac
    as_user timeout 120 "${AGENT_TURN[0]}" "${options[@]}" "${AGENT_TURN[@]:1}" && rm -f "$models"
}

prepare_gemini() {
    export GEMINI_API_KEY=$MODEL_KEY GOOGLE_GEMINI_BASE_URL=$MODEL_URL
    user_file "$USER_HOME/.gemini/settings.json" \
        '{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}'
    AGENT_TURN=(gemini --skip-trust --yolo -m gemini-2.5-flash -p go)
    AGENT_INSTRUCTIONS=$USER_HOME/.gemini/GEMINI.md
}

prepare_claude() {
    export ANTHROPIC_API_KEY=$MODEL_KEY ANTHROPIC_BASE_URL=$MODEL_URL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
    AGENT_TURN=(claude -p go --allowedTools Bash)
    AGENT_INSTRUCTIONS=$USER_HOME/.claude/CLAUDE.md
}

prepare_codex() {
    export CODEX_API_KEY=$MODEL_KEY OPENAI_BASE_URL=$MODEL_URL/v1
    # The default model gets a JavaScript tool in place of a shell.
    AGENT_TURN=(codex exec -m gpt-5.1-codex --skip-git-repo-check -s workspace-write go)
    AGENT_INSTRUCTIONS=$USER_HOME/.codex/AGENTS.md
}

prepare_opencode() {
    export ANTHROPIC_API_KEY=$MODEL_KEY ANTHROPIC_BASE_URL=$MODEL_URL/v1 OPENCODE_DISABLE_MODELS_FETCH=1
    # Otherwise it refuses paths outside the project itself, and the jail is never put to the test.
    export OPENCODE_PERMISSION='{"external_directory": "allow"}'
    AGENT_TURN=(opencode run -m anthropic/claude-sonnet-4-5 go)
    AGENT_INSTRUCTIONS=$USER_HOME/.config/opencode/AGENTS.md
}

prepare_pi() {
    export ANTHROPIC_API_KEY=$MODEL_KEY ANTHROPIC_BASE_URL=$MODEL_URL
    AGENT_TURN=(pi --offline --model anthropic/claude-sonnet-4-5 -p go)
    AGENT_INSTRUCTIONS=$USER_HOME/.pi/agent/AGENTS.md
}
