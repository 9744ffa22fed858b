# bats file_tags=slow
# seconds: 90
# Drafts: the real project is untouched until apply, and apply loses nothing.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/drafts

DIRECT=$SCRATCH/direct

tree() {
    random-edits --list "$@"
}

commit() {
    echo "git -c user.name=T -c user.email=t@example.org commit -qm $1"
}

# A random project, the same with further edits in $DIRECT, and a draft with those edits.
edit_twice() {
    find . $DIRECT -mindepth 1 -delete 2>/dev/null || true
    as_user random-edits $1 $2
    as_user cp -aT . $DIRECT
    before=$(tree)
    as_user env -C $DIRECT random-edits 1$1 $2
    draft "random-edits 1$1 $2"
    [[ $(tree) == "$before" && $(tree $DIRECT) != "$before" ]]
}

random_rounds() {
    for seed in {1..12}; do
        echo "seed $seed"
        edit_twice $seed 50
        ctl discard
        [[ $(tree) == "$before" && -z $(ls $STATE/drafts) ]]
        draft "random-edits 1$seed 50"
        ctl apply
        diff <(tree $DIRECT) <(tree)
    done
}

@test "random edits in a draft, then apply, equal the same edits made directly; discard leaves all as it was" {
    both random_rounds
}

patch_applies() {
    as_user sh -c 'mkdir d e; seq 9 | tee text gone moved d/f e/f >mode; head -c 999 /dev/urandom >binary; ln -s text link'
    as_user cp -aT . $DIRECT
    edits=$'echo x >>text; echo x >>binary; rm -r gone d e link; echo x >d; mv moved "new\nname"; chmod +x mode
        ln -s d link; mkdir -p n/n; : >n/n/empty; echo "\e[31m" >\xff'
    as_user env -C $DIRECT bash -ec "$edits"
    draft "$edits"
    run -0 ctl diff --stat
    says 'changed  text' 'deleted  gone' 'replaced d' 'added    new\x0aname' 'mode 644 to 755' 'added    n/n/'
    [[ $(ctl diff --json text | jq -c .) == '[{"path":"text","change":"changed","type":"file","conflict":false}]' ]]
    ctl diff | as_user git apply
    diff <(tree $DIRECT) <(tree)
}

@test "diff gives a summary, and a patch that git apply accepts" {
    both patch_applies
}

@test "on a terminal the patch is coloured, and its control bytes are shown" {
    draft $'echo "\e]0;title\a" >odd'
    open_terminal
    type_line 'agent-sandbox-ctl diff'
    wait_for_screen '^\+\\x1b\]0;title'
    terminal capture-pane -p -e | grep -q $'\e\\[32madded'
}

commits_and_resumes() {
    as_user sh -c "git init -q; echo 1 | tee one >two; git add .; $(commit first)"
    draft "echo 2 | tee one >two; mkdir d; echo 2 | tee d/a >d/b; git add .; $(commit second)"
    id=$(ls $STATE/drafts)
    [[ $(ctl runs) == *'(draft)'* && $(as_user git log --format=%s) == first ]]
    ctl apply $id one d/a
    [[ $(cat one two d/*) == $'2\n1\n2' ]]
    run -1 ctl apply nonesuch
    jail --draft=${id##*-} sh -c "echo 3 >one; git add .; $(commit third)"
    ctl apply
    [[ $(as_user git log --format=%s | xargs) == 'third second first' && -z $(as_user git status --porcelain) ]]
    as_user git fsck --strict
    is_rejected --draft=$id
}

@test "a draft is resumed, applied in parts, and brings its commits" {
    both commits_and_resumes
}

conflicts_keep_both() {
    as_user sh -c 'mkdir d other; echo old | tee both deleted quiet theirs d/f >to-dir; echo other >other/f; mkdir swapped; echo old >swapped/f'
    draft 'echo draft | tee both quiet new swapped/f; rm -r deleted d to-dir; mkdir to-dir; echo draft >to-dir/f'
    as_user sh -c 'echo real | tee both deleted theirs new to-dir >d/added; mv swapped away; mv other swapped'
    [[ $(ctl diff --stat) == *'both  CONFLICT'* ]]
    for _ in 1 2; do
        run -1 ctl apply
        [[ $(cat both deleted theirs new to-dir d/* | xargs) == 'real real real real real real' && $(<swapped/f) == other ]]
        [[ $(cat quiet {both,new,swapped/f}.draft-* to-dir.draft-*/* | xargs) == 'draft draft draft draft draft' ]]
    done
    ctl discard
}

@test "what changed on both sides is a conflict, and both versions are kept" {
    both conflicts_keep_both
}

stays_in_bounds() {
    as_user mkdir d e ../outside
    user_file ../outside/f precious
    user_file e/f old
    draft "echo x >d/f; rm -r e; ln -s $USER_HOME/outside e; cp /bin/true setuid; chmod 6755 setuid; mkfifo pipe
        mkdir closed; echo x >closed/f; chmod 0 closed/f closed"
    as_user sh -c 'rmdir d; ln -s ../outside d'
    ctl diff | grep -q closed/f
    run -1 ctl apply
    [[ $(ls ../outside) == f && $(<../outside/f) == precious && -L e && ! -e pipe ]]
    [[ $(stat -c %a setuid closed closed/f | xargs) == '755 0 0' ]]
}

@test "apply follows no link, sets no setuid bit, and copes with closed files" {
    both stays_in_bounds
}

guard_holds() {
    as_user git init -q
    user_file .env canary
    draft 'echo x >.envrc; git config core.pager evil; git config user.name Kept; cat .env'
    never_says canary 'set aside'
    run -0 ctl apply
    says 'set aside'
    [[ ! -e .envrc && $(<.git/config) == *Kept* && $(<.git/config) != *evil* && $(<.env) == canary ]]
    draft 'echo x >.git/hooks/pre-commit' --set AUTORUN_GUARD=off
    run -1 ctl apply
    [[ ! -e .git/hooks/pre-commit ]]
}

@test "secrets stay hidden in a draft, and apply goes through the guard" {
    both guard_holds
}

@test "apply survives a kill at each step" {
    require strace
    as_user sh -c 'mkdir -p d/e gone; seq 3 | tee changed to-dir d/e/f >gone/f'
    edits='echo x >>changed; rm -r to-dir d gone; echo x >d; mkdir -m 500 n; mkdir to-dir; ln -s d to-dir/link'
    as_user cp -aT . $SCRATCH/before
    as_user cp -aT . $DIRECT
    as_user env -C $DIRECT bash -ec "$edits"
    for call in unlinkat mkdirat symlinkat fchmod fsync renameat chmod syncfs; do
        for ((step = 1; step < 100; step++)); do
            find . -mindepth 1 -delete
            as_user cp -aT $SCRATCH/before .
            draft "$edits"
            run as_user strace -qqo /dev/null -e "inject=/^($call|${call}2)\$:signal=KILL:when=$step" agent-sandbox-ctl apply
            ((status == 0 || status == 137))
            [[ ! -e $(echo $STATE/drafts/*/draft) ]] || ctl apply
            diff <(tree $DIRECT) <(tree)
            ((status)) || break
        done
        ((step > 1)) || fail "apply never calls $call"
    done
}

@test "a file that is edited while apply is at work is kept" {
    require strace
    user_file file first
    draft 'echo drafted >file'
    background as-user strace -qqo /dev/null -e inject=fsync:signal=STOP:when=1 agent-sandbox-ctl apply
    wait_for eval '[[ $(grep -rlx drafted .) ]]'
    as_user sh -c 'echo meanwhile >>file'
    wait_for eval "pkill -CONT -P $!; gone $!"
    [[ $(<file) == $'first\nmeanwhile' && $(cat file.draft-*) == drafted ]]
}

@test "out of disk, apply loses nothing and can be run again" {
    mount -t tmpfs -o size=1M,uid=$USER_ID,gid=$USER_ID tmpfs $PROJECT
    defer umount $PROJECT
    cd $PROJECT
    user_file big old
    draft 'head -c 2M /dev/zero >big'
    run -125 ctl apply
    says 'No space left' 'run this again'
    [[ $(ls -A) == big && $(<big) == old ]]
    mount -o remount,size=4M $PROJECT
    ctl apply
    [[ $(stat -c %s big) == 2097152 ]]
}

@test "a secondary group's files get a copy, after a check for room" {
    user_file shared old
    chgrp research shared
    draft 'echo new >shared'
    says 'is a copy' 'secondary group'
    ctl apply
    [[ $(<shared) == new && $(stat -c %G shared) == research ]]
    as_user mkdir $SCRATCH/small
    mount -t tmpfs -o size=1M,uid=$USER_ID tmpfs $SCRATCH/small
    defer umount $SCRATCH/small
    head -c 3M /dev/zero | user_file big
    run -125 jail --draft --set DRAFT_DIR=$SCRATCH/small true
    says 'a copy needs' 'MiB free'
    [[ -z $(ls -A $SCRATCH/small/*) ]]
    open_terminal
    type_line 'agent-sandbox --draft true 2>/dev/tty; echo "ended $?"'
    wait_for_screen 'ended 0'
}

@test "no jail sees a draft's files, and a running one is not applied or resumed" {
    user_config "DRAFT_DIR = $SCRATCH"
    draft 'echo canary >f'
    is_unreadable $SCRATCH/agent-sandbox-drafts-*/*/tree/f --rw $SCRATCH
    id=$(ls $SCRATCH/agent-sandbox-drafts-*)
    background as-user agent-sandbox -q --draft=$id sleep 60
    wait_for pgrep -x sleep -u tester
    run -125 ctl apply
    run -125 ctl discard
    is_rejected --draft=$id
    kill -KILL $!
    wait_for ctl apply
    [[ $(<f) == canary ]]
    is_rejected --draft --set DRAFT_DIR=$PROJECT
}

@test "a draft with no changes is not kept, and the admin can require drafts" {
    user_file input text
    [[ $(jail --draft cat <input) == text && -z $(ls $STATE/drafts) ]]
    admin_config 'PROJECT_ACCESS = draft'
    jail --set PROJECT_ACCESS=write --rw $PROJECT touch new
    [[ ! -e new ]]
    ctl apply
    [[ -e new ]]
}

@test "Landlock can have a draft, and firejail says why not" {
    draft 'touch new' --backend landlock
    [[ ! -e new && $(ctl diff --stat) == 'added    new' ]]
    is_rejected --draft --backend firejail
    says 'user namespace'
}

blocks_hold_under_aliases() {
    user_file blocked/f canary
    as_user mkdir $SCRATCH/alias
    mount --bind $PROJECT $SCRATCH/alias
    defer umount $SCRATCH/alias
    is_readable $SCRATCH/alias/blocked/f --draft --ro $SCRATCH/alias
    admin_config "EXTRA_BLOCKED_PATHS += $PROJECT/blocked"
    is_unreadable $SCRATCH/alias/blocked/f --draft --ro $SCRATCH/alias
    is_unreadable $PROJECT/blocked/f --draft
}

@test "a block in a drafted project holds under the project's other names" {
    both blocks_hold_under_aliases
}

late_changes_are_kept() {
    as_user sh -c "git init -qb main; mkdir build ../results; echo old | tee f gone build/old >../results/precious; git add f; $(commit first)"
    draft "rm -r build; echo draft | tee f >gone; git add f; $(commit drafted); echo x >.git/payload"
    as_user sh -c "mv ../results build; touch build/results/new; rm gone; $(commit mine) --allow-empty; git pack-refs --all"
    [[ $(ctl diff --stat) == *'added    .git/payload'* ]]
    run -1 ctl apply
    [[ -e build/results/precious && ! -e build/old && ! -e gone && $(cat gone.draft-*) == draft ]]
    [[ $(subjects -1 main^1) == mine && $(subjects -1 main^2) == drafted ]]
}

@test "files moved in, deleted or packed meanwhile are conflicts too" {
    both late_changes_are_kept
}
