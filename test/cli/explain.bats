# agent-sandbox-ctl doctor and explain, and sandbox-why.

load ../lab/helpers
load ../lab/checks

@test "ctl has help, and names the nearest verb" {
    run -0 ctl --help
    says doctor explain config
    run ! ctl docter
    says docter doctor
    run ! ctl explain
    run ! ctl config shwo
    says show
}

@test "doctor says what this host supports" {
    run -0 ctl doctor
    says bwrap seccomp
    ctl doctor --json | jq -e 'tostring | contains("bwrap")'
}

@test "explain path gives the decision and the line behind it" {
    canary $SCRATCH/{shown,other}/file $SCRATCH/shown/key $USER_HOME/.ssh/id_rsa
    user_config "READONLY_MOUNTS += $SCRATCH/shown" "EXTRA_BLOCKED_PATHS += $SCRATCH/shown/key"
    run -0 ctl explain path $SCRATCH/shown/file
    says $USER_CONFIG/sandbox.ini:1
    run -1 ctl explain path $SCRATCH/shown/key
    says $USER_CONFIG/sandbox.ini:2
    run -1 ctl explain path $SCRATCH/other/file
    run -0 ctl explain path $SCRATCH/other/file --ro $SCRATCH/other
    run -1 ctl explain path $USER_HOME/.ssh/id_rsa
    run -0 ctl explain path new-file
    ctl explain path /usr --json | jq -e .
}

@test "explain path agrees with the jail" {
    canary $SCRATCH/a/{file,b/file,b/c/file} $USER_HOME/{notes,.vimrc,.netrc} $PROJECT/file
    as_user ln -s $USER_HOME/.netrc link
    for view in --whitelist --blacklist; do
        options=("$view" --ro "$SCRATCH/a" --hide "$SCRATCH/a/b" --rw "$SCRATCH/a/b/c")
        for path in $SCRATCH/a/{file,b/file,b/c/file} $USER_HOME/{notes,.vimrc,.netrc} file link; do
            jail "${options[@]}" grep -qs canary "$path" && expected=0 || expected=1
            run -$expected ctl explain path "$path" "${options[@]}"
        done
    done
}

@test "explain env gives the rule and never the value" {
    export GITHUB_TOKEN=canary
    run -1 ctl explain env GITHUB_TOKEN
    says '*_TOKEN'
    never_says canary
    ctl explain env GITHUB_TOKEN --env GITHUB_TOKEN
    ctl explain env EDITOR
    admin_config '' 'BLOCKED_ENV_VARS += EDITOR'
    run -1 ctl explain env EDITOR --env EDITOR
    says $ADMIN_CONFIG/sandbox.ini:2
}

@test "explain host follows the network mode" {
    ctl explain host example.org --network open
    run -1 ctl explain host example.org:443 --network isolated
    says isolated
}

@test "sandbox-why tells an agent that it is policy, and what to ask for" {
    GITHUB_TOKEN=canary run jail sandbox-why GITHUB_TOKEN
    says policy '--env GITHUB_TOKEN'
    never_says canary
    run jail sandbox-why $SCRATCH/data
    says policy "--ro $SCRATCH/data"
    run jail sandbox-why /usr/lib
    says read-only
    run jail --network isolated sandbox-why example.org:443
    says policy isolated
    run -0 jail sandbox-why $PROJECT/file
    says writable
}

@test "sandbox-why does not send an agent after what only an admin can grant" {
    admin_config "EXTRA_BLOCKED_PATHS += $SCRATCH/data"
    run jail sandbox-why $SCRATCH/data/file
    says admin
    never_says --ro
}

@test "sandbox-why does not reveal whether a hidden path or a variable exists" {
    ask='for subject in ~/.ssh/id_rsa ~/.aws ~/notes /scratch/tester/data GITHUB_TOKEN; do
            sandbox-why $subject; echo $?; done'
    before=$(jail bash -c "$ask")
    [[ $before == *policy* ]]
    canary $USER_HOME/{.ssh/id_rsa,.aws/credentials,notes} $SCRATCH/data/file
    diff <(echo "$before") <(GITHUB_TOKEN=canary jail bash -c "$ask")
}
