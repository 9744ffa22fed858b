# The programs in libexec, each by itself.

load ../lab/helpers
load ../lab/checks

@test "every helper has --help" {
    for name in probe env-scrub path-farm mail-stub enter; do
        [[ -x $LIBEXEC/$name ]]
    done
    for helper in "$LIBEXEC"/*; do
        run -0 as_user "$helper" --help
        says "${helper##*/}"
    done
}

@test "a launch really uses the helpers" {
    require strace
    run -77 as_user strace -f -qq -y -e trace=execve,execveat -o $SCRATCH/trace agent-sandbox -q mail
    for name in probe env-scrub path-farm enter; do
        grep -q "exec.*/${name}[\">]" $SCRATCH/trace || fail "$name was not run"
    done
}

@test "env-scrub removes by name and pattern, sets, and becomes the program" {
    run -0 as_user env -i A=1 B=2 My_Key=3 C=4 $LIBEXEC/env-scrub --unset A --block '*key/i' --set C=5 -- /usr/bin/env
    [[ $output == $'B=2\nC=5' ]]
    run -125 as_user $LIBEXEC/env-scrub --unset
    run -125 as_user $LIBEXEC/env-scrub -- /no/such/program
}

@test "path-farm makes a directory of links, and can be run again" {
    for _ in 1 2; do
        as_user $LIBEXEC/path-farm $SCRATCH/farm one=/usr/bin/true two=/usr/bin/false
        [[ $(readlink $SCRATCH/farm/* | xargs) == '/usr/bin/true /usr/bin/false' ]]
    done
    run -125 as_user $LIBEXEC/path-farm $SCRATCH/other ../outside=/usr/bin/true
    [[ ! -L $SCRATCH/outside ]]
}

@test "probe tells a working bwrap from a program that only succeeds" {
    as_user $LIBEXEC/probe bwrap "$(command -v bwrap)" | grep -P '^bwrap\tyes\tbubblewrap'
    as_user $LIBEXEC/probe bwrap /usr/bin/true | grep -P '^bwrap\tno\t.+\t.+'
}

@test "enter runs nothing outside a jail" {
    run -125 as_user $LIBEXEC/enter touch ran
    [[ ! -e ran ]]
}
