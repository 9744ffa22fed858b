# Checks that bubblewrap 0.4 has failed, for the host's kernel and for Linux 5.10: `load ../lab/old-system` after checks.

hides_and_grants_special_files() {
    as_user mkdir services
    serve_socket "$PROJECT/services/hidden"
    serve_socket "$PROJECT/granted"
    serve_socket "$SCRATCH/alone"
    as_user mkfifo pipe .env
    [[ $(as_user unix-socket call services/hidden) == served ]]
    inside 'unix-socket call services/hidden; unix-socket call granted; unix-socket call "$1"; test -p pipe || echo no pipe
        rm granted; mv services moved' "$SCRATCH/alone" --hide services/hidden --hide pipe --ro granted --ro "$SCRATCH/alone"
    [[ ${lines[0]} == 'unix-socket: connect'* && ${lines[*]:1:3} == 'served served no pipe' ]]
    [[ -S granted && -S services/hidden ]]
    inside 'unix-socket call granted' '' --read-only --rw granted --blacklist
    [[ $output == served ]]
}

# on_roots_terminal COMMAND: `script` gives root a terminal, as a login does, and `runuser` leaves it root's, as `su` does.
on_roots_terminal() {
    script -qec "runuser -u tester -- env PATH=$PATH GPG_TTY=\$(tty) SSH_TTY=\$(tty) $1" /dev/null </dev/null 3>&- 4>&-
}

# The control shows what bubblewrap 0.4 would do with our options if the terminal were its own output.
works_after_su() {
    run -1 on_roots_terminal 'bwrap --ro-bind / / --dev /dev --dev-bind $(tty) /dev/console true'
    says '/dev/console: Permission denied'
    run -0 on_roots_terminal 'agent-sandbox -q sh -c "tty; echo hello >/dev/tty"'
    says /dev/console hello
}
