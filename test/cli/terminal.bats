# The terminal, signals and pipes.

load ../lab/helpers
load ../lab/checks

start_show_signals() {
    open_terminal
    type_line 'agent-sandbox -q show-signals; echo "status $?"'
    wait_for_screen '^ready'
}

# Input is read after the signals that came before it, so by its echo they have all been shown.
settle() {
    type_line "$1"
    wait_for_screen "read $1"
}

shown_times() {
    [[ $(screen_text | grep -c "$1") == "$2" ]]
}

@test "Ctrl-C and Ctrl-\\ reach the program once and do not end the jail" {
    start_show_signals
    press C-c
    wait_for_screen 'got INT'
    press "C-\\"
    wait_for_screen 'got QUIT'
    settle one
    settle two
    shown_times 'got INT' 1
    shown_times 'got QUIT' 1
    type_line quit
    wait_for_screen '^status 0'
}

@test "Ctrl-C ends a program that does not catch it, and the loop around it" {
    open_terminal
    type_line "bash -c 'for i in 1 2; do agent-sandbox -q sh -c \"echo round \$i; exec sleep 300\"; done'"
    wait_for_screen '^round 1'
    press C-c
    type_line 'echo "status $?"'
    wait_for_screen 'status 130'
    run ! screen_has '^round 2'
}

@test "Ctrl-Z stops the program and fg resumes it" {
    open_terminal
    type_line 'agent-sandbox -q show-signals'
    wait_for_screen '^ready'
    press C-z
    wait_for_screen Stopped
    wait_for pgrep -u tester -r T -x show-signals
    type_line 'echo "shell $((6 * 7))"'
    wait_for_screen '^shell 42'
    type_line fg
    wait_for_screen 'got CONT'
    settle resumed
}

@test "a full-screen program that stops itself gives the prompt back, and gets its modes back" {
    user_file editor.py 'import os, signal, termios, tty
modes = termios.tcgetattr(0)
tty.setraw(0)
print("drawn", end="\r\n", flush=True)
os.read(0, 1)
termios.tcsetattr(0, termios.TCSANOW, modes)
os.kill(os.getpid(), signal.SIGTSTP)
tty.setraw(0)
print("redrawn", end="\r\n", flush=True)
print("key", os.read(0, 1), end="\r\n")
termios.tcsetattr(0, termios.TCSANOW, modes)'
    open_terminal
    type_line 'agent-sandbox -q python3 editor.py'
    wait_for_screen '^drawn'
    press C-z
    wait_for_screen Stopped
    type_line fg
    wait_for_screen '^redrawn'
    press x
    wait_for_screen "key b'x'"
}

@test "a shell inside has job control, and hands the terminal back" {
    open_terminal
    type_line 'agent-sandbox -q env PS1="inside$ " bash --norc; echo "status $?"'
    wait_for_screen '^inside\$'
    type_line show-signals
    wait_for_screen '^ready'
    press C-z
    wait_for_screen 'Stopped.*show-signals'
    type_line 'kill -KILL %1; while kill -0 %1; do sleep 0.05; done; echo "jailed $SANDBOX_ACTIVE"'
    wait_for_screen '^jailed 1'
    type_line 'exit 3'
    wait_for_screen '^status 3'
    run ! screen_has 'no job control|cannot set terminal'
    type_line 'echo "jailed [$SANDBOX_ACTIVE]"'
    wait_for_screen '^jailed \[\]'
}

@test "a script goes on reading the terminal after a shell in a jail has ended" {
    user_script script 'agent-sandbox -q bash --norc -ic true || exit' 'echo asking' 'read -r answer' 'echo "answer $answer"'
    open_terminal
    type_line ./script
    wait_for_screen '^asking'
    type_line yes
    wait_for_screen '^answer yes'
}

@test "a resize reaches the program" {
    open_terminal
    type_line "agent-sandbox -q bash -c 'trap \"stty size\" WINCH; echo ready; while sleep 0.1; do :; done'"
    wait_for_screen '^ready'
    terminal resize-window -x 100 -y 30
    wait_for_screen '^30 100'
}

@test "/dev/tty works, and the terminal has a name" {
    open_terminal
    type_line "echo | agent-sandbox -q sh -c 'echo asking; read answer </dev/tty; echo answer \$answer; tty <&2'"
    wait_for_screen '^asking'
    type_line yes
    wait_for_screen '^answer yes'
    wait_for_screen '^/dev/'
}

@test "a pager later in the pipeline can read the terminal" {
    open_terminal
    type_line "agent-sandbox -q sh -c 'echo one; exec sleep 300' | { read -r && echo asking; head -n 1 /dev/tty | rev; }"
    wait_for_screen '^asking'
    type_line forwards
    wait_for_screen '^sdrawrof'
}

@test "tmux and script work inside, and the host's other terminals are out of reach" {
    open_terminal
    [[ $(as_user ls /dev/pts) != ptmx && $(jail ls /dev/pts) == ptmx ]]
    [[ $(jail script -qec tty /dev/null) == /dev/pts/* ]]
    jail sh -c 'tmux new-session -d "tty >from-tmux; tmux wait-for -S done" \; wait-for done'
    [[ $(<from-tmux) == /dev/pts/* ]]
}

@test "pipes stream both ways, unchanged" {
    head -c 5000000 /dev/urandom >"$BATS_TEST_TMPDIR/data"
    # shellcheck disable=SC2002 # the pipe is the point
    cat "$BATS_TEST_TMPDIR/data" | jail cat | cmp - "$BATS_TEST_TMPDIR/data"
    run -0 --separate-stderr as_user bash -c 'agent-sandbox -q yes | head -n 1; echo "${PIPESTATUS[0]}"'
    [[ $output == $'y\n141' ]]
}

@test "a reader sees the end of the output as soon as the command closes it" {
    as_user timeout 30 bash -o pipefail -c \
        'agent-sandbox -q bash -c "exec >&-; until [[ -e seen ]]; do sleep 0.05; done" | { cat; touch seen; }'
}

@test "death by a signal is death by that signal, and exit 143 is not" {
    status_of='import subprocess, sys; print(subprocess.call(["agent-sandbox", "-q", "sh", "-c", sys.argv[1]]))'
    for signal in 2 9 11 15; do
        [[ $(as_user python3 -c "$status_of" "kill -$signal \$\$") == "-$signal" ]]
    done
    [[ $(as_user python3 -c "$status_of" 'exit 143') == 143 ]]
}

@test "signals sent to the launcher reach the command once" {
    mkfifo "$BATS_TEST_TMPDIR/input"
    exec 7<>"$BATS_TEST_TMPDIR/input"
    background as-user agent-sandbox -q sh -c 'exec show-signals <&7' >"$BATS_TEST_TMPDIR/output"
    launcher=$!
    wait_for grep -q ready "$BATS_TEST_TMPDIR/output"
    for signal in INT TERM HUP QUIT USR1 USR2; do
        kill -$signal $launcher
        wait_for grep -q "got $signal" "$BATS_TEST_TMPDIR/output"
    done
    echo quit >&7
    wait $launcher
    [[ $(grep -c got "$BATS_TEST_TMPDIR/output") == 6 ]]
}

@test "the command starts with the caller's ignored and blocked signals" {
    # Signal 33 is the C library's own: make leaves it ignored, and starting a thread resets it.
    show=(sed -nE '/^Sig(Ign|Blk)/ s/(.{7}).(.{8})$/\1\2/p' /proc/self/status)
    [[ $(jail "${show[@]}") == "$(as_user "${show[@]}")" ]]
    [[ $(as_user nohup agent-sandbox -q "${show[@]}") == "$(as_user nohup "${show[@]}")" ]]
}

@test "kill 0 inside does not reach the caller" {
    run -0 as_user setsid -w bash -c 'trap "echo reached" USR1; sh -c "kill -USR1 0"; true'
    says reached
    run -0 as_user setsid -w bash -c 'trap "echo reached" USR1; agent-sandbox -q sh -c "echo sending; kill -USR1 0"; true'
    says sending
    never_says reached
}

@test "closing the terminal ends the jail" {
    open_terminal
    type_line "agent-sandbox -q sh -c 'setsid sleep 300 & echo ready; sleep 300'"
    wait_for_screen '^ready'
    terminal kill-server
    wait_for nothing_runs
}
