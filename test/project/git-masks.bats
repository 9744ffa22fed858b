# bats file_tags=slow
# seconds: 40
# Git and masked files: no command commits a mask or costs the real file.

load ../lab/helpers
load ../lab/checks
load ../lab/backends
load ../lab/git

setup() {
    lab_setup
    make_repository
}

# succeeds SCRIPT [OPTION...]: every command succeeds inside. The notice of newly hidden files is left out of $output.
succeeds() {
    run -0 jail "${@:2}" sh -ec "$1"
    output=$(sed '/^agent-sandbox: .* hidden from the jail: /d' <<<"$output")
}

# The same, and none prints anything.
quietly() {
    succeeds "$@"
    [[ -z $output ]]
}

# Of every commit that a branch or the stash reaches.
never_committed() {
    [[ -z $(as_user git log --all --format=%s -- "$@") ]]
}

are_whole() {
    local path
    for path; do [[ $(<"$path") == canary ]]; done
}

# After the first launch, so that it is masked. The user then edits it.
colleague_commits() {
    jail true
    user_file $1 shared
    as_user sh -ec 'git add -f "$1"; git commit -qm fixture' sh $1
    canary $1
}

edit_survives() {
    are_whole $1
    [[ $(as_user git status --porcelain) == " M $1" && $(as_user git ls-files -v $1) == "H $1" ]]
    [[ $(as_user git log --all --format=%s -- $1) == fixture ]]
    as_user git fsck --no-dangling
}

adds_all_but_masks() {
    start_afresh
    canary .env 'src/a b/.env' notes data/raw
    quietly 'test -z "$(git status --porcelain)"; echo new >new; git add -A; git commit -qm inside
        echo more >new; git add .; git commit -qm again' --hide notes --hide data
    [[ $(as_user git show HEAD:new) == more ]]
    never_committed .env '*/.env' notes data
    as_user git reset -q --hard
    are_whole .env 'src/a b/.env' notes data/raw
    [[ $(as_user git status --porcelain .env) == '?? .env' ]]
}

@test "an untracked mask counts as ignored, and survives a reset outside" {
    require firejail
    on_each adds_all_but_masks bwrap firejail
}

@test "stash and clean leave read-only untracked files in place, and do the rest" {
    canary .envrc
    canary data/raw
    for command in 'stash -qu' 'stash -q --all' 'clean -fdq' 'clean -fdxq'; do
        quietly "echo x >scrap; git $command; test ! -e scrap" --ro data
        are_whole .envrc data/raw
    done
    succeeds 'git stash pop -q; test -e scrap; git add .envrc; git commit -qm envrc' --ro data
    [[ $(as_user git show HEAD:.envrc) == canary ]]
}

@test "so it does for a git that is not the stub, and for one with no variables" {
    canary .env 'src/[a] "b"/.env'
    quietly 'echo 1 >one; /usr/bin/git add -A; echo 2 >two; env -i HOME=$HOME PATH=$PATH git add -A; git commit -qm in'
    [[ $(as_user git ls-files | xargs) == 'one src/file two' ]]
}

@test "add -f leaves a mask out, and any other git refuses it" {
    canary .env other
    run -0 jail git add -f .env other
    says '.env is hidden'
    fails_inside 'git cannot add it' /usr/bin/git add -f .env
    fails_inside 'git cannot add it' sh -c '/usr/bin/git add -fN .env; /usr/bin/git commit -qam empty'
    quietly 'git reset -q .env; git add -f .; git commit -qm in'
    [[ $(as_user git ls-files | xargs) == 'other src/file' ]]
}

@test "a mask is left out even if .gitignore asks for it" {
    canary .env
    user_file .gitignore '!.env'
    quietly 'git add -A; git commit -qm in; touch new; git stash -qu; test ! -e new'
    never_committed .env
}

@test "the user's ignore file, attributes and exported settings still apply" {
    canary .env junk
    user_file $USER_HOME/ignored junk
    user_file $USER_HOME/.config/git/attributes 'src/file ours'
    as_user git config --global core.excludesFile '~/ignored'
    export GIT_CONFIG_PARAMETERS="'user.name=Exported'"
    for git in git /usr/bin/git; do
        succeeds "$git status --porcelain; $git check-attr ours src/file; $git config user.name"
        [[ $output == $'src/file: ours: set\nExported' ]]
    done
    user_file local-list junk local-list
    as_user git config core.excludesFile local-list
    quietly 'git status --porcelain'
}

@test "clean -X empties an ignored directory around a mask" {
    canary out/deep/.env out/deep/old out/old kept
    user_file .git/info/exclude out/
    quietly 'git clean -qfdX'
    [[ $(find out kept -type f) == $'out/deep/.env\nkept' ]]
}

@test "a file with a mask's name elsewhere is an ordinary file" {
    canary .env
    for git in git /usr/bin/git; do
        succeeds "cd /tmp; $git init -q; echo own >.env; $git add -A; $git show :.env"
        [[ $output == own ]]
    done
}

@test "stash -u, stash --all and clean do the rest" {
    canary .env new/.env data/raw
    user_file .gitignore '*.o' new/.env
    as_user sh -c 'git add .gitignore; git commit -qm ignore; git config alias.wipe "clean -qfdx"'
    local make='touch a a.o new/b; echo more >src/file' back='git stash pop -q; test -e a; test -e a.o; grep -q more src/file'
    for command in 'stash -qu' 'stash push -qum note' 'stash save -qu a note'; do
        quietly "$make; git $command; test ! -e a; test ! -e new/b; test -e a.o; git diff --quiet; $back" --hide data
    done
    for command in 'stash -q --all' '-C src stash push -qam note' 'stash save -qa a note'; do
        quietly "$make; git $command; test ! -e a; test ! -e a.o; test ! -e new/b; git diff --quiet
            test -z \"\$(git ls-tree -r --name-only stash^3 | grep env)\"; $back" --hide data
    done
    quietly "$make; git stash -qa -- a.o src; test ! -e a.o; test -e a; $back" --hide data
    quietly "$make; git clean -qfd; test ! -e a; test ! -e new/b; test -e a.o" --hide data
    quietly "$make; git clean -qfdX; test -e a; test ! -e a.o" --hide data
    for command in 'clean -qfdx' '-C src clean -qfdx ..' wipe; do
        quietly "$make; git $command; test ! -e a; test ! -e a.o; test ! -e new/b" --hide data
    done
    are_whole .env new/.env data/raw
}

DAYS_WORK='test -z "$(git status --porcelain)"; git diff --exit-code; git diff --exit-code HEAD
    echo 1 >src/file; echo 1 >new; git add -A; git commit -qm one
    echo 2 >src/file; git commit -qam two
    echo 3 >src/file; git commit -qm three .
    echo 4 >src/file; git stash -q; grep -q 3 src/file; git stash pop -q; grep -q 4 src/file
    rm new; test "$(git status --porcelain | xargs)" = "D new M src/file"
    git reset -q --hard; test -e new
    git switch -qc side HEAD~; echo 5 >side; git add side; git commit -qm side; git merge -q --no-edit main; git switch -q main
    test -z "$(git status --porcelain)"'

works_around_tracked_mask() {
    start_afresh
    colleague_commits .env.test
    quietly "$DAYS_WORK"
    edit_survives .env.test
}

@test "a secret that a colleague commits later is no obstacle, and the user's edit of it survives" {
    require firejail
    on_each works_around_tracked_mask bwrap firejail
}

@test "that holds with a split index, and the mask reads as empty" {
    as_user git config core.splitIndex true
    colleague_commits .env.test
    is_masked .env.test
    quietly "$DAYS_WORK"
    edit_survives .env.test
}

@test "an edit of the same size, within one second of git add, still shows outside" {
    jail true
    user_file .env.test shared
    as_user sh -ec 'git config core.trustctime false; touch -d @1000000000 .env.test; git add .; git commit -qm fixture
        echo canary >.env.test; touch -d @1000000000 .env.test .git/index'
    quietly 'echo 1 >src/file; git commit -qam one'
    edit_survives .env.test
}

@test "a hidden program, and files in a hidden directory, count as unchanged" {
    user_script deploy 'true'
    as_user sh -c 'git add deploy; git commit -qm program'
    colleague_commits data/raw
    quietly "$DAYS_WORK; git rebase -q main side" --hide data --hide deploy
    edit_survives data/raw
    [[ $(as_user git log --all --format=%s deploy) == program ]]
}

@test "a comparison with a commit never shows a tracked mask as deleted, and still shows a fresh edit" {
    colleague_commits .env.test
    # Git would get it wrong about one time in ten.
    succeeds 'for _ in $(seq 40); do git diff-index HEAD; git diff HEAD; done
        echo 1 >src/file; git add src; git commit -qm one; echo 2 >src/file; git diff --name-only HEAD
        git checkout -q src; ls -A /tmp'
    [[ $output == src/file ]]
    edit_survives .env.test
}

# The branch `without` has no .env.test, and `other` has another version. Git has seen the file as it is.
branches_around_mask() {
    jail true
    as_user sh -ec 'git branch without; echo shared >.env.test; git add .; git commit -qm fixture
        git switch -qc other; echo other | tee .env.test >src/file; git commit -qam other
        git switch -qc ahead main; echo 1 >ahead; git add .; git commit -qm ahead
        git switch -q main; touch -d @1000000000 .env.test; git status -s; git commit -qm own --allow-empty'
}

@test "uncommitted edits to a tracked mask stop a rebase, and a switch that would remove it" {
    branches_around_mask
    succeeds 'git rebase -q ahead'
    canary .env.test
    fails_inside 'may have uncommitted edits' git rebase --autostash without
    fails_inside 'would be overwritten' git switch without
    fails_inside 'may have uncommitted edits' git pull --rebase --autostash . without
    succeeds 'git switch -q ahead; git checkout -q main; echo x >src/file; git checkout -q .'
    [[ $(as_user git status -sb | xargs) == '## main M .env.test' ]]
    are_whole .env.test
    as_user git rebase -q --autostash ahead
    as_user git pull -q --rebase --autostash . without
}

@test "so does an edit that is made during the run" {
    branches_around_mask
    hold_jail 'sleep 1.5; git rebase ahead || echo stopped'
    canary .env.test
    release_jail
    says 'may have uncommitted edits' stopped
    as_user git rebase -q --autostash ahead
}

@test "a merge that would write a tracked mask stops before it changes anything" {
    branches_around_mask
    as_user sh -ec 'echo 1 >notes; git add notes; git commit -qm notes; echo unfinished >notes'
    fails_inside 'would change .env.test' git merge other
    fails_inside 'would be overwritten' git cherry-pick other
    [[ $(as_user git status --porcelain) == ' M notes' ]]
    succeeds 'git cherry-pick ahead; git revert --no-edit HEAD; git merge -q --no-edit ahead; test -e ahead'
    [[ $(as_user git status --porcelain) == ' M notes' && $(<notes) == unfinished ]]
    as_user git cherry-pick other
    as_user git merge -q --no-edit other
    [[ $(<.env.test) == other ]]
}

@test "a git that is not the stub commits a tracked mask as unchanged" {
    colleague_commits .env.test
    quietly 'echo 1 >src/file; /usr/bin/git commit -qam one; touch new; /usr/bin/git add -A; /usr/bin/git commit -qm two'
    edit_survives .env.test
}

@test "a repository's own filter does not commit a mask" {
    require git-lfs
    as_user sh -ec 'git lfs install --skip-repo; cd src; git lfs track .env.test; git add .; git commit -qm lfs'
    colleague_commits src/.env.test
    fails_inside 'Permission denied' /usr/bin/git commit -qam empty
    quietly 'echo 1 >src/file; git add -A; git commit -qam one; echo 2 >src/file; git stash -q'
    edit_survives src/.env.test
}

@test "masks that move with their directory are still left alone" {
    colleague_commits src/.env.test
    canary src/.env
    succeeds 'git mv src moved; git commit -qam moved; git status --porcelain; touch new; git add -A; git commit -qm new
        touch junk; git clean -qfdx; echo 1 >new; git stash -qa; git stash pop -q; git reset -q --hard'
    [[ $output == 'agent-sandbox: warning: hidden files were moved'*'still covers them' ]]
    are_whole moved/.env moved/.env.test
    never_committed '*/.env'
    [[ $(as_user git show HEAD:moved/.env.test) == shared && $(as_user git diff --name-only) == moved/.env.test ]]
}

@test "switching to a branch that lacks the masked file, and back, keeps the file" {
    colleague_commits .env.test
    as_user git checkout -q .env.test
    run -0 jail sh -ec 'git switch -qc old HEAD~; git add -A; git commit -q --allow-empty -m old; git switch -q main
        git status --porcelain --branch'
    [[ ${lines[-1]} == '## main' && $(<.env.test) == shared ]]
    canary .env.test
    edit_survives .env.test
}

@test "a merge does not take over an untracked mask, as it would not outside" {
    as_user sh -ec 'git worktree add -q ../side; cd ../side; echo theirs >.env; git add .env; git commit -qm side'
    canary .env
    fails_inside 'would be overwritten' git merge side
    as_user git reset -q --hard
    are_whole .env
}

@test "masks in a submodule and in a nested repository are left alone" {
    make_repository $SCRATCH/library
    as_user sh -ec "git submodule -q add $SCRATCH/library lib; git commit -qm library; echo nested >.git/info/exclude"
    make_repository nested
    jail true
    canary lib/.env.test
    as_user sh -ec 'git -C lib add .; git -C lib commit -qm fixture; git commit -qam newer'
    canary lib/.env nested/.env
    quietly 'git status --porcelain; for dir in lib nested; do
        touch $dir/new; git -C $dir add -A; git -C $dir commit -qm in; git -C $dir clean -qfdx; done'
    [[ $(as_user git -C lib show --format= --name-only) == new && $(as_user git -C nested show --format= --name-only) == new ]]
}

@test "a file with a repository's own filter can be masked during the run" {
    user_file .gitattributes 'late filter=theirs'
    hold_jail 'until [[ -e late && ! -s late ]]; do sleep 0.05; done; cat late' --hide late
    canary late
    release_jail
    says 'Permission denied'
}

@test "a file that is masked during the run is left alone too" {
    hold_jail 'until [[ -e late && ! -s late ]]; do sleep 0.05; done; set -e
        touch new; /usr/bin/git add -A; git add -A; git commit -qm in; ! /usr/bin/git add -f late' --hide late
    canary late
    release_jail
    [[ $status == 0 && $(as_user git ls-files | xargs) == 'new src/file' ]]
    says 'git cannot add it'
}

@test "a login shell that resets PATH still gets the stub" {
    canary .env
    cp /etc/profile /etc/profile.real
    defer mv /etc/profile.real /etc/profile
    root_file /etc/profile PATH=/usr/bin:/bin
    quietly "bash -lec 'touch new; git stash -q --all; test ! -e new'"
    [[ $(<.env) == canary ]]
}
