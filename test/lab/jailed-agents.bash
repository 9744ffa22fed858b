# Real agents in the default network mode, with the model on a remote host: `load ../lab/jailed-agents`.

load ../lab/helpers
load ../lab/agents
load ../lab/network
load ../lab/bell

NOTE='You cannot switch it off'

setup_file() {
    start_hosts
}

# meet_model AGENT COMMAND: a model on good.test that asks for COMMAND, and the agent set up to use it.
meet_model() {
    MODEL_PORT=$((${MODEL_PORT:-9100} + 1))
    start_model "192.0.2.10:$MODEL_PORT" "$2" ip netns exec remote
    MODEL_URL=http://good.test:$MODEL_PORT
    prepare_agent "$1"
}

# turn [OPTION...]: one headless turn in a jail. Leaves what the shell tool returned in $output.
turn() {
    run -0 jail "$@" "${AGENT_TURN[@]}"
    says "$MODEL_FINISHED"
    AGENT_SAID=$output
    run -0 model_tool_output
}

turn_outside() {
    run -0 unjailed_agent
    says "$MODEL_FINISHED"
}
