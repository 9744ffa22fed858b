# bats file_tags=slow
# seconds: 40
# Project secrets are followed by identity, and found anywhere in a large project.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/checks
load ../lab/git
load ../lab/nesting

setup() {
    lab_setup
    make_repository
}

nested() {
    jail --set NESTED_SANDBOXES=true "$@"
}

# Leaves the project as a jail that ran SCRIPT would, whose launcher noted nothing before it was killed.
killed_after() {
    hold_jail "$1 && touch $SCRATCH/signals/done; sleep 600" --set NESTED_SANDBOXES=true "${@:2}"
    kill -STOP "$HELD_PID"
    touch $SCRATCH/signals/go
    wait_for test -e $SCRATCH/signals/done || fail "$(<"$HELD_OUTPUT")"
    kill -KILL "$HELD_PID"
    wait "$HELD_PID" 2>/dev/null || true
    wait_for nothing_runs
}

# More directories than a launch waits for.
make_large() {
    as_user sh -c 'seq -f "bulk/%g" "$1" | xargs mkdir -p' sh "${1:-400}"
}

# For hold_jail: waits until the file is masked, and then reads it.
until_masked() {
    echo "for _ in {1..600}; do [[ -s $1 ]] || break; sleep 0.05; done; echo \"read [\$(cat $1)]\""
}

save_by_rename() {
    as_user sh -c 'echo new-canary >"$1.tmp" && mv "$1.tmp" "$1"' sh "$1"
}

@test "git mv works beside and above a secret, which stays masked" {
    canary apps/web/.env
    user_file apps/api/c code
    user_file apps/web/page code
    as_user sh -c 'mkdir lib; git add apps/api apps/web/page; git commit -qm apps'
    run -0 jail sh -ec 'git mv apps/api/c lib/; git mv apps/web lib/site; git add -A; git commit -qm moved
        echo "read [$(cat lib/site/.env)]"'
    says 'read []'
    [[ $(as_user git ls-files | xargs) == 'lib/c lib/site/page src/file' ]]
    is_masked lib/site/.env
    [[ -z $stderr && $(<lib/site/.env) == canary && -e lib/c && ! -e apps/web ]]
}

@test "with firejail too, also after the directory is moved among installed packages" {
    require firejail
    export SANDBOX_BACKEND=firejail
    canary apps/web/.env
    run -0 jail sh -c 'mkdir node_modules; mv apps/web node_modules; cat node_modules/web/.env; echo moved'
    says moved
    never_says canary
    is_unreadable node_modules/web/.env
    as_user mv node_modules/web .git/web
    is_unreadable .git/web/.env
}

@test "a .env leaves nesting on, and stays masked under whatever name the jail gives it" {
    nesting_agent
    canary .env
    run -0 jail --agent nester bash -c "$RENAME .env .env.example"
    says 'stay hidden as: .env.example'
    never_says NESTED_SANDBOXES 'could rename'
    is_masked .env.example
    [[ -z $stderr ]]
    run -0 jail --agent nester unshare -Urm sh -c 'umount .env.example; mkdir /tmp/p; mount --bind . /tmp/p
        cat .env.example /tmp/p/.env.example; echo tried'
    says tried
    never_says canary
}

@test "a .env that a jail puts in the place of a masked one is guarded" {
    user_file .env DEBUG=canary
    run -0 nested bash -c "echo AIDER_LOAD=planted >new; $RENAME .env old; $RENAME new .env"
    says 'set aside' AIDER_LOAD
    run ! grep -s planted .env
    is_masked old
}

@test "after a kill the next launch finds the secret wherever it went, and says so" {
    canary .env
    local from=.env to
    for to in src/notes node_modules/x/index.js .git/spare; do
        # With the guard on, .git is a mount of its own, into which nothing can be renamed.
        killed_after "mkdir -p $(dirname $to); $RENAME $from $to; : >$from" --set AUTORUN_GUARD=off
        is_masked $to
        warns 'whole project was scanned' $to
        is_masked $to
        [[ $stderr != *scanned* ]]
        from=$to
    done
}

@test "a directory that cannot be searched is hidden while a secret is missing" {
    canary a/.env
    for mode in 0 100 400; do
        killed_after "mkdir shut$mode; mv a shut$mode; chmod $mode shut$mode"
        run -0 jail sh -c "chmod 700 shut$mode; cat shut$mode/a/.env; echo tried"
        says tried 'cannot be searched' shut$mode
        never_says canary
        as_user chmod 700 shut$mode
        is_masked shut$mode/a/.env
        as_user mv shut$mode/a a
    done
}

@test "so is one whose path is too long to open" {
    canary a/.env
    local down='for _ in {1..25}; do n=$(printf %0200d 0); mkdir -p $n; cd $n || break; done'
    killed_after "($down; mv $PROJECT/a .)"
    run -0 as_user bash -c "$down; cat a/.env"
    says canary
    run -0 jail bash -c "$down; cat a/.env; echo tried"
    says tried 'cannot be searched'
    never_says canary
}

@test "a deleted secret is told of once, and a file that gets its inode number is not masked" {
    local project=/var/tmp/on-disk-$RANDOM inode
    install -d -o tester $project
    cd $project
    canary .env
    is_masked .env
    inode=$(stat -c %i .env)
    rm .env
    as_user sh -c 'for i in $(seq 200); do echo innocent >file$i; done'
    local heir
    heir=$(find . -inum "$inode")
    is_readable "${heir:-file1}"
    warns 'cannot find' .env 'whole project was scanned'
    is_readable "${heir:-file1}"
    [[ -z $stderr ]]
    [[ -n $heir ]] || skip "this file system did not use the inode number again"
}

@test "a second launch finds the secret while the first jail keeps renaming it" {
    canary a/.env
    hold_jail "mkdir node_modules; until [[ -e $SCRATCH/signals/stop ]]; do
        mv a node_modules/b; sleep 0.005; mv node_modules/b a; sleep 0.005; done"
    touch $SCRATCH/signals/go
    for _ in {1..25}; do
        run -0 jail sh -c 'for i in 1 2 3 4 5; do cat a/.env node_modules/b/.env 2>&-; done; echo tried'
        says tried
        never_says canary
    done
    touch $SCRATCH/signals/stop
    release_jail
    [[ $status == 0 && $(<a/.env) == canary && -z $(ls -A node_modules) ]]
}

@test "a version that an editor saves is masked, also after its directory was renamed" {
    canary a/.env
    hold_jail "mv a b; until [[ -e b/saved ]]; do sleep 0.05; done; $(until_masked b/.env); mv b node_modules"
    touch $SCRATCH/signals/go
    wait_for test -e b/.env
    as_user mv b/.env b/.env~
    save_by_rename b/.env
    touch b/saved
    release_jail
    says 'read []'
    is_masked node_modules/.env
    [[ -z $stderr && $(<node_modules/.env) == new-canary ]]
    is_masked node_modules/.env~
}

@test "a secret that was saved anew does not keep a launch out of a project where a job is writing files" {
    make_large 3000
    canary .env
    jail true
    background as-user sh -c 'while :; do i=$((i + 1)); mkdir -p out/$i; touch out/$i/result; sleep 0.02; done'
    wait_for test -e out/3
    save_by_rename .env
    is_masked .env
}

@test "a renamed secret that is saved anew between runs stays masked, without a word" {
    canary .env
    nested bash -c "$RENAME .env notes"
    save_by_rename notes
    is_masked notes
    [[ -z $stderr ]]
}

@test "a renamed secret stays masked in a renamed project, and from a directory above or below" {
    rm -r .git
    canary .env src/.env
    killed_after "mkdir src/node_modules; $RENAME .env src/node_modules/one"
    is_masked $PROJECT/src/node_modules/one --project-dir src
    (cd src && killed_after "$RENAME .env two")
    is_masked src/two
    killed_after "$RENAME src/two src/node_modules/three"
    as_user mv $PROJECT $SCRATCH/renamed
    cd $SCRATCH/renamed
    is_masked src/node_modules/three
    is_masked src/node_modules/one
}

@test "a secret cannot be moved out of the project, even if the parent is writable" {
    canary $SCRATCH/code/p/a/.env
    cd $SCRATCH/code/p
    run -0 jail --rw $SCRATCH/code sh -c 'mv a ../out; cat ../out/.env; echo tried'
    says tried
    never_says canary
    [[ $(<a/.env) == canary ]]
}

@test "a secret that is moved onto a tracked fixture's name is not shown" {
    user_file fixtures/.env made-up
    as_user sh -c 'git add .; git commit -qm fixture'
    canary real/.env
    is_readable fixtures/.env
    jail sh -c 'rm -r fixtures; mv real fixtures'
    is_unreadable fixtures/.env
}

@test "nor is one that is moved to where a settings file in home leads" {
    user_file bashrc '# mine'
    as_user ln -s $PROJECT/bashrc $USER_HOME/.bashrc
    user_file .env 'export GH_TOKEN=taken-out' '# canary'
    is_readable $USER_HOME/.bashrc
    nested bash -c "$RENAME .env bashrc"
    for project in . src; do
        inside 'cat ~/.bashrc' '' --project-dir $project
        never_says canary
    done
}

@test "an admin's entry keeps its pins, and nesting off" {
    canary a/.env
    admin_config 'PROJECT_SECRETS += .env'
    fails_inside busy mv a b
    says 'Your admin requires'
    fails_inside unshare --set NESTED_SANDBOXES=true unshare -Urm true
}

@test "a draft masks a secret that had moved, and does not let it move" {
    canary .env
    nesting_agent
    killed_after "$RENAME .env src/notes"
    for method in copy auto; do
        run -0 jail --draft --set DRAFT_METHOD=$method --agent nester \
            sh -c 'echo "read [$(cat src/notes)]"; unshare -Urm true || echo flat'
        says 'read []' flat
    done
    is_masked src/notes
}

@test "a secret that only drafts have seen stays masked after a rename" {
    for method in copy auto; do
        canary $method/.env
        run -0 jail --draft --set DRAFT_METHOD=$method true
        as_user mv $method/.env $method/notes
        run -0 jail --draft --set DRAFT_METHOD=$method sh -c "echo \"read [\$(cat $method/notes)]\""
        says 'read []'
        is_masked $method/notes
    done
}

@test "a draft's patch does not show a real secret" {
    run -0 jail --draft sh -c 'echo drafted >.env; echo shown >plain'
    canary .env
    run -0 ctl diff
    says +shown 'leaves it out'
    never_says canary
    run -0 ctl diff --rw .env
    says canary
}

@test "the user is told when a secret's directory has moved, as .gitignore may not cover it" {
    canary src/.env
    run -0 jail git mv src lib
    says 'stay hidden as: lib/.env' .gitignore
}

@test "a running draft masks a secret that another jail moves in the real project" {
    canary a/.env
    as_user mkdir b
    hold_jail "ls -A b; $(until_masked b/.env)" --draft
    [[ $(<"$HELD_OUTPUT") != *copy* ]] || skip "needs an overlay draft"
    nested bash -c "$RENAME a/.env b/.env"
    release_jail
    [[ $output == *$'\n.env\n'* ]]
    never_says canary
    says 'read []'
    [[ $(<b/.env) == canary ]]
}

@test "a link to a secret costs no nesting, and its target is followed" {
    canary config/.env.local
    as_user ln -s config/.env.local .env
    is_masked .env
    nested sh -ec 'unshare -Urm true; mv config node_modules'
    is_masked node_modules/.env.local
}

@test "40 services with a .env four levels down are all masked, at the first launch and later" {
    for i in {1..40}; do
        canary services/s$i/deploy/prod/.env
        as_user mkdir -p services/s$i/{src,test,docs}/{a,b}
    done
    [[ $(as_user sh -c 'cat services/*/deploy/prod/.env' | wc -l) == 40 ]]
    for _ in first later; do
        run -0 jail sh -c 'echo "read [$(cat services/*/deploy/prod/.env)]"'
        says 'read []'
    done
}

@test "after git add -f inside, a renamed or copied project still masks the file" {
    canary .env
    jail git update-index --add --cacheinfo "100644,$(as_user git hash-object -w /dev/null),.env"
    run_inside git add -f .env
    as_user git ls-files --error-unmatch .env
    as_user cp -a $PROJECT $SCRATCH/copied
    as_user mv $PROJECT $SCRATCH/renamed
    for project in copied renamed; do
        cd $SCRATCH/$project
        is_unreadable .env
    done
}

@test "a committed fixture is visible in a fresh clone" {
    canary src/.env.test
    as_user sh -c "git add .; git commit -qm fixture; git clone -q . $SCRATCH/clone"
    cd $SCRATCH/clone
    is_readable src/.env.test
    [[ -z $stderr ]]
}

@test "a new secret deep in a large project is masked during the run, and remembered" {
    make_large
    jail true
    canary bulk/7/deep/.env
    make_repository $PROJECT/bulk/8/deep/inner
    hold_jail "$(until_masked bulk/7/deep/.env)"
    release_jail
    says 'read []' 'hidden from now on' bulk/7/deep/.env
    is_masked bulk/7/deep/.env
    [[ -z $stderr ]]
    run -0 jail git -C bulk/8/deep/inner config core.fsmonitor planted
    says fsmonitor
}

@test "with firejail such a secret stops the run, and is masked in the next" {
    require firejail
    export SANDBOX_BACKEND=firejail
    make_large
    jail true
    canary bulk/7/deep/.env
    run -125 jail sleep 60
    says 'start it again' bulk/7/deep/.env
    is_unreadable bulk/7/deep/.env
}

@test "a series of short runs gets through a large project" {
    make_large 2500
    jail true
    canary bulk/999/deep/.env
    for _ in {1..100}; do
        run -0 jail true
        [[ -z $output ]] || break
    done
    says bulk/999/deep/.env
    is_masked bulk/999/deep/.env
}

@test "a project that was never scanned in full, or not for a new name, is scanned before the command starts" {
    make_large
    jail true
    canary bulk/7/deep/.env bulk/7/deep/token.txt
    rm $STATE/projects/*/scan.v1
    is_masked bulk/7/deep/.env
    is_masked bulk/7/deep/token.txt --set PROJECT_SECRETS+=token.txt
}

@test "a slow first scan says what it is doing" {
    require strace
    make_large 200
    run -0 as_user strace -f -o /dev/null -e trace=getdents64 -e inject=getdents64:delay_enter=3ms \
        agent-sandbox --dry-run true
    says "scanning all of $PROJECT for secrets"
    [[ $(grep -c 'scanning all' <<<"$output") == 1 ]]
}

@test "launches at the same time lose none of each other's secrets" {
    local pids=() i
    for i in {1..8}; do canary $SCRATCH/p$i/.env; done
    for i in {1..8}; do
        jail --project-dir $SCRATCH/p$i true 2>/dev/null 3>&- &
        pids+=($!)
    done
    wait "${pids[@]}"
    for i in {1..8}; do
        as_user mv $SCRATCH/p$i/{.env,notes}
        is_masked $SCRATCH/p$i/notes --project-dir $SCRATCH/p$i
    done
}

@test "the user is told once of each hidden file, the agent always, and the way to show one works" {
    canary .env src/.env.local
    run -0 jail true
    says 'hidden from the jail: .env, src/.env.local' '--rw PATH'
    ((${#lines[@]} == 1))
    run -0 jail true
    [[ -z $output ]]
    canary src/id_rsa
    run -0 jail true
    says 'hidden from the jail: src/id_rsa.'
    run -0 jail cat /run/agent-sandbox/note.md
    says src/.env.local src/id_rsa '--rw PATH'
    is_readable src/id_rsa --rw src/id_rsa
    inside 'cat /run/agent-sandbox/note.md' '' --rw src/id_rsa
    says 'secrets: .env, src/.env.local.'
}
