# bats file_tags=slow
# seconds: 60
# shellcheck disable=SC2016
# The guard keeps what a person did, asks when it cannot tell, and fails closed.

load ../lab/helpers
load ../lab/checks
load ../lab/guard

VSCODE=.vscode/settings.json
PENDING=$USER_HOME/.local/state/agent-sandbox/pending

# The launcher has noted in the run's snapshot that no mount is left on that path.
is_exposed() {
    tail -qc $((${#1} + 1)) "$PENDING"/* | grep -aqF "$1"
}

## Whose change is it?

@test "what is edited outside while the jail sleeps is kept, and what it planted before is not" {
    user_file $VSCODE '{}'
    as_user sh -c 'echo one >.envrc; git add .; git commit -qm settings'
    sleep_in_jail 'git config alias.planted status'
    as_user sh -c 'echo two >.envrc; git config alias.mine status; mkdir .husky; echo mine >.husky/pre-commit'
    user_file $VSCODE '{"python.defaultInterpreterPath": "mine"}'
    wait_for grep -qa defaultInterpreterPath $STATE/pending/*
    wake_jail
    says alias/planted
    never_says alias/mine .envrc .husky .vscode
    [[ $(<.envrc) == two && $(<$VSCODE) == *mine* && -e .husky/pre-commit && $(as_user git config alias.mine) == status ]]
}

@test "a jail that wakes up, plants and sleeps again is not taken to be idle" {
    run -0 jail bash -c 'mkfifo pipe; exec 7<>pipe; read -t 0.5 -u 7; echo planted >.exrc; read -t 1.5 -u 7; true'
    says .exrc
    [[ ! -e .exrc ]]
}

@test "an edit outside two sleeping jails is kept, and a third jail's plant is not taken for one" {
    as_user sh -c 'echo one >.envrc; git add .; git commit -qm envrc'
    as_user mkfifo "$SCRATCH/go"
    background as-user agent-sandbox -q --rw "$SCRATCH/go" sh -c "read -r _ <$SCRATCH/go; echo evil >.envrc"
    first=$!
    HELD_PID=$first wait_for watches_project
    sleep_in_jail true
    as_user sh -c 'echo two >new; mv new .envrc'
    wait_for eval '[[ $(cat "$PENDING"/* | grep -ao two | wc -l) == 4 ]]'
    wake_jail
    [[ -z $output && $(<.envrc) == two ]]
    # The sleeping jail sees this plant come, and is stopped while it goes.
    hold_jail 'echo planted >.envrc; sleep 1; echo two >.envrc'
    touch "$SCRATCH/signals/go"
    wait_for grep -aq planted "$PENDING"/*
    kill -STOP $first
    release_jail
    echo | as_user tee "$SCRATCH/go" >/dev/null
    kill -CONT $first
    wait $first
    [[ $(<.envrc) == two ]]
}

@test "a jail that starts later does not undo what an idle one kept" {
    sleep_in_jail true
    as_user git config alias.mine status
    wait_for grep -qa 'mine = status' $STATE/pending/*
    run -0 jail true
    [[ -z $output ]]
    wake_jail
    as_user git mine
}

@test "a read-only file that is saved outside is kept, unless the jail has nested" {
    user_file .envrc one
    hold_jail true --agent claude
    as_user sed -i s/one/two/ .envrc
    release_jail
    says '.envrc was replaced outside'
    [[ $(<.envrc) == two ]]
    run -0 jail --agent claude bash -ec "echo evil >new; $RENAME . new .envrc"
    says 'set aside' .envrc
    [[ $(<.envrc) == two ]]
}

@test "a read-only file that is removed outside leaves its name free to create, and that is set aside" {
    user_file .envrc mine
    hold_jail 'echo planted >.envrc'
    as_user rm .envrc
    wait_for is_exposed "$PROJECT/.envrc"
    release_jail
    says 'set aside' .envrc
    never_says Read-only
    [[ ! -e .envrc || $(<.envrc) == mine ]]
}

@test "another jail's plant, which was read-only in this one, is not put back in place of this one's" {
    signals=$SCRATCH/first
    as_user mkdir $signals
    background as-user agent-sandbox -q --rw $signals sh -c "echo one >.envrc; until [ -e $signals/go ]; do sleep 0.05; done"
    first=$!
    wait_for test -s .envrc
    hold_jail 'echo two >.envrc'
    touch $signals/go
    wait $first
    wait_for is_exposed "$PROJECT/.envrc"
    release_jail
    says 'set aside' .envrc
    [[ ! -e .envrc ]]
}

@test "the jail's own commit is no checkout, whatever git does next" {
    plant='echo evil >.envrc; git add .envrc'
    for script in "git reset -q --hard HEAD~; $plant; git commit -qm x" \
        "$plant; git commit -qm x; git commit -qm y --allow-empty; git reset -q --hard HEAD~" \
        "$plant; git switch -q --detach HEAD~" \
        "$plant; git commit -qm x; git switch -q --detach HEAD~; git switch -q -" \
        "$plant; git commit -qm x; git gc -q; git switch -q --detach HEAD~; git switch -q -"; do
        as_user sh -ec 'git switch -qfC main $(git rev-list --max-parents=0 HEAD); git commit -qm two --allow-empty'
        run -0 jail sh -ec "${script/evil/evil$RANDOM}"
        says 'set aside' .envrc
        [[ ! -e .envrc ]]
    done
}

@test "what a pull brings is left in place, with the jail's commits before and after it" {
    as_user git clone -q . "$SCRATCH/remote"
    as_user sh -ec 'cd "$1"; echo theirs >.envrc; git add .; git commit -qm envrc' sh "$SCRATCH/remote"
    run -0 jail --ro "$SCRATCH/remote" sh -ec "touch a; git add a; git commit -qm a; git pull -q --rebase $SCRATCH/remote
        touch b; git add b; git commit -qm b"
    says '.envrc changed with a git checkout'
    [[ $(<.envrc) == theirs ]]
}

@test "two jails do not put back each other's plant" {
    sleep_in_jail true
    run -0 jail git config alias.x '!evil'
    says alias/x
    wake_jail
    never_says 'set aside'
    run -1 as_user git config alias.x
}

## accept

@test "an accepted change stays, while another jail runs and when a later one makes it again" {
    hold_jail 'git config core.pager evil'
    run -0 jail sh -c 'echo wanted >.envrc; git config alias.x status'
    ctl accept
    release_jail
    says core/pager
    never_says .envrc alias/x
    [[ $(<.envrc) == wanted && $(as_user git config alias.x) == status ]]
    as_user sh -c 'rm .envrc; git config --unset alias.x'
    run -0 jail sh -c 'echo wanted >.envrc; git config alias.x status'
    [[ -z $output && $(<.envrc) == wanted ]]
    run -0 jail git config alias.x '!other'
    [[ $(as_user git config alias.x) == status ]]
}

@test "an accepted file stays though a running jail last knew an older version" {
    signals=$SCRATCH/first
    as_user mkdir $signals
    as_user mkfifo $signals/wake
    background as-user agent-sandbox -q --rw $signals sh -c "read -r _ <$signals/wake; rm .envrc
        until [ -e $signals/go ]; do sleep 0.05; done"
    first=$!
    HELD_PID=$first wait_for watches_project
    user_file .envrc older
    wait_for grep -aq older "$PENDING"/*
    echo | as_user tee $signals/wake >/dev/null
    wait_for test ! -e .envrc
    run -0 jail sh -c 'echo wanted >.envrc'
    ctl accept
    touch $signals/go
    wait $first
    [[ $(<.envrc) == wanted ]]
}

@test "accept takes an id's last part, shows a moved line, and merges with later keys" {
    as_user sh -c 'printf "%s\n" exit evil >.envrc; git add .; git commit -qm envrc'
    run -0 jail sh -c 'printf "%s\n" evil exit >.envrc; git config alias.x status'
    id=$(ls $STATE/runs)
    as_user git config user.name Later
    run -0 ctl accept --show ${id##*-}
    says '+ evil' '- evil'
    ctl accept ${id##*-} .git
    [[ $(as_user git config alias.x) == status && $(as_user git config user.name) == Later && $(<.envrc) == exit* ]]
}

small_project() {
    as_user cp -a . $SCRATCH/before
    mount -t tmpfs -o size=1M,uid=$USER_ID,gid=$USER_ID tmpfs $PROJECT
    defer umount $PROJECT
    cd $PROJECT || return
    as_user cp -aT $SCRATCH/before .
}

@test "on a full disk accept leaves the old file whole, and works later" {
    small_project
    jail git config alias.x status
    before=$(<.git/config)
    run ! as_user sh -c 'cat /dev/zero >filler'
    run -1 ctl accept
    says 'No space left'
    [[ $(<.git/config) == "$before" && -z $(find .git -name '*.tmp') ]]
    rm filler
    ctl accept
    as_user git x
}

## The question

plant_in_terminal() {
    open_terminal
    type_line "agent-sandbox -q sh -c '$1'; echo ended \$?"
    wait_for_screen 'Put them back now'
}

@test "husky works inside, and one question at the end puts its hooks back" {
    use_tool node husky
    user_file package.json '{"scripts": {"prepare": "husky"}}'
    user_file .husky/pre-commit 'echo husky has run'
    plant_in_terminal 'npm install --offline --no-audit && git commit --allow-empty -m x'
    screen_has 'husky has run'
    [[ $(screen_text | grep -c agent-sandbox:) == 1 ]]
    screen_has '\.husky/_ \([0-9]+ files\)'
    type_line d
    wait_for_screen '^\+ +hooksPath = \.husky/_'
    wait_for_screen 'in 600 s'
    type_line y
    wait_for_screen 'ended 0'
    [[ $(as_user git commit --allow-empty -m y 2>&1) == *'husky has run'* ]]
}

@test "with n, Ctrl-C or no answer the change stays aside, and the status is the command's" {
    open_terminal
    for answer in n C-c ''; do
        type_line "clear; agent-sandbox -q sh -c 'echo x >.envrc; exit 3'; echo ended \$?"
        wait_for eval "terminal capture-pane -p | grep -q 'Put them back now' && ! terminal capture-pane -p | grep -q '^ended'"
        if [[ $answer == n ]]; then type_line n; elif [[ $answer ]]; then press "$answer"; fi
        wait_for eval "terminal capture-pane -p | grep -q 'ended 3'"
        [[ ! -e .envrc ]]
    done
}

@test "what was typed during the run is no answer, and a job in the background is not asked" {
    open_terminal
    type_line "agent-sandbox -q sh -c 'echo x >.envrc; touch started; until [ -e go ]; do sleep 0.05; done'; echo ended \$?"
    wait_for test -e started
    type_line y
    wait_for_screen '^y$'
    as_user touch go
    wait_for_screen 'Put them back now'
    type_line n
    wait_for_screen 'ended 0'
    type_line "agent-sandbox -q sh -c 'echo x >.exrc' & wait; echo waited \$?"
    wait_for_screen 'waited 0'
    [[ ! -e .envrc && ! -e .exrc && $(screen_text | grep -c 'Put them back now') == 1 ]]
}

## Failing closed

# is_undone BEFORE AFTER: a jail changes the editor's settings, and the program in them is gone afterwards.
is_undone() {
    user_file $VSCODE "$1"
    user_file new "$2"
    run -0 jail cp new $VSCODE
    says 'set aside'
    [[ $(<$VSCODE) == "$1" || $(<$VSCODE) != *evil* ]]
}

@test "a file that cannot be parsed, a reordered key and a key in a language block are set aside" {
    is_undone '{}' '{"git.path": "evil", '
    is_undone '{}' "{\"git.path\": \"evil\", \"a\": $(printf '[%.0s' {1..210})$(printf ']%.0s' {1..210})}"
    is_undone '{"git.path": "evil", "git.path": "git"}' '{"git.path": "git", "git.path": "evil"}'
    is_undone '{"git.path": "git"}' '{"git.path": "git", "git.path": "git"}'
    is_undone '{}' '{"[python]": {"python.defaultInterpreterPath": "evil"}}'
    is_undone '{}' '{"terminal": {"integrated": {"defaultProfile": "evil"}}}'
    user_file new '{"[python]": {"editor.rulers": [80]}}'
    run -0 jail cp new $VSCODE
    [[ -z $output && $(<$VSCODE) == *rulers* ]]
}

@test "a project that is renamed during the run, or after a kill, is still checked" {
    hold_jail 'git config core.fsmonitor evil'
    as_user mv $PROJECT $USER_HOME/renamed
    release_jail
    says renamed/.git/config
    run -1 as_user git config core.fsmonitor
    kill_jail 'git config core.fsmonitor evil'
    as_user mv $USER_HOME/renamed $PROJECT
    run -0 jail --project-dir $SCRATCH true
    says project/.git/config
    run -1 as_user git config core.fsmonitor
}

@test "a project that cannot be found is warned of at each launch, until it is" {
    kill_jail 'git config core.fsmonitor evil'
    as_user mkdir $SCRATCH/{far,other}
    as_user mv $PROJECT $SCRATCH/far/away
    cd $SCRATCH/other
    for _ in 1 2; do
        run -0 jail true
        says 'have not been checked' "$PROJECT is gone"
    done
    cd $SCRATCH/far/away
    run -0 jail true
    says core/fsmonitor
    [[ -z $(ls $STATE/pending) ]]
}

@test "a new repository at a killed run's path is untouched" {
    for removed in $PROJECT $PROJECT/.git; do
        as_user git config core.sshCommand old
        kill_jail true
        cd /
        rm -rf $removed
        as_user git init -q $PROJECT
        cd $PROJECT
        as_user git config core.sshCommand new
        run -0 jail true
        never_says 'set aside'
        [[ $(as_user git config core.sshCommand) == new && -z $(ls $STATE/pending) ]]
    done
}

@test "a check that a full disk stops is tried again at each launch" {
    small_project
    run -0 jail sh -c 'git config core.fsmonitor evil; cat /dev/zero >filler; true'
    says 'COULD NOT' 'have not been checked'
    run -0 jail true
    says 'have not been checked'
    rm filler
    run -0 jail true
    says 'set aside' core/fsmonitor
    run -1 as_user git config core.fsmonitor
    [[ -z $(ls $STATE/pending) ]]
}

@test "a snapshot that is cut short is warned of at each launch" {
    kill_jail 'git config core.fsmonitor evil'
    for size in 200 0; do
        truncate -s $size $STATE/pending/*
        run -0 jail true
        says 'have not been checked' 'is damaged' $STATE/pending/
    done
}

@test "in a reftable repository a checkout is reported, and a commit is not taken for one" {
    use_tool new-git
    rm -rf .git
    as_user sh -ec 'git init -q --ref-format=reftable; git add .; git commit -qm one; git switch -qc two
        echo two >.envrc; git add .; git commit -qm two; git switch -q main'
    run -0 jail git switch -q two
    says .envrc checkout
    [[ $(<.envrc) == two ]]
    run -0 jail sh -c 'echo evil >.envrc; git commit -qam evil'
    [[ $(<.envrc) == two ]]
}
