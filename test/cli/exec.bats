# bats file_tags=slow
# seconds: 30
# agent-sandbox-ctl exec: a second command in a running jail.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/backends

join() {
    ctl exec "$@" </dev/null
}

runs_inside() {
    pgrep -u tester -fx "$1" >/dev/null
}

is_over() {
    ! runs_inside "$1"
}

has_same_confinement() {
    user_file $USER_HOME/private canary
    user_script state 'grep -E "^(Cap|NoNewPrivs|Seccomp)" /proc/self/status' 'readlink /proc/self/ns/*' \
        'cat /proc/self/{cgroup,limits}' 'env -u SHLVL -u _' pwd
    FIRST=1 hold_jail './state' --pids 200
    SECOND=2 run -0 join bash -c ./state
    second=$output
    says FIRST=1
    never_says SECOND
    run -0 as_user cat $USER_HOME/private
    run -1 join cat $USER_HOME/private
    never_says canary
    run -1 join unshare --user true
    says 'not permitted'
    run -0 join chmod 700 state
    run -1 join chmod 600 $USER_HOME/private
    release_jail
    diff <(grep -v '^agent-sandbox:' <<<"$output") - <<<"$second"
}

@test "a second command has the jail's confinement, limits and variables, and none of the caller's" {
    on_each has_same_confinement
}

shares_processes() {
    hold_jail true
    background as-user sleep 4322
    outside=$!
    run -0 join sh -c 'sleep 4321 >/dev/null 2>&1 & echo $!'
    run -0 join sh -c "readlink /proc/$output/cwd && kill $output"
    wait_for is_over 'sleep 4321'
    run -0 as_user kill -0 $outside
    run -1 join sh -c "kill -0 $outside"
    run -0 join sh -c 'kill -USR1 "$(pgrep -f "^bash -c touch")"; sleep 300' &>/dev/null || true
    release_jail
    ((status == 138))
}

@test "it can signal the jail's processes, and no others" {
    on_each shares_processes
}

@test "statuses, pipes and redirections work as outside" {
    hold_jail true
    run -7 join sh -c 'exit 7'
    run -143 join sh -c 'kill $$'
    run -127 join no-such-program
    says 'command not found in the jail'
    run -0 join -- printf '[%s]' '' --run 'a b' --help
    [[ $output == '[][--run][a b][--help]' ]]
    head -c 5M /dev/urandom >$BATS_TEST_TMPDIR/data
    [[ $(ctl exec cat <$BATS_TEST_TMPDIR/data | cksum) == "$(cksum <$BATS_TEST_TMPDIR/data)" ]]
    run -0 --separate-stderr join sh -c 'echo out; echo error >/dev/stderr'
    [[ $output == out && $stderr == error ]]
    [[ $(join sh -c 'for i in $(seq 50); do echo $i; echo $i >&2; done' 2>&1 | uniq | wc -l) == 50 ]]
    [[ $(join yes | head -n 1) == y ]]
    [[ $(echo 'echo $0' | ctl exec) == *sh ]]
    run -125 as_user sh -c 'agent-sandbox-ctl exec echo lost >/dev/full'
    says 'output was lost'
}

@test "the jail gets none of the caller's descriptors, and none is written after the command has ended" {
    hold_jail true
    user_file $SCRATCH/input original
    run -0 as_user sh -c "echo changed >/proc/self/fd/0" <$SCRATCH/input
    user_file $SCRATCH/input original
    run -0 ctl exec sh -c 'echo changed >/proc/self/fd/0; readlink /proc/$$/fd/*; true' <$SCRATCH/input 7<$SCRATCH
    never_says $SCRATCH
    [[ $(<$SCRATCH/input) == original ]]
    join sh -c '(trap "" PIPE; until [ -e go ]; do sleep 0.05; done; echo late; touch tried) & echo early' >$SCRATCH/output
    as_user touch go
    wait_for test -e tried
    [[ $(<$SCRATCH/output) == early ]]
}

channel_is_closed() {
    hold_jail true --blacklist
    socket=$(echo $RUNTIME/*/exec-v1)
    connect=(python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$socket")
    run -0 as_user "${connect[@]}"
    run -1 join "${connect[@]}"
    says Error
    run -0 join sh -c 'ls /proc/$$/fd'
    run -2 join sh -c 'ls /proc/$(pgrep -x enter-spawner)/fd'
    says 'Permission denied'
    release_jail
}

@test "the jail cannot reach the socket, or the process that starts commands" {
    on_each channel_is_closed
}

@test "signals reach the command, and it ends when the client is killed" {
    hold_jail true
    background as-user agent-sandbox-ctl exec sh -c 'trap "exit 9" TERM; sleep 4321' </dev/null
    wait_for runs_inside 'sleep 4321'
    kill $!
    wait $! || (($? == 9))
    wait_for is_over 'sleep 4321'
    background as-user agent-sandbox-ctl exec sh -c 'trap "" HUP; sleep 4321' </dev/null
    wait_for runs_inside 'sleep 4321'
    kill -KILL $!
    wait_for is_over 'sleep 4321'
    release_jail
    ((status == 0))
}

ends_with_the_jail() {
    hold_jail true
    background as-user agent-sandbox-ctl exec sleep 4321 </dev/null 2>$BATS_TEST_TMPDIR/said
    client=$!
    wait_for runs_inside 'sleep 4321'
    release_jail
    [[ $status == 0 && $output != *sleep* ]]
    wait $client || status=$?
    ((status == 137))
    grep 'has ended, and this command with it' $BATS_TEST_TMPDIR/said
    nothing_runs
}

@test "it ends with the jail" {
    on_each ends_with_the_jail bwrap firejail landlock
}

@test "it is logged without secrets, and so are its programs" {
    hold_jail true --set AUDIT_EXEC=true
    MY_TOKEN=canary-123456789 run -3 join sh -c '/usr/bin/id; exit 3' canary-123456789
    release_jail
    run -0 ctl log
    says 'start sh -c /usr/bin/id; exit 3' 'status 3' 'exec       /usr/bin/id'
    never_says canary unreadable
    run -0 ctl report
    says 'also ran  sh -c'
}

@test "--run chooses among jails, and mistakes are explained" {
    run -1 join true
    says 'no jail in'
    hold_jail true --env WHICH=first
    first=$(ctl runs --json | jq -r '.[0].run')
    background as-user agent-sandbox -q --env WHICH=second sleep 4321
    wait_for runs_inside 'sleep 4321'
    [[ $(join printenv WHICH) == second && $(join --run "$first" printenv WHICH) == first ]]
    run -125 join --read-only true
    says 'exec does not take --read-only'
    run -125 join --run
    says 'needs a value'
    join pkill -KILL -x enter-spawner
    run -125 join true
    says 'enter-spawner was killed'
}

at_a_terminal() {
    hold_jail true
    open_terminal
    type_line 'before=$(stty -g); tty >outer; agent-sandbox-ctl exec env PS1="inside$ " bash --norc; echo "status $?"'
    wait_for_screen '^inside\$'
    type_line 'stty size; [[ $(stat -Lc %d:%t:%T /proc/$$/fd/0) != '"$(stat -c %d:%t:%T "$(<outer)")"' ]] && tty'
    wait_for_screen '^40 120'
    wait_for_screen '^/dev/pts/'
    terminal resize-window -x 100 -y 30
    type_line 'until [[ $(stty size) == "30 100" ]]; do sleep 0.05; done; sleep 4321'
    wait_for runs_inside 'sleep 4321'
    press C-z
    wait_for_screen 'Stopped +sleep'
    type_line 'fg'
    wait_for pgrep -r S -fx 'sleep 4321'
    press C-c
    wait_for is_over 'sleep 4321'
    type_line '(trap "" HUP; until [ -e go ]; do sleep 0.05; done; echo in""truder; read -r l <&2; echo "$l" >got) & disown; exit 5'
    wait_for_screen '^status 5'
    type_line 'touch go; [[ $(stty -g) == "$before" ]] && echo re""stored'
    wait_for_screen '^restored'
    wait_for test -e got
    [[ -z $(<got) && $(screen_text) != *intruder* ]]
    release_jail
}

@test "a shell gets a terminal of its own, with job control and resizing, which the jail loses afterwards" {
    on_each at_a_terminal bwrap firejail landlock
}

@test "in a pipeline Ctrl-Z and Ctrl-C reach the command, and in the background it leaves the terminal alone" {
    hold_jail true
    open_terminal
    type_line 'agent-sandbox-ctl exec sleep 4321 | cat'
    wait_for runs_inside 'sleep 4321'
    press C-z
    wait_for pgrep -r T -fx 'sleep 4321'
    type_line fg
    wait_for pgrep -r S -fx 'sleep 4321'
    press C-c
    wait_for is_over 'sleep 4321'
    type_line 'agent-sandbox-ctl exec sh -c "echo wai\ting; read -r l; echo got \$l" &'
    wait_for_screen 'waiting'
    type_line 'echo mi""ne; fg'
    wait_for_screen '^mine'
    type_line 'word'
    wait_for_screen '^got word'
}

@test "a jail with a low process limit spends none on exec, and says so" {
    hold_jail 'ps -eo comm=' --pids 8
    run -125 join true
    says '--pids 20'
    release_jail
    never_says spawner
    run -0 jail ps -eo comm=
    says spawner
}
