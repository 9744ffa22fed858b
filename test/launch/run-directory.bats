# bats file_tags=slow
# The run's directory in /tmp: the rescue of the temporary home, other users, and cleaners.

load ../lab/helpers
load ../lab/checks

kept_home() {
    echo $STATE/runs/*/home
}

kill_held_jail() {
    kill -KILL "$HELD_PID"
    wait_for nothing_runs
}

# A file that is granted in the home has a mount point there, which is ours and must not be rescued.
hold_with_grant() {
    user_file $USER_HOME/notes/granted granted
    hold_jail "$1" --ro $USER_HOME/notes/granted "${@:2}"
}

save_in_held_home() {
    user_file "$(echo $RUNTIME*/[0-9]*/home)/result" work
}

only_the_result_is_kept() {
    [[ $(cd "$(kept_home)" && grep -r '' . && find . -mindepth 1) == $'./result:work\n./result' ]]
}

is_controllable() {
    run -0 ctl runs
    says running
    run -0 ctl allow example.test
}

## The rescue

@test "unreadable files in the temporary home are rescued with all the others, and no later launch warns" {
    run -0 jail sh -ec 'cd; mkdir -p b/closed c; for f in a b/1 b/closed/2 b/3 c/4 z; do echo $f >$f; done
        chmod 0 a b/1 b/closed; chmod 500 c'
    says '(a, b, c, z)'
    never_says 'could not'
    for file in a b/1 b/closed/2 b/3 c/4 z; do
        [[ $(as_user cat "$(kept_home)/$file") == "$file" ]]
    done
    run -0 jail true
    [[ -z $output ]]
}

@test "what does not fit is reported once, does not hold up the rest, and is rescued when there is room" {
    require_real_root
    as_user mkdir -p $STATE
    mount -t tmpfs -o size=1m,uid=$USER_ID,mode=700 tmpfs $STATE
    defer umount $STATE
    run -0 jail sh -ec 'cd; echo first >a; head -c 2M /dev/urandom >big; ln -s a z'
    says 'could not be moved (No space left' '(a, z)'
    run -0 jail true
    never_says 'throw-away home'
    mount -o remount,size=8m $STATE
    run -0 jail true
    says '(big)'
    [[ $(stat -c %s "$(kept_home)/big") == 2097152 ]]
}

@test "the command's files are rescued whatever their date or size, and ours are not" {
    user_file $USER_HOME/notes/granted granted
    run -0 jail --ro $USER_HOME/notes/granted sh -ec 'cd; touch empty; echo work >dated; touch -d @172801 dated'
    [[ $(ls -A "$(kept_home)") == $'dated\nempty' ]]
}

@test "the home of a killed 0.1.0 run is rescued without that version's own files" {
    old=$RUNTIME/20260101-120000-0123abcd
    as_user mkdir -m 700 $RUNTIME $old
    user_file $old/home/result work
    user_file $old/home/notes/granted </dev/null
    as_user ln -s elsewhere $old/home/link
    touch -h -m -d @172801 $old/home/{notes/granted,link}
    run -0 ctl gc
    says '(result)'
    only_the_result_is_kept
}

## Another user

@test "when another user took the directory's name, runs, allow, stop and the rescue still work" {
    as_other mkdir -m 777 $RUNTIME
    hold_with_grant true
    is_controllable
    save_in_held_home
    kill_held_jail
    run -0 ctl gc
    only_the_result_is_kept
    hold_jail true
    run -0 ctl stop
    wait_for nothing_runs
    [[ -z $(ls -A $RUNTIME) ]]
}

@test "a running jail is still found when the other user gives the name up, and from another environment" {
    as_other mkdir $RUNTIME
    hold_jail true
    rmdir $RUNTIME
    jail true
    run -0 ctl allow example.test
    XDG_STATE_HOME=$SCRATCH/state run -0 ctl stop
}

@test "simultaneous launches agree on one substitute, and one that another user took is replaced" {
    as_other mkdir $RUNTIME
    as_user sh -c 'for i in 1 2 3 4 5 6; do agent-sandbox -q touch started-$i & done; wait'
    [[ $(echo started-* | wc -w) == 6 ]]
    made=("$RUNTIME".*)
    ((${#made[@]} == 1))
    rm -r "${made[0]}"
    as_other mkdir -m 777 "${made[0]}"
    hold_jail true
    is_controllable
    [[ -z $(ls -A "${made[0]}") ]]
}

@test "the substitute is hidden from a jail that shares /tmp, and that jail cannot supply another" {
    as_other mkdir $RUNTIME
    jail true
    substitute=$(echo $RUNTIME.*)
    canary "$substitute/cached" /tmp/shared-canary
    defer rm /tmp/shared-canary
    is_readable /tmp/shared-canary --set PRIVATE_TMP=false
    is_unreadable "$substitute/cached" --set PRIVATE_TMP=false
    jail --set PRIVATE_TMP=false mkdir -m 700 $RUNTIME.{000000,zzzzzz}
    hold_jail true
    [[ -z $(find $RUNTIME.{000000,zzzzzz} -mindepth 1) ]]
}

@test "a jail starts and its work is rescued even if no substitute can be recorded" {
    as_other mkdir $RUNTIME
    user_file $STATE/runtime-v1 'in the way'
    run -0 jail sh -c 'echo work >~/result'
    only_the_result_is_kept
    [[ $(echo $RUNTIME*) == "$RUNTIME" ]]
}

@test "a run whose directory other jails can see has no socket that controls it" {
    hold_jail true
    run -0 find $RUNTIME/[0-9]* -maxdepth 1 -type s
    says exec-v1
    release_jail
    rm -r $RUNTIME
    as_other mkdir $RUNTIME
    user_file $STATE/runtime-v1 'in the way'
    hold_jail 'echo started'
    run -0 find $RUNTIME-* -maxdepth 1 -type s
    [[ -z $output ]]
    release_jail
    says started
}

## Cleaners

clean_by_find() {
    find $RUNTIME -mindepth 1 \( "$@" \) -delete 2>/dev/null || true
}

held_jail_is_whole() {
    is_controllable
    release_jail
    says granted 'mail: 77' 'project: here' "${@}"
}

USES_EVERYTHING='cat ~/notes/granted ~/result; mail 2>/dev/null; echo "mail: $?"; echo "project: $(cat ~/project/file)"'

@test "a cleaner finds nothing old in a new run" {
    user_file file here
    hold_with_grant "$USES_EVERYTHING"
    as_user touch -d '20 days ago' $RUNTIME/control
    clean_by_find -mtime +1 -o -atime +1
    [[ ! -e $RUNTIME/control ]]
    held_jail_is_whole
}

@test "nor does it make a killed run lose its work, or keep our files" {
    hold_with_grant true
    save_in_held_home
    kill_held_jail
    clean_by_find -mtime +1 -o -atime +1
    run -0 ctl gc
    only_the_result_is_kept
}

age_everything() {
    find $RUNTIME -depth -exec touch -h -d '20 days ago' {} +
}

is_renewed() {
    [[ -z $(find $RUNTIME/{farm-*,[0-9]*} ! -type d -atime +1) ]] &&
        [[ -z $(find $RUNTIME/{farm-*,[0-9]*} -maxdepth 0 -mtime +1) ]]
}

# Any event makes the launcher look at its files' age, as it does by itself once a minute.
let_twenty_days_pass() {
    kill -STOP "$HELD_PID"
    age_everything
    kill -CONT "$HELD_PID"
    wait_for is_renewed
}

@test "a run that outlasts the age limit keeps its files, and the command's keep their modification times" {
    user_file file here
    hold_with_grant "$USES_EVERYTHING"
    save_in_held_home
    let_twenty_days_pass
    [[ -n $(find $RUNTIME -name result -mtime +19) ]]
    clean_by_find -atime +1
    clean_by_find -mtime +1 ! -name result
    run -1 compgen -G "$RUNTIME/seccomp-*"
    held_jail_is_whole work
    only_the_result_is_kept
}

@test "systemd-tmpfiles leaves a long run alone" {
    require systemd-tmpfiles
    user_file file here
    hold_with_grant "$USES_EVERYTHING"
    save_in_held_home
    let_twenty_days_pass
    systemd-tmpfiles --clean - <<<"e $RUNTIME - - - amAM:10d"
    run -1 compgen -G "$RUNTIME/seccomp-*"
    held_jail_is_whole work
}

@test "a launch renews old stubs before it relies on them" {
    jail true
    age_everything
    hold_jail 'mail 2>/dev/null; echo "mail: $?"'
    clean_by_find -mtime +1
    release_jail
    says 'mail: 77'
}

@test "a long run keeps its private copies of old hooks and settings" {
    as_user git init -q --template=
    user_script .git/hooks/pre-commit 'echo hooked'
    user_file $USER_HOME/.claude/settings.json '{"theme": "dark"}'
    touch -d '20 days ago' .git/hooks/pre-commit $USER_HOME/.claude/settings.json
    hold_jail '.git/hooks/pre-commit; cat ~/.claude/settings.json' --agent claude
    clean_by_find -mtime +1 -o -atime +1
    let_twenty_days_pass
    clean_by_find -mtime +1 -o -atime +1
    release_jail
    says hooked dark
    never_says 'set aside'
}
