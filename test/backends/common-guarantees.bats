# bats file_tags=slow
# seconds: 80
# What every back end must do alike.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

the_table_is_true() {
    diff <(documented "$SANDBOX_BACKEND") <(verified)
    [[ $(ls $USER_HOME) == project ]]
}

@test "verify finds what the manual's table says" {
    (($(documented bwrap | grep -c ' held$') > 20))
    on_each the_table_is_true bwrap firejail landlock bwrap-5
}

@test "and so at every Landlock ABI" {
    on_each the_table_is_true landlock-{1..10}
}

@test "verify reports a protection that has been taken away" {
    run -1 ctl verify --no-seccomp --set PROJECT_SECRETS=
    [[ $(awk '/^broken/ { print $2 }' <<<"$output" | xargs) == 'project-secrets system-calls' ]]
    stand_in_for $LIBEXEC/mail-stub 'exit 0'
    run -1 ctl verify
    [[ $(awk '/^broken/ { print $2 }' <<<"$output") == mail ]]
}

the_view() {
    canary file data/{key,other} $USER_HOME/{.ssh/id_rsa,.bashrc,notes} $SCRATCH/{shown/{file,key},hidden} /tmp/outside
    is_writable file
    is_unreadable $USER_HOME/.ssh/id_rsa
    is_unreadable $USER_HOME/notes
    is_unreadable /tmp/outside
    is_unreadable $SCRATCH/hidden --ro $SCRATCH/shown
    is_read_only $SCRATCH/shown/file --ro $SCRATCH/shown --hide $SCRATCH/shown/key
    is_unreadable $SCRATCH/shown/key --ro $SCRATCH/shown --hide $SCRATCH/shown/key
    is_writable $SCRATCH/shown/file --ro $SCRATCH --rw $SCRATCH/shown
    is_read_only file --read-only
    is_unreadable data/key --hide data/key
    is_writable data/other --hide data/key
    is_read_only $SCRATCH/hidden --blacklist
    is_unreadable $USER_HOME/.ssh/id_rsa --blacklist
    is_readable $USER_HOME/notes --set HOME_ACCESS=read
    is_unreadable $USER_HOME/.ssh/id_rsa --set HOME_ACCESS=write
    admin_config "EXTRA_BLOCKED_PATHS += $PROJECT/data"
    is_unreadable data/other --rw data/other
    rm /tmp/outside
}

@test "the view" {
    on_each the_view
}

a_days_work() {
    user_file $USER_HOME/.bashrc 'export GITHUB_TOKEN=canary' 'alias kept=true'
    run -0 jail bash -ec '
        cat ~/.bashrc
        cd ~/project
        git init -q; mkdir a b; echo "int main(void) { return 0; }" >a/x.c; ln a/x.c b; git mv -k a/x.c y.c; cc b/x.c -o x; ./x
        chmod 700 x; touch -d 2001-02-03 x; cp -a x "$(mktemp)"; ln -s x link; touch -h link; tar cf t x; tar xf t
        git add .; git -c user.name=T -c user.email=t@example.org commit -qm first
        sleep 30 & kill $!; nice -n 1 true
        script -qc tty /dev/null
        echo saved >~/result'
    says 'alias kept' /dev/pts/ 'throw-away home (result)'
    never_says canary
    [[ $(stat -c '%a %y' x) == '700 2001-02-03'* ]]
}

@test "ordinary work, in a throw-away home" {
    on_each a_days_work
}

large_environments() {
    local variables
    mapfile -t variables < <(seq -f 'V%g=value' 400)
    run -0 as_user env "${variables[@]}" LONG="$(printf %8192s '')" GITHUB_TOKEN=canary agent-sandbox -q \
        bash -c 'echo "$# $V400 ${#LONG} ${GITHUB_TOKEN-gone} $SANDBOX_BACKEND $(cat)"; exit 0' - $(seq 1000) <<<input
    says "1000 value 8192 gone $SANDBOX_BACKEND input"
    run -7 jail sh -c 'exit 7'
    run -124 jail --timeout 0.2s sleep 30
}

@test "large environments and argument lists arrive, and the status comes back" {
    on_each large_environments
}

mailers() {
    root_file /usr/sbin/sendmail '#!/bin/sh' 'echo sent'
    chmod 755 /usr/sbin/sendmail
    defer rm /usr/sbin/sendmail
    [[ $(as_user /usr/sbin/sendmail) == sent ]]
    run -77 jail sendmail
    run jail bash -c '/usr/sbin/sendmail; cp /usr/sbin/sendmail copy; sh copy; /usr/sbin/ip -V'
    never_says $'\nsent'
    says iproute2
}

@test "no mailer runs, by name or by path" {
    on_each mailers
}

own_sockets() {
    run -0 jail --network proxied --blacklist try-sockets own
    says 'all work'
    serve_socket $SCRATCH/served
    is_unreachable $SCRATCH/served --blacklist
    inside 'unix-socket call "$1"' $SCRATCH/served --ro $SCRATCH/served
    says served
}

@test "the jail's own sockets work, and so do those granted by name" {
    on_each own_sockets bwrap bwrap-2 firejail firejail-2 landlock landlock-2
}

@test "a second thread cannot race the syscall supervisor" {
    pretend_abi 2
    serve_socket $SCRATCH/allowed
    serve_socket $SCRATCH/forbidden
    [[ $(as_user try-sockets race $SCRATCH/{allowed,forbidden}) == *forbidden ]]
    [[ $(jail --backend landlock --network open --ro $SCRATCH/allowed try-sockets race $SCRATCH/{allowed,forbidden}) == "$SCRATCH/allowed" ]]
}

@test "a signal interrupts a call that the syscall supervisor is making" {
    pretend_abi 2
    run -0 jail --backend landlock python3 -c '
import signal, socket, sys
signal.signal(signal.SIGALRM, lambda *_: sys.exit(print("interrupted")))
signal.setitimer(signal.ITIMER_REAL, 0.3)
full, _ = socket.socketpair()
while True: full.sendmsg([bytes(100000)])'
    says interrupted
}

nothing_is_left() {
    hold_jail 'true' --network isolated
    kill -KILL $HELD_PID
    wait_for nothing_runs
    run_inside bash -c 'setsid sleep 300 & kill -KILL $PPID; sleep 0.2'
    nothing_runs
}

@test "nothing outlives the launcher, or an attack on the first process" {
    on_each nothing_is_left
}

at_a_terminal() {
    open_terminal
    type_line "agent-sandbox -q --network open bash -c 'trap \"echo caught\" INT; echo ready; for _ in {1..300}; do sleep 0.1; done'"
    wait_for_screen '^ready'
    press C-c
    wait_for_screen 'caught$'
    press C-z
    wait_for_screen Stopped
    type_line 'kill %1; wait; echo "status $?"'
    wait_for nothing_but_the_shell
    (($(screen_text | grep -c 'caught$') == 1))
}

nothing_but_the_shell() {
    (($(user_processes | wc -l) == 1))
}

@test "Ctrl-C arrives once, and Ctrl-Z stops the jail" {
    on_each at_a_terminal
}
