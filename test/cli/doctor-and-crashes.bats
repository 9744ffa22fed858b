# bats file_tags=slow
# What doctor and a launch say when something is wrong.

load ../lab/helpers
load ../lab/checks
load ../lab/backends

SEGV='was killed by signal 11 (Segmentation fault)'

launch_finding() {
    ctl doctor --json "$@" | jq -r '.[] | select(.name == "launch") | .detail'
}

# All but the caches in $RUNTIME, which any launch makes.
own_files() {
    find /home /scratch /tmp /var/tmp /dev/shm -user tester ! -path $RUNTIME ! -regex "$RUNTIME/\(seccomp\|probe\|farm\|host-name\|pointers\)-.*" \
        \( -type f -printf '%p %s\n' -o -print \) | sort
}

@test "doctor ends with a launch, on each back end, and keeps its JSON fields" {
    run -0 ctl doctor
    [[ ${lines[-1]} == 'ok      launch '*'built by bwrap' ]]
    jail true
    for backend in firejail landlock; do
        [[ $(launch_finding --backend $backend) == *"built by $backend" ]]
    done
    ctl doctor --json | jq -e '.[0].name == "bwrap" and all(keys - ["warnings"] == ["detail", "mend", "name", "works"])'
    [[ $(launch_finding --dry-run) == *'built by bwrap' ]]
}

@test "doctor works from any directory, and leaves nothing" {
    as_user git init -q
    as_user mkdir $USER_HOME/.ssh
    user_config "[project $PROJECT]" 'TIME_LIMIT = 1m'
    for _ in 'before the first launch' 'after it'; do
        before=$(own_files)
        for dir in $USER_HOME $USER_HOME/.ssh $PROJECT / /usr /tmp; do
            (cd $dir && ctl doctor)
        done
        as_user sh -c 'mkdir gone; cd gone; rmdir ../gone; agent-sandbox-ctl doctor'
        ctl doctor --draft
        diff <(echo "$before") <(own_files)
        jail true
    done
    ctl doctor --set CACHE_DIR=$SCRATCH
    [[ -z $(ls -A $SCRATCH) ]]
}

@test "an interrupted doctor leaves no temporary project" {
    stand_in_for $PREFIX/bin/agent-sandbox "touch $SCRATCH/started" 'exec sleep 300'
    background as-user agent-sandbox-ctl doctor
    wait_for test -e $SCRATCH/started
    [[ -n $(find /tmp /home -name 'agent-sandbox-doctor.*') ]]
    kill -TERM $!
    wait_for nothing_runs
    [[ -z $(find /tmp /home -name 'agent-sandbox-doctor.*') ]]
}

@test "doctor finds a place that ALLOWED_PROJECT_PARENTS allows" {
    cd $USER_HOME
    for parents in /home /scratch '/scr*/tester'; do
        admin_config "ALLOWED_PROJECT_PARENTS = $parents"
        ctl doctor
    done
    [[ -z $(ls -A $SCRATCH) ]]
    admin_config 'ALLOWED_PROJECT_PARENTS = /srv'
    run -1 ctl doctor
    says ALLOWED_PROJECT_PARENTS --project-dir
}

@test "doctor fails with the cause when the policy stops a launch, also in a [project] section" {
    admin_config 'FILTER_PASSWD = true' 'SANDBOX_BACKEND = landlock'
    run -1 ctl doctor
    says 'failed  launch' 'FILTER_PASSWD' 'cannot be enforced by landlock'
    rm -r $ADMIN_CONFIG
    user_config "[project $PROJECT]" 'SANDBOX_MODULES += no-such-module'
    run -1 ctl doctor
    [[ $(launch_finding) == *SANDBOX_MODULES* ]]
    (cd $SCRATCH && ctl doctor)
}

@test "doctor prints the policy's warnings, once, also when the launch fails" {
    user_file $USER_CONFIG/sandbox.conf 'HOME_ACCESS=read'
    run -0 ctl doctor
    [[ $(grep -c '^warning .*sandbox.conf' <<<"$output") == 1 ]]
    ctl doctor --json | jq -e '.[-1].warnings | any(contains("sandbox.conf"))'
    crashes $PREFIX/bin/agent-sandbox
    run -1 ctl doctor
    says sandbox.conf "agent-sandbox $SEGV"
}

@test "doctor and verify neither take a killed run's work, nor run what a jail could have written" {
    as_user mkdir $SCRATCH/bin
    hold_jail true --rw $SCRATCH/bin
    user_file "$(echo $RUNTIME/[0-9]*/home)/result" kept
    kill -KILL "$HELD_PID"
    wait_for nothing_runs
    user_script $SCRATCH/bin/firejail "touch $SCRATCH/was-run"
    mv /usr/bin/firejail{,.away}
    defer mv /usr/bin/firejail{.away,}
    PATH=$PATH:$SCRATCH/bin run -1 ctl doctor --backend firejail
    PATH=$PATH:$SCRATCH/bin run -125 ctl verify --backend firejail
    [[ ! -e $SCRATCH/was-run ]]
    ctl doctor
    run -0 ctl verify
    ctl gc
    [[ $(cat $STATE/runs/*/home/result) == kept ]]
}

a_crash_is_named() {
    crashes $LIBEXEC/$helper
    is_rejected -q --network open
    says "$helper $SEGV"
    run -1 ctl doctor --network open
    [[ ${lines[-2]} == 'failed  launch '*"$helper $SEGV"* ]]
}

@test "a helper that crashes during the launch is named with its signal, and doctor fails" {
    helper=enter on_each a_crash_is_named bwrap firejail landlock
    helper=env-scrub on_each a_crash_is_named bwrap firejail
    helper=probe on_each a_crash_is_named bwrap
    helper=path-farm on_each a_crash_is_named bwrap
}

@test "so is bwrap, in the probe or after it" {
    export SANDBOX_BACKEND=bwrap
    stand_in_for /usr/bin/bwrap '[[ $1 == --args ]] || exec /usr/bin/bwrap.real "$@"' 'exec /opt/bwrap'
    cp $LAB/bin/crash /opt/bwrap
    defer rm /opt/bwrap
    is_rejected -q
    says "bwrap $SEGV"
    crashes /usr/bin/bwrap
    is_rejected -q
    says "bwrap $SEGV"
}

@test "doctor names a helper that only starts on first use" {
    crashes $LIBEXEC/key-broker
    jail true
    run -1 ctl doctor
    says 'failed  helpers' "key-broker $SEGV"
}

@test "a helper that crashes when it is first used is named, once" {
    export ANTHROPIC_API_KEY=made-up ANTHROPIC_BASE_URL=http://127.0.0.1:8080
    crashes $LIBEXEC/gate
    crashes $LIBEXEC/key-broker
    run -0 jail --agent claude sh -c 'curl -sm 0.4 http://good.test/ & curl -sm 0.4 $ANTHROPIC_BASE_URL/; wait'
    [[ $(grep -c "the helper gate $SEGV" <<<"$output") == 1 ]]
    says "the helper key-broker $SEGV"
}

@test "so is the relay to the system bus" {
    require xdg-dbus-proxy
    mkdir -p /run/dbus
    defer rm -rf /run/dbus
    chown tester /run/dbus
    serve_socket /run/dbus/system_bus_socket
    crashes $LIBEXEC/bus-relay
    run -0 jail --blacklist true
    says bus-relay "$SEGV"
}

@test "a helper that is killed during the run is named" {
    hold_jail true
    kill -KILL "$(pgrep -P "$(pgrep -P "$HELD_PID" -x bwrap)" -x enter)"
    release_jail
    ((status == 125))
    says 'the helper enter was killed by signal 9'
    hold_jail true
    kill -KILL "$(pgrep -P "$HELD_PID" -x bwrap)"
    release_jail
    says 'the helper bwrap was killed by signal 9'
}
