# The run's log, and the verbs that read it.

load ../lab/helpers
load ../lab/checks

# of EVENT FIELD: from the latest run.
of() {
    ctl log --json | jq -r "select(.event == \"$1\") | .$2"
}

busy_run() {
    as_user git init -q
    GITHUB_TOKEN=canary run -3 jail --deny-host '*.test' bash -c 'touch "$1"; mail a@b; curl -s http://bad.test/; echo x >.envrc; exit 3' \
        - $'<b>odd\e[31m'
}

@test "the log has the run from start to end, and no secret" {
    busy_run
    [[ $(of start backend) == bwrap && $(of start 'scrubbed[]') == *GITHUB_TOKEN* && $(of mail program) == mail ]]
    [[ $(of network rule | uniq) == '*.test' && $(of guard action) == set-aside && $(of exit status) == 3 ]]
    (($(of exit peak_memory) > 1000000 && $(of exit cpu_ms) > 0))
    run ! grep canary "$(run_log)"
}

@test "report tells what was refused and changed, and how to allow it" {
    busy_run
    run -0 ctl report
    says 'NETWORK_BLOCKLIST_EXCEPT += bad.test' 'NETWORK_MAIL_BLOCK = off' 'agent-sandbox-ctl accept' 'status 3' '<b>odd\x1b[31m'
    [[ $(ctl report --json | jq -r '.refused[].subject' | xargs) == 'mail bad.test'* ]]
    run -0 ctl report --html
    says '&#60;b&#62;odd' Timeline
    never_says '<b>' $'\e' '<script' 'src=' 'href='
    run -0 ctl log
    never_says $'\e'
}

@test "a log that is cut off or damaged still reads" {
    busy_run
    log=$(run_log)
    { head -n 1 "$log" && echo '{"v":1,"ti' && tail -n +2 "$log" | head -c -20; } >$SCRATCH/log
    cp $SCRATCH/log "$log"
    run -0 ctl report
    says 'has no end' bad.test
    [[ $(of mail program) == mail && $(ctl runs) == *killed* ]]
}

@test "runs, log --follow and stop" {
    as_user mkdir ../elsewhere
    jail --project-dir ../elsewhere true
    hold_jail true
    [[ $(ctl runs --json | jq -r '.[].state') == running && $(ctl runs --all | wc -l) == 2 ]]
    background as-user agent-sandbox-ctl log --follow >$BATS_TEST_TMPDIR/followed
    follower=$!
    ctl stop
    wait $follower
    grep -q 'exit .*status 143' $BATS_TEST_TMPDIR/followed
    wait $HELD_PID || true
    nothing_runs
    run -1 ctl stop
    run -125 ctl log 1999
}

@test "old logs are pruned, and the user's files are kept" {
    jail true
    jail sh -c 'echo work >~/saved'
    find $STATE/runs -name log.jsonl -exec touch -d '40 days ago' {} +
    jail true
    run -0 ctl gc
    says 'removed 2 logs'
    [[ $(cat $STATE/runs/*/home/saved) == work ]]
    touch -d '40 days ago' "$(run_log)" $STATE/pruned
    jail true
    (($(find $STATE/runs -name log.jsonl | wc -l) == 1))
}

@test "a flood is summarised" {
    jail bash -c 'for _ in {1..120}; do mail 2>/dev/null; done; true'
    [[ $(of mail program | wc -l) == 100 && $(of flood left_out) == 20 ]]
}

@test "AUDIT_EXEC logs each program, without its arguments" {
    for backend in bwrap landlock; do
        jail --backend $backend --set AUDIT_EXEC=true bash -c 'id -u; env echo "private-$$"'
        [[ $(of exec program | xargs) == '/usr/bin/bash /usr/bin/id /usr/bin/env /usr/bin/echo' ]]
    done
    admin_config 'AUDIT_EXEC = true'
    rm $RUNTIME/probe-*
    run -125 as_user without broker agent-sandbox true
}

@test "the admin can require a copy in syslog" {
    admin_config 'AUDIT_SYSLOG = true'
    is_rejected -q
    background socat -u UNIX-RECV:/dev/log,mode=666,unlink-early - >$BATS_TEST_TMPDIR/syslog
    defer rm -f /dev/log
    wait_for test -S /dev/log
    run -77 jail --set AUDIT=off --set AUDIT_SYSLOG=false mail
    wait_for grep -q 'user=tester.*"event":"start".*"event":"mail".*"event":"exit"' $BATS_TEST_TMPDIR/syslog
}

@test "a full disk stops the launch only if auditing is required" {
    as_user mkdir -p $STATE/runs
    mount -t tmpfs -o size=4k,uid=$USER_ID tmpfs $STATE/runs
    defer umount $STATE/runs
    run ! as_user cp /usr/bin/bash $STATE/runs
    run -0 jail true
    says 'has no log'
    admin_config 'AUDIT = required'
    is_rejected -q
}
