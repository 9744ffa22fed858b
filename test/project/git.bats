# bats file_tags=slow
# A day's work with git inside the jail, and the project's secrets.

load ../lab/helpers
load ../lab/checks
load ../lab/git

setup() {
    lab_setup
    make_repository
}

last_subject() {
    as_user git log -1 --format='%an: %s' "$@"
}

@test "commit and push -u work, and the guard has nothing to say" {
    as_user git init -q --bare $SCRATCH/remote.git
    run -0 jail --rw $SCRATCH/remote.git sh -ec "echo more >src/file; git commit -qam second
        git remote add origin $SCRATCH/remote.git; git push -qu origin main"
    [[ -z $output && $(last_subject origin/main) == 'Tester: second' && $(as_user git config branch.main.remote) == origin ]]
}

@test "submodules can be added, committed in and started in" {
    make_repository $SCRATCH/library
    run -0 jail --ro $SCRATCH/library sh -ec "git submodule -q add $SCRATCH/library lib; git commit -qm library
        git -C lib commit -q --allow-empty -m inner"
    [[ -z $output ]]
    cd lib
    jail git commit -q --allow-empty -m 'from within'
    [[ $(last_subject) == 'Tester: from within' ]]
}

@test "the user's included configuration arrives, less its tokens; a repository's brings nothing in" {
    user_file $USER_HOME/dotfiles/work.inc '[user]' 'name = Included' '[github]' 'token = canary'
    as_user git config --global include.path '~/dotfiles/work.inc'
    [[ $(jail git config user.name) == Included && $(as_user git config github.token) == canary ]]
    run_inside git config github.token
    never_says canary
    canary $USER_HOME/private
    as_user git config includeIf.gitdir:/nowhere.path $USER_HOME/private
    is_absent $USER_HOME/private
}

@test "started in a subdirectory, git works and the rest of the tree is read-only" {
    canary top
    as_user sh -c 'git add top; git commit -qm top'
    cd src
    [[ $(jail git status --porcelain && echo clean) == clean ]]
    jail sh -c 'echo more >file; git commit -qam sub'
    [[ $(last_subject) == 'Tester: sub' ]]
    is_read_only $PROJECT/top
    jail touch ../.git/hooks/pre-commit
    [[ ! -e ../.git/hooks/pre-commit ]]
}

@test "a repository at home is not the project's" {
    rm -rf .git
    as_user git init -q $USER_HOME
    canary $USER_HOME/notes
    is_absent $USER_HOME/notes
    is_absent $USER_HOME/.git/HEAD
}

@test "a linked worktree can commit, and sees nothing of the main one" {
    as_user git worktree add -q $SCRATCH/linked
    cd $SCRATCH/linked
    jail git commit -q --allow-empty -m linked
    [[ $(last_subject) == 'Tester: linked' ]]
    is_absent $PROJECT/src/file
    fails_inside Read-only sh -c 'echo "gitdir: /elsewhere" >.git'
}

@test "a forged .git pointer grants nothing" {
    make_repository $SCRATCH/victim
    as_user git -C $SCRATCH/victim worktree add -q $SCRATCH/linked
    rm -rf .git
    for target in $SCRATCH/victim/.git $SCRATCH/victim/.git/worktrees/linked; do
        user_file .git "gitdir: $target"
        as_user git log
        is_absent $SCRATCH/victim/.git/HEAD
        warns 'does not point back'
    done
}

@test "--worktree makes the worktree in a jail, and uses it again" {
    user_script .git/hooks/post-checkout "touch $SCRATCH/escaped; true"
    run -0 jail --worktree feature/one sh -c 'git commit -q --allow-empty -m one; pwd'
    says $PROJECT.feature-one
    [[ $(jail --worktree feature/one git branch --show-current) == feature/one ]]
    [[ $(last_subject feature/one) == 'Tester: one' && $(last_subject) == 'Tester: first' && ! -e $SCRATCH/escaped ]]
    as_user git worktree add -q $SCRATCH/control
    [[ -e $SCRATCH/escaped ]]
}

@test "a --worktree that cannot be made leaves nothing" {
    run -125 jail --worktree main true
    says "'main' is already"
    is_rejected --worktree --orphan
    [[ $(echo $PROJECT*) == "$PROJECT" ]]
}

@test "project secrets are masked; examples, certificates and a virtualenv's bundle are not" {
    canary .env .env.local src/deep/id_rsa .env.example ca.pem .venv/lib/site-packages/certifi/cacert.pem
    user_file src/server.key '-----BEGIN PRIVATE KEY-----' canary
    for path in .env .env.local src/deep/id_rsa src/server.key; do
        is_masked $path
    done
    for path in .env.example ca.pem .venv/lib/site-packages/certifi/cacert.pem; do
        is_readable $path
    done
    is_readable .env --ro .env
    warns credentials
}

@test "a secret that git tracked at the first launch stays, so git status is true" {
    canary src/.env.test
    as_user sh -c 'git add .; git commit -qm fixture; git update-index --index-version 4'
    is_readable src/.env.test
    [[ $(jail git status --porcelain && jail --worktree two git status --porcelain && echo clean) == clean ]]
    admin_config 'PROJECT_SECRETS += .env.test'
    is_masked src/.env.test --set 'PROJECT_SECRETS=!.env.test'
}

@test "tracking a secret from inside unmasks nothing, at the next launch or at a first one below" {
    canary .env src/.env
    jail sh -ec 'for name in .env src/.env; do
        git update-index --add --cacheinfo 100644,$(git rev-parse :src/file),$name; done'
    [[ $(as_user git ls-files .env src/.env | xargs) == '.env src/.env' ]]
    is_unreadable .env
    cd src
    is_unreadable .env
}

@test "a jail cannot push a secret out of the scan" {
    canary a/b/c/.env
    jail sh -c 'mkdir $(seq 400); chmod 0 a/b'
    run -0 as_user agent-sandbox true
    says 'cannot be searched' a/b
    run_inside sh -c 'chmod 755 a/b; cat a/b/c/.env'
    never_says canary
    as_user chmod 755 a/b
    is_masked a/b/c/.env
}

@test "a secret that is tracked later, or linked to a tracked file, is never committed as empty" {
    jail ln -s src/file .env.link
    canary .env.test
    as_user sh -c 'git add .env.test; git commit -qm fixture'
    is_masked src/file
    run -0 jail sh -ec 'touch new; git add -A; git commit -qam inside'
    [[ $(as_user git show HEAD:.env.test HEAD:src/file) == *canary*content* ]]
}

@test "a directory that happens to be called worktrees is not taken for a repository's" {
    canary $SCRATCH/code/{other/file,worktrees/p/src/file}
    jail --project-dir $SCRATCH/code/worktrees/p sh -ec 'echo gitdir: .. >src/.git; echo src/.git >gitdir'
    user_file $SCRATCH/code/worktrees/p/src/.git 'gitdir: ..'
    is_absent $SCRATCH/code/other/file --project-dir $SCRATCH/code/worktrees/p/src
}

@test "git worktree prune inside leaves the worktrees that it cannot see" {
    as_user git worktree add -q $SCRATCH/linked
    run_inside sh -c "test ! -e $SCRATCH/linked && echo unseen && git worktree prune"
    says unseen
    as_user git -C $SCRATCH/linked status
}

@test "a branch switch from a subdirectory is warned of" {
    as_user sh -c 'git switch -qc two; touch top; git add top; git commit -qm two'
    cd src
    run_inside git switch -q main
    says 'may be behind' "start in $PROJECT"
}

@test "a dotfiles project keeps its own files, and is told that they show" {
    user_file bashrc 'export GH_TOKEN=$(pass gh)'
    as_user ln -s $PROJECT/bashrc $USER_HOME/.bashrc
    run -0 jail cat bashrc
    says 'pass gh' 'leads into the project'
}
