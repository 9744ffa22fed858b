# bats file_tags=slow
# seconds: 60
# Apply brings a draft's commits through git, and costs the project none of its own.

load ../lab/helpers
load ../lab/checks
load ../lab/drafts

# Runs the first git command that the last message offered after those words.
follow_advice() {
    local advice=${output#*"$1: "}
    advice=${advice%%$'\n'*}
    outside "GIT_EDITOR=true; export GIT_EDITOR; ${advice%%;*}"
}

fast_forwards() {
    new_repository
    draft "echo new >other; git commit -qam changed; $(adds a)"
    outside 'touch text; git status'
    run -0 ctl apply
    says 'fast-forwarded main'
    is_sound
    outside "$(adds b)"
    [[ $(subjects) == 'a b changed first' && $(as_user git show --format= --name-only) == b ]]
}

@test "a commit in a draft, and git status outside, give a clean repository" {
    both fast_forwards
}

two_drafts_merge() {
    new_repository
    draft "sed -i 1s/.*/top/ text; git add text; $(adds a)"
    draft "sed -i 30s/.*/bottom/ text; git add text; $(adds b)"
    for id in $(draft_ids); do run -0 ctl apply $id; done
    says 'are merged'
    is_sound
    [[ $(subjects --no-merges) == 'a b first' && $(cat a b | xargs) == 'a b' && $(grep -c '[a-z]' text) == 2 ]]
    [[ -z $(find . -name .git -prune -o -name '*.draft-*' -print) ]]
    [[ $(as_user git rev-parse "main.draft-${id##*-}") == "$(as_user git rev-parse HEAD^2)" ]]
}

@test "two drafts that each commit a file are merged" {
    both two_drafts_merge
}

clashing_commits() {
    new_repository
    draft "echo draft >other; git add other; mkdir d; git mv text d/text || { mv text d; git add -A; }; $(adds a); echo x >loose"
    outside 'echo mine >other; git commit -qam mine'
    for _ in 1 2; do
        run -1 ctl apply
        is_sound '?? loose'
        [[ $(subjects) == 'first mine' && $(as_user git branch | wc -l) == 2 ]]
    done
    run -1 follow_advice 'To merge it'
    says 'CONFLICT (content): Merge conflict in other'
    [[ $(<a) == a && -e d/text ]]
}

@test "commits that clash arrive as a branch, and the command that is offered merges it" {
    both clashing_commits
}

amends_and_edits() {
    new_repository
    outside "$(adds a)"
    draft 'sed -i 1s/.*/top/ text; git commit -qa --amend -m amended; sed -i 30s/.*/unfinished/ text'
    run -1 ctl apply
    says 'changed text again'
    is_sound
    follow_advice 'instead of yours'
    run -0 ctl apply
    is_sound ' M text'
    [[ $(grep '[a-z]' text | xargs) == 'top unfinished' && $(subjects) == 'amended first' ]]
}

@test "edits after a commit that arrives as a branch wait for the merge, and then follow" {
    both amends_and_edits
}

@test "the advice merges a branch that has no commit in common" {
    new_repository
    draft 'touch a; git add a; git commit -q --amend -m amended'
    run -1 ctl apply
    follow_advice 'To merge it'
    [[ -e a ]]
}

# resume SCRIPT
resume() {
    run -0 jail --draft="$(draft_ids)" bash -ec "$1"
}

commits_from_older_files() {
    new_repository
    draft 'sed -i 1s/.*/top/ text; git add text'
    outside "sed -i 30s/.*/bottom/ text; echo mine >other; git add .; $(adds mine)"
    resume 'git commit -qm drafted'
    run -0 ctl apply
    [[ $method == copy ]] || says 'restores your changes'
    is_sound
    [[ $(grep '[a-z]' text | xargs) == 'top bottom' && $(cat other mine | xargs) == 'mine mine' ]]
}

@test "a resumed draft's commit does not undo a commit that the user made in between" {
    both commits_from_older_files
}

@test "nor does it on a new branch, or on one that the user has switched to" {
    new_repository
    draft 'sed -i 1s/.*/top/ text; git add text'
    outside "$(adds mine)"
    resume 'git switch -qc topic; git commit -qm drafted'
    run -0 ctl apply
    is_sound
    [[ $(as_user git branch --show-current) == topic && -e mine ]]
    outside "git switch -qc later; $(adds later); git switch -q topic"
    draft 'echo new >other; git add other'
    outside 'git switch -q later'
    resume 'git commit -qm again'
    run -0 ctl apply
    is_sound
    [[ $(<other) == new && -e later ]]
}

@test "a resumed draft can still revert the user's commit on purpose" {
    new_repository
    draft 'touch loose'
    outside 'echo mine >other; git commit -qam mine'
    resume 'git revert --no-edit HEAD'
    run -0 ctl apply
    never_says restores
    is_sound '?? loose'
    [[ $(<other) == old ]]
}

in_subdirectory() {
    new_repository
    outside 'mkdir sub; touch sub/file'
    cd sub
    draft 'git log --format=%s'
    says first
}

@test "git finds the repository from a draft of a subdirectory" {
    both in_subdirectory
}

prunes() {
    new_repository
    outside "git switch -qc topic; $(adds t); git switch -q main"
    draft 'git branch -D topic; git reflog expire --expire=now --all; git gc -q --prune=now'
    outside "git switch -q topic; $(adds u); git switch -q main"
    before=$(as_user git cat-file --batch-all-objects --batch-check)
    run -1 ctl apply
    says 'git branch -D topic'
    is_sound
    [[ $(subjects topic) == 'first t u' && $(as_user git cat-file --batch-all-objects --batch-check) == "$before" ]]
}

@test "a draft that deletes a branch and prunes removes no object" {
    both prunes
}

refs_arrive() {
    new_repository
    outside "git branch merged; git branch ahead; git tag fixed; git switch -qc only; $(adds o); git switch -q main
        echo mine >other; git stash -qm mine; git pack-refs --all"
    draft "git branch -qD merged only; git stash drop -q; echo drafted >other; git stash -qm drafted
        git switch -q ahead; $(adds a); git switch -qc new/work; $(adds b); git tag -am v1 v1; git tag -f fixed; git gc -q"
    run -1 ctl apply
    says 'switched to new/work' 'deleted merged' 'git branch -D only' 'is the tag fixed.draft-'
    is_sound
    [[ $(as_user git branch | xargs) == 'ahead main * new/work only' && $(subjects v1) == 'a b first' ]]
    [[ $(subjects ahead) == 'a first' && $(subjects fixed) == first ]]
    run -1 ctl apply
    [[ $(as_user git stash list --format=%gs | xargs) == 'On main: drafted On main: mine' ]]
}

@test "branches, tags, stashes and a switch arrive, and the user's own stay" {
    both refs_arrive
}

packed_on_both_sides() {
    new_repository
    draft "$(adds a)"
    outside 'git pack-refs --all'
    jail --draft="$(draft_ids)" git pack-refs --all
    ctl apply
    is_sound
    [[ $(subjects) == 'a first' ]]
}

@test "a commit arrives although both sides have packed their references" {
    both packed_on_both_sides
}

head_stays() {
    new_repository
    draft "git switch -qc work; $(adds a)"
    outside "$(adds mine)"
    run -1 ctl apply
    is_sound
    follow_advice 'To merge it'
    ctl apply
    is_sound
    [[ $(as_user git branch --show-current) == main && $(subjects --no-merges) == 'a first mine' ]]
    draft "$(adds b)"
    outside 'git switch -qc elsewhere'
    run -1 ctl apply
    is_sound
    [[ $(as_user git branch --show-current) == elsewhere && $(subjects -1 main) == b && ! -e b ]]
}

@test "HEAD stays where the user has committed or switched meanwhile" {
    both head_stays
}

rewrites() {
    new_repository
    outside "$(adds mine)"
    draft 'echo amended >mine; git commit -qam amended --amend'
    run -1 ctl apply
    is_sound
    [[ $(subjects) == 'first mine' && $(<mine) == mine ]]
    follow_advice 'instead of yours'
    ctl apply
    [[ $(subjects) == 'amended first' ]]
    draft "$(adds a)"
    outside 'git reset -q --hard HEAD^'
    run -1 ctl apply
    is_sound
    [[ $(subjects) == first && $(subjects --branches) == 'a amended first' ]]
}

@test "history that either side has rewritten is left for the user to choose" {
    both rewrites
}

staged_survives() {
    new_repository
    draft "sed -i 1s/.*/top/ text; git add text; $(adds a); echo x >theirs; git add theirs"
    outside 'sed -i 30s/.*/staged/ text; echo staged >other; git add .; echo later >other'
    ctl apply
    is_sound 'MM other M  text A  theirs'
    [[ $(as_user git show :other) == staged && $(as_user git show :text | grep '[a-z]' | xargs) == 'top staged' ]]
}

@test "what either side has staged stays staged" {
    both staged_survives
}

unfinished_merges() {
    new_repository
    outside 'git switch -qc topic; echo topic >other; git commit -qam topic; git switch -q main; echo main >other; git commit -qam main'
    draft '! git merge topic'
    run -1 ctl apply
    says 'in the middle of a merge'
    [[ ! -e .git/MERGE_HEAD ]]
    ctl discard
    outside 'git checkout -q other'
    draft "$(adds a)"
    outside '! git merge topic'
    run -1 ctl apply
    [[ -e .git/MERGE_HEAD && $(subjects) == 'first main' && $(subjects --branches) == 'a first main topic' ]]
}

@test "a merge that is unfinished on either side is left alone" {
    both unfinished_merges
}

other_worktrees() {
    new_repository
    outside 'echo inner >.gitignore; git add .; git commit -qm ignores; git worktree add -q ../sibling; git worktree add -q inner'
    draft "rm -rf .git/worktrees/sibling || true; cd inner; $(adds a); git update-ref refs/heads/sibling HEAD"
    run -1 ctl apply
    [[ $(subjects sibling) == 'first ignores' && $(subjects inner) == 'a first ignores' ]]
    for dir in inner ../sibling; do
        run -0 as_user git -C $dir status --porcelain
        [[ -z $output ]]
    done
}

@test "a worktree in the project follows its branch, and one outside keeps its own" {
    both other_worktrees
}

nested() {
    new_repository
    outside "for name in ../origin nested doomed; do git init -q \$name; (cd \$name; $(adds n)); done
        git -c protocol.file.allow=always submodule -q add ../origin module; printf '%s\n' nested doomed made >.gitignore
        git add .; git commit -qm module"
    draft "git init -q made; for name in module nested made; do (cd \$name; $(adds a)); done; git commit -qam moved"
    outside "cd nested; $(adds mine)"
    ctl apply
    is_sound
    [[ $(cd module && subjects) == 'a n' && $(cd nested && subjects --no-merges) == 'a mine n' && $(cd made && subjects) == a ]]
    for dir in module nested made; do (cd $dir && is_sound); done
    draft 'rm -rf doomed' --set AUTORUN_GUARD=off
    run -1 ctl apply
    says 'deletes the repository doomed/.git'
    [[ $(cd doomed && subjects) == n ]]
}

@test "submodules, nested repositories and new ones get their commits, and none is deleted" {
    both nested
}

@test "a draft with no record of its start, as from 0.1.0, still loses no commit" {
    new_repository
    outside 'git branch kept'
    draft "git branch -qD kept; $(adds a)"
    rm -r $STATE/drafts/*/git-v1
    outside "$(adds mine); git branch -f kept"
    ctl apply
    is_sound
    [[ $(subjects --no-merges) == 'a first mine' && $(subjects kept) == 'first mine' ]]
}

@test "a commit whose parent the user has pruned stays in the draft" {
    new_repository
    outside "$(adds mine)"
    draft "git switch -qc work; $(adds a)"
    outside 'git reset -q --hard HEAD^; git reflog expire --expire=now --all; git gc -q --prune=now'
    run -1 ctl apply
    says 'work stays in the draft'
    as_user git fsck --no-dangling
}

@test "apply's git runs none of the repository's programs, and leaves a secret alone" {
    new_repository
    user_file .env canary
    user_script ../spy "touch $PROJECT/ran"
    outside 'cp ../spy .git/spy; git add -f .env; git commit -qm env'
    draft "$(adds a)" --hide $PROJECT/.env
    outside "$(adds mine); cp ../spy .git/hooks/reference-transaction; cp ../spy .git/hooks/post-index-change
        git config core.fsmonitor .git/spy; git config filter.spy.clean .git/spy; echo '* filter=spy' >.git/info/attributes"
    run -0 ctl apply --hide $PROJECT/.env
    [[ ! -e ran && $(<.env) == canary && $(as_user git show HEAD:.env) == canary ]]
    outside 'git branch control'
    [[ -e ran ]]
}

@test "commits arrive where every run must be a draft, on any back end, and add no run to the list" {
    new_repository
    admin_config 'PROJECT_ACCESS = draft' 'AUDIT = required'
    for backend in bwrap landlock; do
        draft "$(adds $backend)"
        ctl apply --backend $backend
        is_sound
    done
    [[ $(subjects) == 'bwrap first landlock' && $(ctl runs | wc -l) == 2 ]]
}

@test "apply is killed while git works, or after it, and is run again" {
    require strace
    new_repository
    for call in wait4 flock fsync renameat syncfs; do
        for ((step = 1; step < 100; step++)); do
            name=$call$step
            draft "echo $name >>text; git add text; $(adds $name)"
            outside "sed -i '1i $name' text; git commit -qam mine"
            run as_user strace -qqo /dev/null -e "inject=/^($call|${call}2)\$:signal=KILL:when=$step" agent-sandbox-ctl apply
            ((status == 0 || status == 137))
            [[ ! -e $(echo $STATE/drafts/*/draft) ]] || ctl apply
            is_sound
            [[ $(grep -cx $name text) == 2 && $(subjects -1 HEAD^2) == "$name" ]]
            ((status)) || break
        done
        ((step > 1)) || fail "apply never calls $call"
    done
}

@test "a stash with no untracked files arrives with its empty tree" {
    new_repository
    draft 'echo new >other; git stash -qu'
    ctl apply
    is_sound
    [[ $(as_user git show stash:other) == new ]]
}

@test "a branch name that the draft chose runs nothing when the advice is pasted" {
    new_repository
    draft "git switch -qc 'x\$(>ran)'; $(adds a)"
    outside "$(adds mine)"
    run -1 ctl apply
    follow_advice 'To merge it'
    [[ ! -e ran && -e a ]]
}

unusual_repositories() {
    for setup in 'git init -q --object-format=sha256' 'git init -q; git config core.splitIndex true' 'git init -q'; do
        find . -mindepth 1 -delete
        user_file "$USER_HOME/.gitconfig" '[user]' name=T email=t@example.org
        outside "$setup; echo x >staged; git add staged"
        draft "$(adds a); for n in {1..120}; do echo \$n >\$'odd\\n '\$n; done; git add .; git commit -qm many"
        ctl apply
        is_sound
        [[ $(subjects) == 'a many' ]]
    done
}

@test "first commits arrive, with odd names, SHA-256 or a split index" {
    both unusual_repositories
}
