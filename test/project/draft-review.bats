# bats file_tags=slow
# seconds: 30
# Reviewing drafts: which one a verb means, what merges, and what diff shows.

load ../lab/helpers
load ../lab/checks
load ../lab/drafts

words_in() {
    grep '[a-z]' "$1" | xargs
}

merges_text() {
    outside 'seq 40 | tee text clash >touched'
    draft 'sed -i 1s/.*/draft/ text clash touched'
    outside 'sed -i 30s/.*/mine/ text; sed -i 1s/.*/mine/ clash; touch touched'
    run -0 ctl diff
    says "text  (merges with the project's changes)" 'clash  CONFLICT'
    [[ $(ctl diff text) != *-mine* ]]
    run -1 ctl apply
    [[ $(words_in text) == 'draft mine' && $(words_in touched) == draft ]]
    [[ $(words_in clash) == mine && $(words_in clash.draft-*) == draft ]]
    jail --draft="$(draft_ids)" sed -i 1s/.*/again/ text
    ctl apply text
    [[ $(words_in text) == 'again mine' ]]
}

@test "edits to different lines are merged, also after the draft goes on" {
    both merges_text
}

merges_during_run() {
    new_repository
    hold_jail 'sed -i 1s/.*/draft/ text' --draft
    outside 'sed -i 30s/.*/mine/ text'
    release_jail
    ctl apply
    [[ $(words_in text) == 'draft mine' ]]
}

@test "an edit that is made during the run is merged with the help of the last commit" {
    both merges_during_run
}

# To a program, a clock that steps back after it has started looks the same as one that was ahead until then.
@test "after the clock has stepped back, an edit outside is a conflict, also if the run was killed" {
    require cc
    cc -shared -fPIC -o $SCRATCH/ahead.so -x c - <<'END'
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now)
{
    const int result = syscall(SYS_clock_gettime, clock, now);
    now->tv_sec += clock == CLOCK_REALTIME ? 3600 : 0;
    return result;
}
END
    helper=/opt/agent-sandbox/libexec/agent-sandbox/draft
    mv $helper $SCRATCH/draft
    defer mv $SCRATCH/draft $helper
    root_file $helper '#!/bin/sh' "LD_PRELOAD=$SCRATCH/ahead.so exec $SCRATCH/draft"
    chmod +x $helper
    for ending in release_jail 'kill -KILL $HELD_PID'; do
        user_file file old
        hold_jail 'true' --draft
        outside "echo draft >$(echo $STATE/drafts/*)/tree/file; echo mine >file"
        eval "$ending"
        wait_for eval 'run ctl apply; ((status != 125))'
        says 'conflict: file'
        [[ $(<file) == mine ]]
        ctl discard
    done
}

@test "with a steady clock, a killed run's changes apply without a conflict" {
    user_file file old
    background as-user agent-sandbox -q --draft sh -c 'echo new >file; sleep 60'
    wait_for pgrep -x sleep -u tester
    kill -KILL $!
    wait_for ctl apply
    [[ $(<file) == new ]]
}

@test "the default is the draft that was used last, and each verb names it" {
    draft 'touch a'
    a=$(draft_ids)
    draft 'touch b'
    b=$(draft_ids | tail -n 1)
    jail --draft=$a true
    run -0 ctl diff
    says "the draft $a" 'added    a'
    run -0 ctl discard
    says "discarded the draft $a"
    [[ $(draft_ids) == "$b" ]]
    run -0 ctl apply
    says "applying the draft $b"
}

@test "a draft that holds nothing is not the default" {
    new_repository
    draft 'touch a'
    background as-user agent-sandbox -q --draft sleep 60
    wait_for pgrep -x sleep -u tester
    run -125 ctl discard
    says 'is in use'
    kill -KILL $!
    draft 'touch -d yesterday .git/index; git update-index --index-version 4'
    [[ $(draft_ids | wc -l) == 3 ]]
    wait_for ctl apply
    [[ -e a ]]
}

@test "a word that is a path and a draft is refused, and a few characters name no other project's draft" {
    year=$(date -u +%Y)
    outside "mkdir $year ../elsewhere"
    draft "touch $year/a b"
    id=$(draft_ids)
    for verb in diff apply discard; do
        run -125 ctl $verb $year
        says 'both a path and the name of a draft' $id
    done
    ctl apply ./$year
    [[ -e $year/a && ! -e b ]]
    cd ../elsewhere
    for verb in apply discard; do
        run -125 ctl $verb 2
        says 'has no draft'
    done
    ctl apply ${id##*-}
    [[ -e $PROJECT/b ]]
}

comes_back() {
    user_file gone old
    draft 'echo new >file; rm gone'
    run -0 ctl discard
    restore=${output##*agent-sandbox-ctl }
    run -125 ctl apply
    [[ $(ctl runs) != *'(draft)'* ]]
    ctl gc
    ctl $restore
    ctl apply
    [[ $(<file) == new && ! -e gone ]]
}

@test "a discarded draft comes back with the command that discard prints" {
    both comes_back
}

@test "gc removes a discarded draft after a week, and no jail sees it until then" {
    user_config "DRAFT_DIR = $SCRATCH"
    draft 'echo canary >file'
    ctl discard
    kept=$(echo $SCRATCH/agent-sandbox-drafts-*/.discarded/*)
    is_unreadable $kept/tree/file --rw $SCRATCH
    touch -d '6 days ago' $kept/lock
    ctl gc
    [[ -e $kept ]]
    touch -d '8 days ago' $kept/lock
    run -0 ctl gc
    says 'removed 1 draft'
    run -125 ctl restore
    says 'has no discarded draft'
}

@test "a damaged draft can be discarded" {
    for part in draft known; do
        draft 'touch new'
        echo damaged >"$(echo $STATE/drafts/*)/$part"
        run -125 ctl apply
        says 'is damaged' "discard $(draft_ids)"
        ctl discard
        [[ -z $(draft_ids) ]]
    done
}

follows_rename() {
    new_repository
    draft "$(adds a)"
    outside 'mv ../project ../renamed'
    cd ../renamed
    ctl apply
    [[ $(subjects) == 'a first' ]]
    draft 'touch b'
    outside 'cp -a . ../project; rm -rf ../renamed'
    cd $PROJECT
    run -125 ctl apply "$(draft_ids)"
    says 'add --project-dir'
    ctl apply "$(draft_ids)" --project-dir .
    [[ -e b ]]
}

@test "a draft is applied to a project that was renamed or moved" {
    both follows_rename
}

stays_sparse() {
    outside 'truncate -s 200M old'
    draft 'echo x >>old; echo x >new; truncate -s 100M new; echo y >>new; truncate -s 200M new'
    (($(du -sk $STATE/drafts | cut -f 1) < 1000))
    ctl apply
    (($(du -sk . | cut -f 1) < 1000))
    [[ $(stat -c %s old new | xargs) == '209715202 209715200' && $(tr -d '\0' <new | xargs) == 'x y' ]]
}

@test "sparse files stay sparse" {
    both stays_sparse
}

folds_ignored() {
    new_repository
    outside 'echo "*.log" >.gitignore; echo old | tee old.log >tracked.log; git add -f tracked.log'
    draft 'echo node_modules/ >>.gitignore; mkdir -p node_modules/a src; touch node_modules/a/{1..300} ":(odd" src/new.log
        rm old.log; echo new >tracked.log; echo "*" >src/.gitignore'
    run -0 ctl diff
    says 'files that git ignores (303 added, 1 deleted) in node_modules/, old.log, src/' 'changed  tracked.log' \
        'added    :(odd' 'added    src/.gitignore'
    never_says node_modules/a
    [[ $(ctl diff --stat --ignored | grep -c node_modules/a/) == 301 ]]
    [[ $(ctl diff --json | jq 'map(select(.ignored)) | length') == 304 ]]
    ctl diff | as_user git apply --check
    ctl apply
    [[ -e node_modules/a/300 && ! -e old.log ]]
}

@test "diff sums up ignored files in one line, and apply brings them" {
    both folds_ignored
}

@test "in a subdirectory of a repository, the rules above it count" {
    new_repository
    outside 'mkdir -p a/b; echo "/a/b/top" >.gitignore; echo middle >a/.gitignore'
    cd a/b
    draft 'touch top middle shown'
    run -0 ctl diff --stat
    says 'added    shown' '(2 added) in middle, top'
}

@test "diff names a file in .git that only looks like one of git's own" {
    new_repository
    draft 'mkdir -p .git/info; touch .git/info/xHEAD; git init -q made; touch made/.git/hooks/xHEAD'
    run -0 ctl diff --stat
    says 'added    .git/info/xHEAD' 'added    made/.git/hooks/xHEAD'
}

@test "a merge is not lost when apply must start again for a closed file" {
    new_repository
    hold_jail 'sed -i 1s/.*/draft/ text; echo x >closed; chmod 0 closed' --draft
    outside 'sed -i 30s/.*/mine/ text'
    release_jail
    ctl apply
    [[ $(words_in text) == 'draft mine' ]]
}
