# bats file_tags=slow
# seconds: 20
# --learn, and what report makes of it.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/backends

# learn [OPTION...] SCRIPT: leaves the report's section in $output.
learn() {
    run_inside --learn "${@:1:$#-1}" bash -c "${*: -1}"
    says 'run: agent-sandbox-ctl report '
    run -0 ctl report "${lines[-1]##* }"
    output=$(sed -n '/^Missed/,$p' <<<"$output")
}

suggested() {
    ctl report --json | jq -r '.missed[].subject | select(startswith("/") | not)'
}

lines_make_it_work() {
    canary $SCRATCH/set/{a/1,a/2,b/3,b/4} $USER_HOME/.config/tool/{rc,unused} "$SCRATCH/my notes" $SCRATCH/linked
    as_user mkdir $SCRATCH/out
    as_user ln -s $SCRATCH/linked link
    script="cat $SCRATCH/set/{a/1,a/2,b/3,b/4} ~/.config/tool/rc '$SCRATCH/my notes' link >/dev/null; r=\$?
        cat $SCRATCH/absent ~/.absent /etc/hostname 2>/dev/null; touch $SCRATCH/out/new && exit \$r"
    run -1 jail bash -c "$script"
    learn "$script"
    diff <(suggested) - <<LINES
READONLY_MOUNTS += $USER_HOME/.config/tool/rc
READONLY_MOUNTS += $SCRATCH/linked
READONLY_MOUNTS += "$SCRATCH/my notes"
READONLY_MOUNTS += $SCRATCH/set
EXTRA_WRITABLE_PATHS += $SCRATCH/out
LINES
    never_says absent
    tail -n +2 <<<"$output" | user_config
    learn "$script"
    [[ $output == 'Missed nothing' ]]
    run -0 jail bash -c "$script"
}

@test "the report groups what was missed into lines that make the command work" {
    on_each lines_make_it_work
}

changes_nothing() {
    canary $SCRATCH/{there,shown}
    script="cat $SCRATCH/{there,absent} ~/.absent 2>&1 | sed 's|/tmp/.*/home|~|'; echo x >$SCRATCH/shown; mkdir -p d/e; mv d f; rm -r f
        python3 -c 'import os; os.open(\"$SCRATCH/shown\", os.O_RDONLY | os.O_TRUNC)'; cat $SCRATCH/shown"
    run -0 jail --network isolated --ro $SCRATCH/shown bash -c "$script"
    plain=$output
    run -0 jail --network isolated --ro $SCRATCH/shown --learn bash -c "$script"
    diff <(grep -v '^agent-sandbox:' <<<"$plain") <(grep -v '^agent-sandbox:' <<<"$output")
    says canary
    [[ $(suggested) == *"EXTRA_WRITABLE_PATHS += $SCRATCH/shown"* ]]
}

@test "it grants nothing and changes no result, and a refused write is noted" {
    on_each changes_nothing
}

@test "what exists is checked only by report" {
    learn "cat $SCRATCH/later"
    never_says later
    canary $SCRATCH/later
    [[ $(suggested) == "READONLY_MOUNTS += $SCRATCH/later" ]]
}

@test "credentials and blocked paths are marked, and nothing as wide as home is suggested" {
    admin_config 'EXTRA_BLOCKED_PATHS += /srv/lab/phi'
    root_file /srv/lab/phi/a x
    defer rm -r /srv/lab
    canary $USER_HOME/{.ssh/id_rsa,.claude/.credentials.json,a,b,c,.config/{x,y,z},.svc/{1,2,3,token}} $SCRATCH/private
    user_file $USER_HOME/.svc/settings.json '{"api_key": "a8Df83kfj29dKfh3Kd93jf"}'
    as_user ln -s .ssh/id_rsa $USER_HOME/innocent
    learn --hide $SCRATCH/private "cat ~/{.ssh/id_rsa,.claude/.credentials.json,innocent,a,b,c,.config/{x,y,z}} /srv/lab/phi/a \
        ~/.svc/{1,2,3,token,settings.json} $SCRATCH/private; ls ~ ~/.. ~/.config ~/.svc / /srv /home/other; touch ~/../tester/new"
    diff <(suggested) <(printf "READONLY_MOUNTS += $USER_HOME/%s\n" .config/{x,y,z} .svc/{1,2,3} a b c)
    says "; $USER_HOME/.ssh"$'\n      ; credentials' "; $USER_HOME/.svc/token"$'\n      ; looks like credentials' \
        $'; /srv/lab/phi\n      ; blocked by the admin' "; $USER_HOME/.claude" '.svc/settings.json' 'hidden by EXTRA_BLOCKED_PATHS (this run)'
}

@test "a key that the admin has locked is not suggested" {
    canary $SCRATCH/data
    admin_config 'LOCKED = READONLY_MOUNTS'
    learn "cat $SCRATCH/data"
    says 'the admin has locked'
    never_says '+='
}

@test "what the jail makes for itself in its home is not suggested" {
    canary $USER_HOME/.{state,settings}
    learn 'cat ~/.state ~/.settings; echo new >~/.state'
    [[ $(suggested) == "READONLY_MOUNTS += $USER_HOME/.settings" ]]
}

@test "a cache that a program also keeps in the host's /tmp is not suggested" {
    canary /tmp/{cache/v1/entry,input}
    defer rm -r /tmp/{cache,input}
    learn 'mkdir -p /tmp/cache/v1; cat /tmp/cache/v1/entry /tmp/input; true'
    [[ $(suggested) == "READONLY_MOUNTS += /tmp/input" ]]
}

@test "a hostile name cannot add a line" {
    names=($'x\nHOME_ACCESS = write' $'\e[2Jy' 'z" "other' '$HOME' '*')
    for i in "${!names[@]}"; do
        as_user mkdir -p $SCRATCH/many "$USER_HOME/d$i"
        as_user touch "$SCRATCH/many/${names[i]}" "$USER_HOME/d$i/${names[i]}"
        printf 'cat %q %q\n' "$SCRATCH/many/${names[i]}" "$USER_HOME/d$i/${names[i]}"
    done | user_file look
    learn '. ./look'
    says 'not safe in a configuration file' '\x0aHOME_ACCESS \x3d write' '\x1b[2J'
    [[ $(grep -v '^ *;' <<<"$output") == $'Missed\n'"  READONLY_MOUNTS += $SCRATCH/many" ]]
}

@test "the record has a limit, and the report says when it was reached" {
    learn 'long=/$(printf "%0200d/" {1..19}); for i in {1..1200}; do test -e $long$i; done'
    says 'more paths than are recorded'
    (($(stat -c %s $STATE/runs/*/looked-v1) <= 4 * 1024 * 1024 + 3))
}

@test "it sees static programs and further commands, and needs no AUDIT" {
    canary $SCRATCH/{static,joined}
    hold_jail "/sbin/ldconfig -p -C $SCRATCH/static" --learn --set AUDIT=off
    run -0 ldd /sbin/ldconfig
    says 'statically linked'
    run -1 ctl exec cat $SCRATCH/joined </dev/null
    release_jail
    diff <(suggested) <(printf "READONLY_MOUNTS += $SCRATCH/%s\n" joined static)
}

@test "without the syscall supervisor the launch says so" {
    run -0 as_user without broker agent-sandbox -q true
    run -125 as_user without broker agent-sandbox -q --learn true
    says '--learn needs the syscall supervisor'
}
