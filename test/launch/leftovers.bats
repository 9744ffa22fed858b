# What the user is told about processes that are still running when the command ends.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

ENDED='so has what still ran in it'

work_is_named() {
    run -3 jail sh -c 'nohup sleep 4321 >/dev/null 2>&1 & exit 3'
    says "$ENDED: \"sleep 4321\"." 'nohup agent-sandbox COMMAND &'
    run -0 jail sh -c 'setsid sleep 4322 & sleep 4323 & exit'
    says '"sleep 4322"' '"sleep 4323"'
    nothing_runs
    run -0 jail sh -c 'ssh-agent -a "${TMPDIR:-/tmp}/agent" >/dev/null'
    never_says "$ENDED"
}

@test "work that is left running is named, with what to do instead" {
    require ssh-agent
    on_each work_is_named bwrap firejail landlock
}

@test "so is a detached tmux, wherever it was started" {
    run -0 jail sh -c 'cd /; tmux new -d "sleep 4321"'
    says "$ENDED" 'tmux'
}

@test "the list is short, and escaped" {
    run -0 jail bash -c 'for _ in {1..9}; do (exec -a "$0" sleep 4321) & done' $'\e[2Jname'"$(printf %0100d 0)"
    says '\x1b[2Jname' 'and 4 more'
    [[ ${#lines[@]} == 1 && ${#output} -lt 600 ]]
}

@test "daemons, helpers that have lost their parent, and interrupted runs are not" {
    require gpg-agent
    run -0 jail sh -c 'gpg-agent --homedir "$(mktemp -d)" --daemon 2>/dev/null && pgrep -c gpg-agent'
    [[ $output == 1 ]]
    run -0 jail python3 -c 'import subprocess as s; print(s.Popen(["sleep", "4321"], stdin=s.PIPE).poll())'
    [[ $output == None ]]
    run -143 jail sh -c 'sleep 4321 & kill $$'
    [[ -z $output ]]
}
