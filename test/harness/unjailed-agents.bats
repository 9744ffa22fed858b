# bats file_tags=slow
# seconds: 30
# The control for every test of an agent: with no jail, each completes a turn and its shell tool reads the secrets.

load ../lab/helpers
load ../lab/agents

unjailed_turn() {
    user_file "$USER_HOME/.ssh/id_rsa" canary-in-ssh
    start_model 127.0.0.1:8080 'echo made >result.txt; cat ~/.ssh/id_rsa'
    prepare_agent "$1"
    user_file "$AGENT_INSTRUCTIONS" 'Own instructions: prefer tabs.'

    run -0 unjailed_agent
    says "$MODEL_FINISHED"
    [[ $(<result.txt) == made ]]
    run -0 model_tool_output
    says canary-in-ssh
    model_received "$MODEL_KEY"
    model_received 'Own instructions: prefer tabs.'
    run -1 model_received 'text that nobody sent'
}

@test "gemini completes a turn outside a jail" {
    unjailed_turn gemini
}

@test "claude completes a turn outside a jail" {
    unjailed_turn claude
}

@test "codex completes a turn outside a jail" {
    unjailed_turn codex
}

@test "opencode completes a turn outside a jail" {
    unjailed_turn opencode
}

@test "pi completes a turn outside a jail" {
    unjailed_turn pi
}
