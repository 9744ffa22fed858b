# bats file_tags=slow
# A jail cannot damage a worktree that it does not see, whenever that was made.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/git

setup() {
    lab_setup
    start_afresh
}

TIDY='set -e; git worktree prune; git -c gc.pruneExpire=now gc -q; git gc -q --prune=now'

# Only its HEAD reaches one commit, and only its index one file. It is old enough for gc to prune.
make_sibling() {
    as_user sh -ec 'git worktree add -q --detach $1; cd $1; git commit -q --allow-empty -m only-here
        echo staged >staged; git add staged; touch -d "1 year ago" $(git rev-parse --git-path index)' sh $1
}

is_whole() {
    [[ $(as_user git -C $1 log -1 --format=%s) == only-here && $(as_user git -C $1 show :staged) == staged ]]
    as_user git -C $1 fsck
}

tidies_beside_siblings() {
    start_afresh
    hold_jail "$TIDY; git worktree remove -f late"
    make_sibling $SCRATCH/late
    release_jail
    [[ $status != 0 && $output != *$'\n'* ]]
    says $SCRATCH/late
    is_whole $SCRATCH/late
    run -0 jail bash -c "$TIDY"
    never_says error
    is_whole $SCRATCH/late
}

@test "prune and gc leave a sibling alone, made during the run or before it" {
    require firejail
    on_each tidies_beside_siblings bwrap firejail landlock
}

@test "a sibling that is made during the run becomes read-only" {
    hold_jail "until [[ ! -w .git/worktrees/late ]]; do sleep 0.05; done
        /usr/bin/git worktree prune; /usr/bin/git worktree remove -f $SCRATCH/late; /usr/bin/git gc -q && echo collected"
    make_sibling $SCRATCH/late
    release_jail
    says Read-only collected
    is_whole $SCRATCH/late
}

@test "a sibling's branch cannot be renamed, and other branches can" {
    make_sibling $SCRATCH/sibling
    as_user git -C $SCRATCH/sibling switch -qc theirs
    fails_inside 'run git outside' git branch -m theirs renamed
    is_whole $SCRATCH/sibling
    jail sh -ec 'git branch -m main trunk; git branch old; git branch -M old new'
    as_user git branch -m theirs renamed
}

@test "the jail's own worktrees can be added, removed and pruned" {
    hold_jail 'set -e; for dir in one two /tmp/three /tmp/four; do git worktree add -q $dir; done; touch made
        until [[ -e .git/worktrees/late && ! -w .git/worktrees/late ]]; do sleep 0.05; done
        git -C /tmp/three commit -q --allow-empty -m three; git worktree remove one; git worktree remove /tmp/three
        until grep -qs four /run/agent-sandbox/git-worktrees; do sleep 0.05; done
        rm -r two /tmp/four; git worktree prune -n 2>&1 | grep two; test -e .git/worktrees/two
        git worktree prune; ls .git/worktrees'
    touch $SCRATCH/signals/go
    wait_for test -e made
    make_sibling $SCRATCH/late
    release_jail
    [[ $status == 0 && $output == 'Removing worktrees/two'*$'\nlate' ]]
}

@test "a jail in a linked worktree leaves the main one and the others alone" {
    as_user git worktree add -q $SCRATCH/own
    make_sibling $SCRATCH/early
    as_user sh -ec 'git switch -q --detach; git commit -q --allow-empty -m only-here; echo staged >staged; git add staged'
    cd $SCRATCH/own
    hold_jail "$TIDY; git commit -q --allow-empty -m own"
    make_sibling $SCRATCH/late
    release_jail
    [[ $status == 0 && -z $output && $(as_user git log -1 --format=%s) == own ]]
    for dir in $PROJECT $SCRATCH/early $SCRATCH/late; do is_whole $dir; done
}
