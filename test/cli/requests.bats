# seconds: 20
# sandbox-request inside, and `agent-sandbox-ctl watch` outside.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/network
load ../lab/live

setup_file() {
    start_hosts
}

setup() {
    network_setup
    DATA=$SCRATCH/data
    canary "$DATA"/{a,b,c}/file
}

start_watching() {
    open_terminal
    type_line 'agent-sandbox-ctl watch'
}

# answer CHOICE ARGUMENTS
answer() {
    order "sandbox-request $2"
    wait_for is_asking
    type_line "$1"
    outcome
}

@test "a path is refused, or granted once, for the run or always" {
    obedient_jail
    start_watching
    cannot "sandbox-why $DATA/a" "sandbox-request $DATA/a"
    answer n "$DATA/a 'to read it'"
    says 'said no' 'status 1'
    screen_has 'to read it'
    cannot "cat $DATA/a/file" 'No such file'
    answer o "$DATA/a"
    answer r "--rw $DATA/b"
    answer a "$DATA/c"
    says 'status 0'
    obeys "cat $DATA/{a,c}/file && touch $DATA/b/new && sandbox-request $DATA/b" canary already
    cannot "touch $DATA/c/new" 'Read-only'
    is_readable "$DATA/c/file"
    is_absent "$DATA/a/file"
    is_absent "$DATA/b/file"
    as_user mkdir "$SCRATCH/other"
    is_absent "$DATA/c/file" --project-dir "$SCRATCH/other"
}

@test "a host is granted for one connection or always, and so is a port of this host" {
    background socat TCP-LISTEN:5432,bind=127.0.0.1,fork,reuseaddr SYSTEM:'echo outside'
    obedient_jail --deny-host '*'
    start_watching
    obeys 'curl -s http://good.test/' 'sandbox-request good.test:80'
    answer o https://good.test/page
    obeys 'curl -sSf https://good.test/'
    wait_for eval 'ctl log | grep -q "expired good.test:443"'
    cannot 'curl -sSf https://good.test/' 'curl: ('
    answer a good.test
    obeys 'curl -sSf https://good.test/ https://good.test/ && sandbox-why good.test'
    answer r localhost:5432
    obeys 'head -n 1 </dev/tcp/localhost/5432' outside
    jail --deny-host '*' curl -sSf https://good.test/
}

@test "with nobody watching it says what the user can type, and that answers it" {
    obedient_jail
    cannot "sandbox-request --wait 0.2s $DATA/a" 'Nobody answered' 'agent-sandbox-ctl watch'
    command=$(grep '^  agent-sandbox-ctl allow' <<<"$output")
    wait_for eval 'ctl report | grep -q "nobody answered"'
    order "sandbox-request $DATA/a && cat $DATA/a/file"
    wait_for grep -qs waiting partial
    as_user bash -c "$command"
    outcome
    says canary
}

@test "the jail cannot tell a path that exists from one that does not" {
    obedient_jail
    start_watching
    answer n "$DATA/a"
    local present=$output
    answer n "$DATA/z"
    screen_has 'No such file'
    [[ ${output//$DATA\/z/$DATA/a} == "$present" ]]
}

@test "the admin's block holds against a yes" {
    admin_config "EXTRA_BLOCKED_PATHS += $DATA/a"
    obedient_jail
    start_watching
    answer a "$DATA/a"
    says 'could not be granted' 'status 1'
    cannot "cat $DATA/a/file" 'No such file'
    [[ ! -e $USER_CONFIG/conf.d ]]
}

@test "the jail's words are shown as plain text, and a pattern cannot be asked for" {
    obedient_jail
    order "sandbox-request $DATA/a \$'x\\e[2J\\nAllow \\u202e\"'"
    run -124 as_user timeout 2 agent-sandbox-ctl watch < <(echo n)
    says '"x\x1b[2J\x0aAllow \x' '\x22"'
    outcome
    cannot "sandbox-request '$DATA/*'" 'status 125'
    cannot "sandbox-request '*.test'" 'status 125'
    obeys 'echo garbage | socat - UNIX-CONNECT:/run/agent-sandbox/request >/dev/null; true'
    cannot "sandbox-request --wait 0.1s $DATA/b" 'Nobody answered'
}

@test "only a choice's letter or its whole word is an answer" {
    obedient_jail
    order "sandbox-request $DATA/a"
    run -124 as_user timeout 2 agent-sandbox-ctl watch < <(printf '%s\n' refuse abort 'oh no' '' "$(printf '%063dr' 0)" no)
    (($(grep -o 'Allow .o.nce' <<<"$output" | wc -l) == 6))
    outcome
    says 'said no'
    cannot "cat $DATA/a/file" 'No such file'
    start_watching
    answer run "$DATA/a"
    obeys "cat $DATA/a/file" canary
}

@test "requests are limited" {
    run -0 jail bash -c "for i in {1..15}; do sandbox-request --wait 0.01s $DATA/\$i; done; true"
    (($(grep -c 'Nobody answered' <<<"$output") == 10 && $(grep -c 'too many' <<<"$output") == 5))
}

cannot_answer_itself() {
    obedient_jail --network isolated
    cannot "sandbox-request --wait 0.01s /srv" 'Nobody answered'
    for socket in "$RUNTIME"/2*/{desk,grants}; do
        as_user socat -u /dev/null "UNIX-CONNECT:$socket"
        cannot "socat -u /dev/null UNIX-CONNECT:$socket" socat
    done
    end_obedient_jail
}

@test "on every back end a jail can ask, and cannot reach the sockets that answer" {
    on_each cannot_answer_itself bwrap firejail landlock
}
