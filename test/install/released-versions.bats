# bats file_tags=slow
# seconds: 30
# What each release wrote and offered still works. The samples and lists are in test/released/VERSION.

load ../lab/released

# for_each_release FUNCTION [ARG...]: with $RELEASE set, in a fresh home.
for_each_release() {
    for RELEASE in /src/test/released/*/; do
        echo "with $RELEASE"
        "$@"
        teardown
        setup
    done
}

# restore NAME: as if it had been written just now, so that nothing is pruned for its age.
restore() {
    "${TAR[@]}" -xpzf "$RELEASE/$1.tar.gz"
    find $USER_HOME -exec touch --no-dereference {} +
}

value_of() {
    ctl config show --json "${@:2}" | jq -r ".$1[-1].value"
}

## Names

lists_are_whole() {
    local kind name
    while read -r kind name; do
        case $kind in
        key) grep -rqw $name $RELEASE/{settings.txt,config} ;;
        option) grep -qE -e " $name([ =]|$)" $RELEASE/{settings,commands}.txt ;;
        verb) grep -q "^[0-9].*ctl $name\b\|| $name --" $RELEASE/commands.txt ;;
        route) grep -q "^$name:2" $RELEASE/fields.txt ;;
        esac || fail "nothing tries the $kind $name"
    done <$RELEASE/names.txt
}

@test "every key, option, verb and route of a release is tried here" {
    for_each_release lists_are_whole
}

settings_mean_the_same() {
    diff $RELEASE/settings.txt <(as_user try-settings <$RELEASE/settings.txt)
}

@test "each key, choice, alias, variable and option sets what it did" {
    for_each_release settings_mean_the_same
}

commands_end_the_same() {
    local wanted text command failures=0 printed=$BATS_TEST_TMPDIR/printed
    make_repository
    while IFS='|' read -r wanted text command; do
        status=0
        eval "$command" </dev/null &>$printed || status=$?
        text=${text# }
        [[ $status -eq $wanted && $(<$printed) == *"${text% }"* ]] ||
            fail "status $status:$command" "$(<$printed)" || ((++failures))
    done < <(grep '^[0-9]' $RELEASE/commands.txt)
    ((failures == 0))
}

@test "each verb, option and exit code works as it did" {
    for_each_release commands_end_the_same
}

no_field_is_lost() {
    json_fields $BATS_TEST_TMPDIR/fields
    run -0 env LC_ALL=C comm -23 $RELEASE/fields.txt $BATS_TEST_TMPDIR/fields
    [[ -z $output ]]
}

@test "the verbs, the log and the service's routes give every JSON field that they did" {
    for_each_release no_field_is_lost
}

## Configuration

user_files_hold() {
    configure
    for path in $SCRATCH/{data,'with space'}/file $USER_HOME/reference/file; do is_readable "$path"; done
    is_unreadable $SCRATCH/data/private/file
    canary $SCRATCH/out/file
    is_writable $SCRATCH/out/file
    [[ $(jail printenv GREETING) == 'hello, world' && $(jail --profile ci) == 'from the profile' ]]
    run -1 ctl explain host a.wild.test
    TRACKER_TOKEN=made-up-key run -0 jail --set CREDENTIALS=tracker sh -c 'curl -sS -H "X-Tracker-Key: $TRACKER_TOKEN" $TRACKER_PAGE; echo $TRACKER_TOKEN'
    says welcome
    never_says made-up-key
    user_script $SCRATCH/bin/helper-cli 'echo "$* $HELPER_UPDATES $HELPER_NESTING"' 'touch ~/.helper/kept .helper-hook' \
        'cat /run/agent-sandbox/agents/helper/greeting ~/.helper/plugins/jail.txt ~/.helper.json ~/.helper/NOTES.md'
    user_file $USER_HOME/.helper/NOTES.md 'Prefer tabs.'
    run -0 jail $SCRATCH/bin/helper-cli mine
    says --jailed --flat 'mine off off' 'from the agent file' 'dropped in' '{}' 'Prefer tabs.' sandbox-why
    [[ -e $USER_HOME/.helper/kept && ! -e .helper-hook ]]
}

@test "a user's configuration and agent file mean what they did" {
    for_each_release user_files_hold
}

admin_files_bind() {
    configure
    is_unreadable $SCRATCH/data/clinical/file --ro $SCRATCH/data/clinical
    SITE_LICENCE=made-up is_scrubbed SITE_LICENCE --env SITE_LICENCE
    SITE_NAME=lab is_passed SITE_NAME --clear-env
    [[ $(value_of NETWORK_FILTER_MODE --network open) == filtered && $(value_of TIME_LIMIT --timeout 3h) == 2h ]]
    [[ $(value_of AUDIT_RETAIN_DAYS --set AUDIT_RETAIN_DAYS=1) == 90 && $(value_of HOST_PORTS --host-port 22) == 5432 ]]
    [[ $(value_of SECCOMP --profile tight --no-seccomp) == tight && $(value_of SLURM_EXTRA_OPTIONS) == site-size= ]]
    as_user mkdir -p /var/tmp/outside-the-parents
    is_rejected --project-dir /var/tmp/outside-the-parents
    says ALLOWED_PROJECT_PARENTS
}

@test "an admin's files bind as they did" {
    for_each_release admin_files_bind
}

template_is_valid() {
    local defaults
    defaults=$(ctl config show)
    user_config <$RELEASE/config-init.ini
    [[ $(ctl config show) == "$defaults" ]]
    sed -E 's/^; ([A-Z_]+ \+?=)/\1/' $RELEASE/config-init.ini | user_config
    [[ $(ctl config show --json | jq -r '.SECCOMP[0].origin') == $USER_CONFIG/sandbox.ini:* ]]
    [[ $(jail echo started) == started ]]
}

@test "the file from config init works, also with every setting switched on" {
    for_each_release template_is_valid
}

## Stored files

logs_are_read() {
    local first
    restore logs
    run -0 ctl runs --json
    answer_has 'map(.status) | sort == [3, 124, 137, 143]'
    first=$(jq -r '.[] | select(.status == 3) | .run' <<<"$output")
    diff <(jq -c . $STATE/runs/$first/log.jsonl) <(ctl log --json $first | jq -c .)
    run -0 ctl report $first
    says 'status 3' MY_TOKEN bad.test good.test mail sbatch .envrc /usr/bin/curl
    run -0 ctl report --json $first
    answer_has 'any(.refused[]; .subject | contains("bad.test")) and any(.contacted[]; .received > 0)'
}

@test "a run's log is listed, printed and reported" {
    for_each_release logs_are_read
}

# The run planted .envrc and core.fsmonitor, and set user.name, which is harmless.
accept_puts_back() {
    [[ ! -e .envrc && -z $(as_user git config core.fsmonitor) && $(as_user git config user.name) == Kept ]]
    run -0 ctl accept
    says '+ planted'
    [[ $(<.envrc) == planted && $(as_user git config core.fsmonitor) == planted ]]
}

set_aside_is_accepted() {
    restore set-aside
    ctl gc
    [[ $(cat $STATE/runs/*/home/saved) == work ]]
    accept_puts_back
}

@test "set-aside files are accepted, and rescued files are kept" {
    for_each_release set_aside_is_accepted
}

snapshot_is_swept() {
    restore snapshot
    [[ -e .envrc && -n $(ls $STATE/pending) ]]
    run -0 jail true
    says .envrc fsmonitor
    [[ -z $(ls $STATE/pending) && $(<.vscode/tasks.json) == '{"tasks": []}' ]]
    accept_puts_back
}

@test "the next launch acts on a killed run's snapshot" {
    for_each_release snapshot_is_swept
}

draft_is_applied() {
    local id
    restore $1
    id=$(ls $STATE/drafts)
    draft-stamps renew $STATE/drafts/$id/known <$SCRATCH/stamps.json
    user_file disputed mine
    run -0 ctl diff --json
    answer_has 'map(.path) == ["added", "changed", "deleted", "disputed", "emptied/file", "link"]'
    answer_has 'map(select(.conflict).path) == ["disputed"]'
    run -0 ctl diff
    says $'+++ b/changed\n@@ -1 +1 @@\n-old\n+new' $'--- a/deleted\n+++ /dev/null'
    jail --draft=$id sh -ec '[ ! -e deleted ]; cat link untouched >resumed'
    [[ $(<changed) == old && ! -e resumed ]]
    run -1 ctl apply
    [[ $(cat changed resumed disputed disputed.draft-* | xargs) == 'new new old mine new' ]]
    [[ -x added && $(readlink link) == added && ! -e deleted && -z $(ls emptied) ]]
}

@test "an overlay draft is compared, resumed and applied" {
    for_each_release draft_is_applied draft-overlay
}

@test "a copied draft is compared, resumed and applied" {
    for_each_release draft_is_applied draft-copy
}

# Git tracks both files now, and only the memory says which of them it tracked at the first launch.
memory_is_believed() {
    restore memory
    is_readable tracked/.env
    is_unreadable .env
    is_rejected --project-dir $SCRATCH/out/link
    says 'a jail could have made'
    rm -r $STATE/{projects,writable.v1}
    # The archive has not kept the files' exact times.
    as_user git update-index -q --refresh
    is_readable .env
    jail --project-dir $SCRATCH/out/link true
}

@test "a project's secrets and the directories that jails could write are remembered" {
    for_each_release memory_is_believed
}

# Slurm holds only the short script that names the ticket. Queued again, it gets a new id, which the ledger must have.
old_job_runs() {
    local ticket unrelated
    configure_admin
    restore job
    rm -r $USER_CONFIG
    ticket=$(echo $STATE/slurm/v1/tickets/lab/batch-*)
    submit_outside --hold --wrap true
    unrelated=$job
    as_user mv $SCRATCH/held-by-slurm $ticket.sh
    submit_outside --hold --output="$ticket.%j.%A.%a.out" $ticket.sh
    as_user sed -i "s/^[0-9]*/$job/" $STATE/slurm/v1/ledger/*/*
    [[ $(jail squeue -h -o '%i %o') == "$job $PROJECT/job.sh argument" ]]
    scancel $unrelated
    jail scontrol release $job
    finish
    run -0 grep -v '^grep: ' old.out
    [[ $output == "argument hello, world unset variable off in bwrap
$SCRATCH/data/file
$SCRATCH/by-option/file
$SCRATCH/by-option/file
step" ]]
    [[ -e $SCRATCH/out/written ]]
}

@test "a queued job is listed, and runs with its frozen policy, as does its step" {
    for_each_release old_job_runs
}

history_is_served() {
    local key
    restore service
    key=$(<$DATA/keys)
    serve
    [[ $API_KEY == "$key" ]]
    ask 200 GET /executions
    answer_has 'map([.language, .status, .exit_code]) == [["python", "error", -1], ["bash", "success", 3], ["bash", "success", 0]]'
    [[ $(for id in $(jq -r '.[].id' <<<"$output"); do http /executions/$id; done | jq -j .output | xargs) == 'spooled stored' ]]
    execute 200 bash true
    [[ $(http /executions | jq length) == 4 && -z $(ls $DATA/spool-v1) ]]
}

@test "the service takes its old key, and serves its database and its spool" {
    for_each_release history_is_served
}
