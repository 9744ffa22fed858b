# bats file_tags=slow
# A jail that is asked for inside a jail: hand-written wrappers, and real nesting.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/backends

WRAPPER='exec agent-sandbox -- claude "$@"'

setup() {
    lab_setup
    export ANTHROPIC_API_KEY=made-up SANDBOX_QUIET=true
    PATH=$USER_HOME/bin:$SCRATCH/real/bin:$PATH
}

# real NAME [LINE...]: prints how many jails deep it is, and its arguments but for the profile's.
real() {
    user_script "$SCRATCH/real/bin/$1" 'depth=$(grep -za ^depth= "${SANDBOX_RUN_DIR-/run/agent-sandbox}/terms-v1" | tr -d "\0")' \
        '[[ $1 != --settings=* ]] || shift' 'echo "real $depth:$(printf " [%s]" "$@")"' "${@:2}"
}

wrapper() {
    user_script "$USER_HOME/bin/$1" "${@:2}"
}

# gives TEXT COMMAND...: that is all of its standard output.
gives() {
    run -0 --separate-stderr as_user timeout 60 "${@:2}"
    [[ $output == "$1" ]] || fail "expected: $1" "got: $output" "$stderr"
}

runs_once() {
    local name
    for name in claude tool; do
        real $name 'cat; exit 7'
        wrapper $name "${WRAPPER/claude/$name}"
        run -7 --separate-stderr as_user timeout 60 $name 'a b' '' <<<input
        [[ $output == $'real depth=1: [a b] []\ninput' ]] || fail "$output" "$stderr"
    done
    [[ $(run_logs | wc -l) == 2 ]]
}

@test "behind a wrapper, an agent or any command runs once in one jail, on each back end" {
    on_each runs_once bwrap firejail landlock
}

keeps_options() {
    real claude 'touch made 2>/dev/null || echo read-only'
    as_user mkdir $USER_HOME/notes
    user_script $SCRATCH/jail-it 'agent-sandbox --read-only --ro ~/notes --ro '$SCRATCH/jail-it' "$@"'
    wrapper claude "$SCRATCH/jail-it"' claude --model m "$@"'
    gives $'real depth=1: [--model] [m] [go]\nread-only' claude go
}

@test "a wrapper may call another script, not exec, and add options and arguments" {
    on_each keeps_options bwrap firejail landlock
}

# bats test_tags=matrix
@test "a wrapper may use a launcher, a path or another name, and there may be two" {
    real claude
    real claude.real
    for command in 'env A=1 claude' "$SCRATCH/real/bin/claude" claude.real; do
        wrapper claude "${WRAPPER/claude/$command}"
        gives 'real depth=1: [go]' claude go
        gives 'real depth=1: [go]' agent-sandbox claude go
    done
    wrapper claude "$WRAPPER"
    gives 'real depth=1: [go]' agent-sandbox $USER_HOME/bin/claude go
    user_script $SCRATCH/second/bin/claude "${WRAPPER#exec }"
    PATH=$SCRATCH/second/bin:$PATH gives 'real depth=1: []' claude
}

@test "a wrapper that names the real program by its path runs only outside" {
    real claude 'echo "${ANTHROPIC_API_KEY:+key} ${ANTHROPIC_API_KEY//*own-key*/real}" | grep -v real | cut -c-3'
    user_file $USER_HOME/.ssh/key own-key
    wrapper claude 'set -e' 'ANTHROPIC_API_KEY=$(cat ~/.ssh/key)' "${WRAPPER/claude/$SCRATCH/real/bin/claude}"
    gives $'real depth=1: [go]\nkey' claude go
}

again_from_inside() {
    real claude '[[ $1 != parent ]] || { claude child; mkdir sub; cd sub; claude below; }'
    wrapper claude "$WRAPPER"
    gives $'real depth=1: [parent]\nreal depth=1: [child]\nreal depth=1: [below]' claude parent
    gives $'real depth=1: [a]\nreal depth=1: [b]' agent-sandbox --agent claude sh -c "$USER_HOME/bin/claude a; claude b"
    real tool
    wrapper tool 'exec agent-sandbox tool -v "$@"'
    gives 'real depth=1: [-v] [a]' agent-sandbox sh -c 'tool a'
}

@test "the agent can be started again in its jail" {
    on_each again_from_inside bwrap landlock
}

@test "a wrapper's restriction that the jail lacks gets a second jail, or stops the agent" {
    real claude 'touch made 2>/dev/null || echo read-only'
    wrapper claude 'exec agent-sandbox --read-only claude "$@"'
    gives $'real depth=2: [go]\nread-only' agent-sandbox claude go
    for option in --set=NESTED_SANDBOXES=false --backend=firejail --backend=landlock; do
        run -125 jail $option claude go
        says 'its wrapper asks for --read-only'
        never_says 'real depth'
    done
    [[ ! -e made ]]
}

# bats test_tags=matrix
@test "each kind of restriction counts, and one that the jail has already does not" {
    real claude
    user_file secret canary
    for asked in '--hide secret' '--network isolated' '--timeout 1m' '--profile review' '--project-dir sub' --clear-env \
        '--deny-host example.org' '--set READONLY_MOUNTS=/usr' --no-config; do
        wrapper claude "exec agent-sandbox $asked claude"
        run -125 jail --set NESTED_SANDBOXES=false --timeout 1h claude
        says "its wrapper asks for ${asked% *}"
    done
    wrapper claude 'NETWORK_FILTER_MODE=isolated exec agent-sandbox claude'
    run -125 jail --set NESTED_SANDBOXES=false claude
    says 'its wrapper asks for NETWORK_FILTER_MODE'
    wrapper claude 'exec agent-sandbox --hide secret --network proxied --timeout 1h --project-dir . claude'
    gives 'real depth=1: []' agent-sandbox --timeout 1m --network isolated --hide "$PROJECT/secret" claude
}

# bats test_tags=matrix
@test "a jail whose network has fallen back to open lacks a wrapper's filtered network" {
    real claude
    wrapper claude 'exec agent-sandbox --network filtered claude'
    run -125 as_user unshare --user --map-current-user --keep-caps sh -c 'echo 0 >/proc/sys/user/max_net_namespaces &&
        exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' - \
        agent-sandbox --set NETWORK_FILTER_FALLBACK=open --set NESTED_SANDBOXES=false claude
    says 'it is open' 'its wrapper asks for --network'
}

@test "a wrapper's --profile does not count as held if an option has loosened it" {
    real claude
    wrapper claude 'exec agent-sandbox --profile offline claude'
    run -0 jail --set NESTED_SANDBOXES=false --profile offline claude
    run -125 jail --set NESTED_SANDBOXES=false --profile offline --network open claude
    says 'its wrapper asks for --profile'
}

@test "a wrapper's --data is obeyed" {
    real claude 'touch made 2>/dev/null || echo read-only'
    as_user mkdir $SCRATCH/phi
    admin_config "[data $SCRATCH/phi]" 'PROJECT_ACCESS = read'
    wrapper claude "exec agent-sandbox --data $SCRATCH/phi claude"
    run -125 jail --set NESTED_SANDBOXES=false claude
    says 'its wrapper asks for --data'
    gives $'real depth=1: []\nread-only' claude
    gives $'real depth=2: []\nread-only' agent-sandbox claude
}

# bats test_tags=matrix
@test "two wrappers with different restrictions end after both hold" {
    real claude 'cat secret; touch made 2>/dev/null || echo read-only'
    user_file secret canary
    wrapper claude 'exec agent-sandbox --read-only claude "$@"'
    user_script $SCRATCH/second/bin/claude 'exec agent-sandbox --hide secret --set NESTED_SANDBOXES=true claude "$@"'
    PATH=$USER_HOME/bin:$SCRATCH/second/bin:$PATH gives $'real depth=2: [go]\nread-only' claude go
}

ends_with_an_error() {
    local name
    for name in claude tool; do
        for line in "${WRAPPER/claude/$name}" 'agent-sandbox "$0" "$@"'; do
            wrapper $name "$line"
            run -127 as_user timeout 60 $name go
            says "$USER_HOME/bin/$name only starts itself again"
        done
    done
}

@test "a wrapper with no real program behind it ends with an error" {
    on_each ends_with_an_error bwrap landlock
    wrapper claude 'claude "$@" more; exit'
    run -126 jail claude
    says 'programs have started each other in a row'
}

# bats test_tags=matrix
@test "a wrapper that clears the environment ends with an error before namespaces run out" {
    real claude
    wrapper claude 'exec env -i PATH="$PATH" HOME="$HOME" agent-sandbox -q claude'
    run -125 as_user timeout 100 claude
    says 'a jail inside 8 others'
}

@test "variables that have leaked out of a jail do not keep a command from being jailed" {
    user_file $USER_HOME/.ssh/id_rsa canary
    real claude "cat $USER_HOME/.ssh/id_rsa 2>/dev/null || echo hidden" '[[ $1 != hold ]] || { env -0 >leaked; mv leaked ready; sleep 100; }'
    wrapper claude "$WRAPPER"
    as_user ln -s $LIBEXEC/always-jailed $SCRATCH/claude
    background as-user agent-sandbox --backend landlock claude hold
    wait_for test -e ready
    mapfile -t leaked < <(grep -z '^SANDBOX_' ready | tr '\0' '\n')
    [[ ${leaked[*]} == *SANDBOX_STARTED=* && ${leaked[*]} == *SANDBOX_RUN_DIR=* ]]
    gives $'real depth=1: [go]\ncanary' env "${leaked[@]}" $SCRATCH/real/bin/claude go
    for command in claude $SCRATCH/claude; do
        gives $'real depth=1: [go]\nhidden' env "${leaked[@]}" $command go
    done
}

@test "a jail inside a jail is still built for other commands, and for an agent in another directory" {
    real claude 'touch ../made'
    real tool '[[ $1 != outer ]] || agent-sandbox tool inner outer'
    as_user mkdir sub
    gives 'real depth=2: [go]' agent-sandbox --agent claude sh -c 'cd sub; agent-sandbox claude go'
    [[ ! -e made ]]
    gives $'real depth=1: [outer]\nreal depth=2: [inner] [outer]' agent-sandbox --set NESTED_SANDBOXES=true tool outer
    gives 'real depth=2: []' agent-sandbox sh -c 'agent-sandbox --backend landlock tool'
    fails_inside 'does not allow nested sandboxes' agent-sandbox true
}
