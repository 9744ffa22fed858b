# bats file_tags=slow
# What a run leaves on the host: its log, and nothing else.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

@test "a daemon started inside has ended when the launcher returns" {
    jail bash -c 'setsid nohup sleep 300 &>/dev/null & (trap "" TERM; sleep 300) &>/dev/null &'
    nothing_runs || fail "$(user_processes)"
}

@test "orphans inside are reaped" {
    jail timeout 30 bash -c 'pid=$(sh -c "true & echo \$!"); while [[ -e /proc/$pid ]]; do sleep 0.05; done'
}

@test "nothing outlives a killed launcher" {
    hold_jail true
    kill -KILL "$HELD_PID"
    wait_for nothing_runs || fail "$(user_processes)"
}

@test "nor one that is killed at any point of its start" {
    as_user python3 - <<'PYTHON'
import subprocess, time
start = time.monotonic()
subprocess.check_call(["agent-sandbox", "-q", "true"])
span = time.monotonic() - start
for step in range(100):
    launcher = subprocess.Popen(["agent-sandbox", "-q", "sleep", "300"], stdout=subprocess.DEVNULL)
    time.sleep(span * step / 100)
    launcher.kill()
    launcher.wait()
PYTHON
    wait_for nothing_runs || fail "$(user_processes)"
    jail true
}

@test "nor one that is killed while it probes the host" {
    require strace
    # bwrap's child waits for a write of its parent's, which is held back here until the launcher is dead.
    stand_in_for /usr/bin/bwrap "exec strace -D -qq -o $SCRATCH/trace -e inject=write:delay_enter=500000:when=1 /usr/bin/bwrap.real \"\$@\""
    background as-user agent-sandbox -q true
    wait_for bwrap_has_forked
    kill -KILL $!
    WAIT_SECONDS=10 wait_for nothing_runs || fail "$(user_processes)"
    [[ -z $(ls -A $RUNTIME) ]]
}

bwrap_has_forked() {
    (($(pgrep -c -u tester -x bwrap.real) == 2))
}

@test "git status is clean inside, during the run and after it" {
    as_user git init -q
    hold_jail 'echo "status [$(git status --porcelain --ignored)]"' --hide .env --hide .vscode/tasks.json --agent gemini
    [[ $(ls -A) == .git ]]
    release_jail
    says 'status []'
    [[ $(ls -A) == .git ]]
}

@test "a killed run invents no .git, and the next one sweeps up after it" {
    jail true
    hold_jail true
    release_jail
    before=$(find $RUNTIME | wc -l)
    hold_jail true
    kill -KILL "$HELD_PID"
    wait_for nothing_runs
    [[ -z $(ls -A) ]]
    jail true
    [[ $(find $RUNTIME | wc -l) == "$before" ]] || fail "$(find $RUNTIME)"
}

@test "the sweep leaves a running jail alone" {
    hold_jail 'mail; echo "status $?"'
    jail true
    release_jail
    says 'status 77'
}

@test "launches do not jam git config on the host, nor it them" {
    as_user git init -q
    background as-user bash -ec 'for i in {1..3000}; do [[ ! -e .git/stop ]] || exit 0; git config test.count $i; done'
    loop=$!
    for _ in {1..20}; do jail true; done
    touch .git/stop
    wait $loop
    [[ ! -e .git/config.lock ]]
}

@test "each run has a JSON Lines log with its command and status" {
    run -7 --separate-stderr jail sh -c 'echo $SANDBOX_RUN_ID; exit 7' $'odd "\e\n\xff'
    log=$STATE/runs/$output/log.jsonl
    python3 -c 'import json, sys; [json.loads(line) for line in open(sys.argv[1], encoding="utf-8")]' "$log"
    jq -es --arg project $PROJECT 'any(.. | strings; . == $project) and any(.. | numbers; . == 7)' "$log"
    grep -q 'exit 7' "$log"
    run ! grep $'\e' "$log"
}

@test "state and run directories are closed to other users" {
    as_user bash -c 'umask 0; agent-sandbox -q true'
    [[ $(stat -c %a $STATE $RUNTIME | xargs) == '700 700' ]]
}

@test "XDG_STATE_HOME moves the state" {
    id=$(XDG_STATE_HOME=$SCRATCH/state jail printenv SANDBOX_RUN_ID)
    [[ -s $SCRATCH/state/agent-sandbox/runs/$id/log.jsonl && ! -e $STATE ]]
}

@test "a run directory that another user made first is not used" {
    as_other mkdir -m 777 $RUNTIME
    jail true
    [[ -z $(ls -A $RUNTIME) ]]
    rmdir $RUNTIME
    as_user mkdir $SCRATCH/target
    as_other ln -s $SCRATCH/target $RUNTIME
    jail true
    [[ -z $(ls -A $SCRATCH/target) ]]
}
