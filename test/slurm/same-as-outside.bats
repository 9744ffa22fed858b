# Ordinary command lines give the same output, status and files inside a jail as outside.
# bats file_tags=slow
# seconds: 30

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=400

# compare NAME AT_ONCE
compare() {
    local lines=$LAB/slurm/$1.txt
    as_user slurm-lines "$lines" "$2" >"$BATS_TEST_TMPDIR/outside"
    jail slurm-lines "$lines" "$2" >"$BATS_TEST_TMPDIR/inside"
    diff -U 2 -F '^\$ ' "$BATS_TEST_TMPDIR"/{outside,inside}
    [[ $(grep -c 'status [0-9]*$' "$BATS_TEST_TMPDIR/inside") == $(grep -c '^[^#]' "$lines") ]]
}

accounted() {
    [[ $(sacct -n -j "$1" -o jobid,state) == *$2* ]]
}

@test "there are at least 150 lines" {
    (($(cat "$LAB"/slurm/*.txt | grep -c '^[^#]') >= 150))
}

# First, while accounting holds no other jobs.
# bats test_tags=brief
@test "queries" {
    submit --wrap 'exit 0' && finish && export DONE=$job
    submit -w n1 --wrap 'srun sleep 300' && export RUNNING=$job
    submit -H -J held --comment 'a long comment' --wrap true && export HELD=$job
    submit -H -a 1-3 -p short --wrap true && export ARRAY=$job
    submit -H -n1 : -n2 --wrap true && export HET=$job
    submit -w n1 --exclusive -J waiting --wrap true && export WAITING=$job
    wait_for accounted "$RUNNING" "$RUNNING.0"
    wait_for accounted "$WAITING" PENDING
    wait_for accounted "$DONE.batch" COMPLETED
    wait_for eval "squeue -h -j $WAITING -o %r | grep -q Resources"
    compare queries 4
}

# bats test_tags=brief
@test "options, directives and variables" {
    compare options 4
}

@test "jobs and steps" {
    compare jobs 6
}

@test "a job has its node's full name" {
    cp /etc/hosts "$BATS_TEST_TMPDIR/hosts"
    defer cp "$BATS_TEST_TMPDIR/hosts" /etc/hosts
    root_file /etc/hosts "$(sed -E 's/\b(n[12])$/\1.site.test \1/' /etc/hosts)"
    names='hostname -f; python3 -c "import socket; print(socket.getfqdn())"'
    for nodes in 1 2; do
        outside=$(as_user srun -N $nodes sh -c "$names" | sort)
        [[ $outside == n1.site.test* ]]
        run -0 jail srun -N $nodes sh -c "$names"
        [[ $(sort <<<"$output") == "$outside" ]]
    done
}
