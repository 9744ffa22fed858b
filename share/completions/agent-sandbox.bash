# Completion for agent-sandbox and agent-sandbox-ctl. The names come from --help, so they are never out of date.

_agent_sandbox_names() {
    "$@" --help 2>/dev/null | grep -oE '^  [a-z-]+|\[--[a-z]+' | tr -d ' ['
}

_agent_sandbox_words() {
    local program=$1 word=$2 before=$3
    case $before in
    --backend) compgen -W 'auto bwrap firejail landlock' -- "$word" ;;
    --network) compgen -W 'open filtered proxied isolated' -- "$word" ;;
    --profile) compgen -W 'review offline allowlist untrusted containers' -- "$word" ;;
    explain) compgen -W 'path host env device' -- "$word" ;;
    config | *agent-sandbox-ctl) compgen -W "$(_agent_sandbox_names "$program" "${COMP_WORDS[@]:1:COMP_CWORD-1}")" -- "$word" ;;
    *)
        if [[ $word == -* && $program == *-ctl ]]; then
            compgen -W "$(_agent_sandbox_names "$program" "${COMP_WORDS[1]}")" -- "$word"
        elif [[ $word == -* ]]; then
            compgen -W "$(_agent_sandbox_names "$program")" -- "$word"
        elif [[ ($program != *-ctl || ${COMP_WORDS[1]} == exec) && $before == @("$program"|--|exec) ]]; then
            compgen -c -- "$word"
        fi
        ;;
    esac
}

_agent_sandbox() {
    mapfile -t COMPREPLY < <(_agent_sandbox_words "$@")
}

complete -o default -F _agent_sandbox agent-sandbox agent-sandbox-ctl
