# Completion for agent-sandbox and agent-sandbox-ctl. The names come from --help, so they are never out of date.

function __agent_sandbox_names
    $argv --help 2>/dev/null | string replace -rf '^  ([a-z-]+).*  (.*)' '$1\t$2'
    $argv --help 2>/dev/null | string match -ra '(?<=\[)--[a-z]+'
end

function __agent_sandbox_words
    set -l words (commandline -opc)
    switch $words[-1]
        case --backend
            printf '%s\n' auto bwrap firejail landlock
        case --network
            printf '%s\n' open filtered proxied isolated
        case --profile
            printf '%s\n' review offline allowlist untrusted containers
        case explain
            printf '%s\n' path host env device
        case config '*agent-sandbox-ctl'
            __agent_sandbox_names $words
        case '*'
            if not string match -q -- '-*' (commandline -ct)
                string match -qr -- '(^--|^exec|agent-sandbox)$' $words[-1]; and __fish_complete_command
            else if string match -q '*-ctl' $words[1]
                __agent_sandbox_names $words[1..2]
            else
                __agent_sandbox_names $words[1]
            end
    end
end

for name in agent-sandbox agent-sandbox-ctl
    complete -c $name -e
    complete -c $name -a '(__agent_sandbox_words)'
end
