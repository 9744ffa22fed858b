# bats file_tags=slow
# What a real rsyslogd gets of launches that are refused and settings that are overruled.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/syslog

ADMIN=$ADMIN_CONFIG/sandbox.ini

setup() {
    lab_setup
    use_syslog
}

# is_logged JQ_CONDITION OPTION...: the launch is rejected, and syslog gets one record of that.
is_logged() {
    local before
    before=$(syslog_records refused | wc -l)
    is_rejected -q "${@:2}" || return
    run -0 syslog_records refused
    ((${#lines[@]} == before + 1)) && jq -e "$1" <<<"${lines[-1]}"
}

# overruled JQ_CONDITION: exactly one record meets it.
overruled() {
    run -0 syslog_records overruled
    jq -se "map(select($1)) | length == 1" <<<"$output"
}

nothing_is_logged() {
    syslog-daemon sync
    run -1 grep agent-sandbox $SYSLOG
}

@test "a project that is not allowed is logged, with the key and the admin's line" {
    as_user mkdir "$USER_HOME/my study"
    admin_config 'AUDIT_SYSLOG = true' "ALLOWED_PROJECT_PARENTS = $SCRATCH"
    is_logged ".key == \"ALLOWED_PROJECT_PARENTS\" and .origin == \"$ADMIN:2\" and .path == \"$USER_HOME/my study\" and
        .agent == \"claude\" and .host == \"lab\" and (.version | length > 0) and (.label | test(\"^user=tester run=2\"))" \
        --project-dir "$USER_HOME/my study" --agent claude --set "ALLOWED_PROJECT_PARENTS=$USER_HOME"
    overruled '.key == "ALLOWED_PROJECT_PARENTS" and .asked_in == "--set"'
    jail --project-dir $SCRATCH true
    [[ $(syslog_records refused | wc -l) == 1 && $(syslog_records start | wc -l) == 1 ]]
}

@test "a blocked file, a missing protection or draft, and a bad option are logged" {
    user_file $SCRATCH/phi/note text
    admin_config 'AUDIT_SYSLOG = true' "EXTRA_BLOCKED_PATHS += $SCRATCH/phi"
    is_logged ".key == \"EXTRA_BLOCKED_PATHS\" and .origin == \"$ADMIN:2\" and .path == \"$SCRATCH/phi/note\"" \
        --set SANDBOX_NOTE=$SCRATCH/phi/note
    is_logged ".key == \"EXTRA_BLOCKED_PATHS\" and .path == \"$SCRATCH/phi\"" --project-dir $SCRATCH/phi
    is_logged '.reason | test("unknown option --nonsense")' --nonsense
    is_logged '.reason | test("draft")' --draft=absent
    is_logged '.key == "READONLY_MOUNTS" and .path == null' --ro /absent
    admin_config 'AUDIT_SYSLOG = true' 'FILTER_PASSWD = true'
    is_logged '.key == "FILTER_PASSWD" and (.reason | test("cannot be enforced by landlock"))' --backend landlock
}

@test "a user's broken file or variable is logged, without the text that was not understood" {
    admin_config "[project $PROJECT]" 'AUDIT_SYSLOG = true'
    user_config "SANDBOX_ENV += \"it's canary\""
    is_logged '.key == "SANDBOX_ENV" and (.reason | test("sandbox.ini:1")) and .path == null'
    rm $USER_CONFIG/sandbox.ini
    HOME_ACCESS=canary is_logged '.key == "HOME_ACCESS"'
    MY_TOKEN=canary-value is_logged '.reason | test("cannot grant")' --ro /absent/canary-value
    run -1 grep canary $SYSLOG
    admin_config 'AUDIT_SYSLOG = true'
    is_logged '.project == null' --project-dir /absent
}

@test "an admin's file that cannot be read is logged" {
    admin_config 'KEY_OF_A_LATER_VERSION = 1'
    is_logged ".origin == \"$ADMIN:1\""
}

@test "a launch that stops in the launcher is logged, before and after its log is open" {
    admin_config 'AUDIT_SYSLOG = true'
    root_file /opt/failing/bwrap '#!/bin/sh' '[ -e /opt/failing/now ] && echo "bwrap: out of order" >&2 && exit 1' \
        'exec /usr/bin/bwrap "$@"'
    chmod 755 /opt/failing/bwrap
    defer rm -r /opt/failing
    BWRAP=/opt/failing/bwrap jail true
    touch /opt/failing/now
    BWRAP=/opt/failing/bwrap is_logged '.reason | test("cannot build the jail.*out of order")' --backend bwrap
    run -0 ctl report
    says 'the launch' 'out of order'
    mount -t tmpfs -o size=4k,uid=$USER_ID tmpfs $STATE/runs
    defer umount $STATE/runs
    run ! as_user cp /usr/bin/bash $STATE/runs
    is_logged '.key == "AUDIT_SYSLOG" and (.reason | test("No space left"))'
}

@test "looking logs nothing, and nor does a refusal without AUDIT_SYSLOG" {
    admin_config "ALLOWED_PROJECT_PARENTS = $SCRATCH"
    is_rejected -q
    is_rejected --nonsense
    admin_config 'AUDIT_SYSLOG = true' "ALLOWED_PROJECT_PARENTS = $SCRATCH" 'NETWORK_FILTER_MODE = filtered'
    is_rejected --dry-run
    is_rejected --nonsense --dry-run
    run -0 jail --dry-run --project-dir $SCRATCH --network open true
    says overruled
    run -125 ctl explain path /etc
    run -0 ctl config show --network open
    nothing_is_logged
    is_logged true
}

@test "each overruled setting is logged with what was asked and the admin's rule, and no secret" {
    as_user mkdir $SCRATCH/{phi,a,b}
    admin_config 'AUDIT_SYSLOG = true' 'SECCOMP = hpc' "EXTRA_BLOCKED_PATHS += $SCRATCH/phi" \
        'LOCKED = EXTRA_WRITABLE_PATHS NETWORK_UPSTREAM_PROXY' 'BLOCKED_ENV_VARS += PIN' 'NETWORK_BLOCKLIST += bad.test'
    user_config 'SECCOMP = off' 'NETWORK_UPSTREAM_PROXY = http://me:canary@proxy.test:3128'
    run -0 jail --ro $SCRATCH/phi --rw $SCRATCH/a --rw $SCRATCH/b --env PIN=canary --network open true
    overruled ".key == \"SECCOMP\" and .asked == \"off\" and .asked_in == \"$USER_CONFIG/sandbox.ini:1\" and
        .origin == \"$ADMIN:2\" and .rule == \"the admin allows nothing weaker than hpc\" and .path == null"
    overruled ".key == \"READONLY_MOUNTS\" and .path == \"$SCRATCH/phi\" and .origin == \"$ADMIN:3\""
    overruled ".path == \"$SCRATCH/a\""
    overruled ".path == \"$SCRATCH/b\""
    overruled '.key == "NETWORK_UPSTREAM_PROXY" and .asked == null'
    overruled '.key == "SANDBOX_ENV" and .asked == "PIN"'
    overruled '.key == "NETWORK_FILTER_MODE" and .asked == "open"'
    [[ $(syslog_records start | jq .network_wanted) == null ]]
    run -1 grep canary $SYSLOG
    run -0 ctl log
    says 'SECCOMP = off'
}

@test "a live grant that is refused is logged" {
    as_user mkdir $SCRATCH/phi
    admin_config 'AUDIT_SYSLOG = true' "EXTRA_BLOCKED_PATHS += $SCRATCH/phi"
    hold_jail true
    run -1 ctl allow --ro $SCRATCH/phi
    release_jail
    syslog_records grant | jq -se "map([.decision, .key, .origin]) == [[\"denied\", \"EXTRA_BLOCKED_PATHS\", \"$ADMIN:2\"]]"
    [[ $(site_report --json | jq -r '.refused_paths[].name') == "$SCRATCH/phi" ]]
}

@test "a live grant that a data section refuses is logged once, also if only that section asks for syslog" {
    as_user mkdir $SCRATCH/phi
    count=0
    for everywhere in false true; do
        admin_config "AUDIT_SYSLOG = $everywhere" "[data $SCRATCH/phi]" 'AUDIT_SYSLOG = true' 'SECCOMP = tight'
        hold_jail true
        run -1 ctl allow --ro $SCRATCH/phi
        release_jail
        count=$((count + 1))
        syslog_records grant | jq -se "length == $count and (.[-1] | .decision == \"denied\" and
            .origin == \"$ADMIN:2\" and .rule == \"--ro $SCRATCH/phi\" and (.label | test(\"^user=tester run=2\")))"
    done
}

@test "a long record arrives whole, in parts that no daemon cuts" {
    admin_config 'AUDIT_SYSLOG = true'
    jail true "$(printf 'é %.0s' {1..5000})"
    syslog-daemon sync
    (($(grep -c ' continued ' $SYSLOG) >= 4 && $(LC_ALL=C awk 'length > 4096' $SYSLOG | wc -l) == 0))
    iconv -f UTF-8 -t UTF-8 $SYSLOG >/dev/null
    [[ $(sed -En 's/.*agent-sandbox\[[0-9]+\]: user=tester run=[^ ]+ (continued )?//p' $SYSLOG | tr -d '\n') == "$(tr -d '\n' <"$(run_log)")" ]]
}

@test "doctor fails, with the fix, while the required syslog is missing" {
    admin_config 'AUDIT_SYSLOG = true'
    run -0 ctl doctor
    says 'ok      syslog'
    rm /dev/log
    run -1 ctl doctor
    says 'failed  syslog' '/dev/log: No such file' 'start rsyslog or systemd-journald'
    rm $ADMIN
    run -0 ctl doctor --set AUDIT_SYSLOG=true
    says 'missing syslog'
}
