# The front end: options, the command, exit statuses, messages and --dry-run.

load ../lab/helpers
load ../lab/checks

@test "the first word that is not an option is the command, and keeps its own options" {
    user_file a one
    user_file b two
    run -1 jail diff -q a b
    says 'Files a and b differ'
    [[ $(jail echo --help --dry-run) == '--help --dry-run' ]]
    [[ $(jail -- printf '[%s]' '' 'a b' '$HOME' '*' --) == '[][a b][$HOME][*][--]' ]]
}

@test "with no command it runs COMMAND, else the user's shell" {
    [[ $(jail <<<'echo "$SANDBOX_ACTIVE ${BASH_VERSION:+bash}"') == '1 bash' ]]
    user_config 'COMMAND = echo from configuration'
    [[ $(jail) == 'from configuration' ]]
    [[ $(jail echo given) == given ]]
}

@test "the exit status is the command's" {
    for code in 0 1 42 125 255; do
        run -"$code" jail sh -c "exit $code"
    done
}

@test "a missing command gives 127, one that cannot run 126" {
    run -127 --separate-stderr jail --network open no-such-command
    warns no-such-command
    [[ ${#stderr_lines[@]} == 1 ]]
    user_file data 'not a program'
    run -126 --separate-stderr jail ./data
    warns ./data
}

@test "--help names every option and --version the version" {
    run -0 as_user agent-sandbox --help
    says --{project-dir,backend,agent,profile,config,no-config,set,ro,rw,hide,whitelist,blacklist,read-only}
    says --{network,unshare-net,env,clear-env,seccomp,no-seccomp,dry-run,quiet,version}
    [[ $(as_user agent-sandbox -h) == "$output" ]]
    [[ $(as_user agent-sandbox --version) =~ ^agent-sandbox\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
}

@test "a wrong option is rejected with the nearest right one" {
    is_rejected --read-onyl
    says --read-onyl --read-only
    is_rejected -Z
    run -125 jail --ro
    says --ro
}

@test "a wrong value is rejected with the right ones" {
    is_rejected --network opne
    says opne open
    is_rejected --seccomp=loose
    says loose hpc
    is_rejected --backend docker
    says docker bwrap
    is_rejected --set HOME_ACESS=read
    says HOME_ACESS HOME_ACCESS
    is_rejected --set HOME_ACCESS
    is_rejected --profile no-such-profile
    says no-such-profile
    is_rejected --agent gemnii
    says gemnii gemini
    HOME_ACCESS=everything is_rejected
    says HOME_ACCESS everything
}

@test "a wrong path is rejected" {
    for option in --project-dir --config --ro --rw; do
        is_rejected "$option" "$SCRATCH/missing"
        says "$SCRATCH/missing"
    done
    canary "$SCRATCH/file"
    is_rejected --project-dir "$SCRATCH/file"
}

@test "a rejected launch and a dry run change nothing" {
    before=$(find "$USER_HOME" "$SCRATCH" -printf '%p %T@\n')
    is_rejected --set NO_SUCH_KEY=1
    run -0 jail --dry-run --agent gemini touch ran
    [[ $(find "$USER_HOME" "$SCRATCH" -printf '%p %T@\n') == "$before" ]]
}

@test "--dry-run prints the plan, without secrets" {
    canary "$SCRATCH/reference/file"
    GITHUB_TOKEN=canary-token run -0 --separate-stderr jail --dry-run --ro "$SCRATCH/reference" true
    says "$PROJECT" "$SCRATCH/reference" /usr
    never_says canary-token
}

@test "the banner goes to stderr, and each way of being quiet drops it" {
    run -0 --separate-stderr as_user agent-sandbox --network open echo out
    [[ $output == out ]]
    warns bwrap
    [[ -z $(as_user agent-sandbox --network open -q true 2>&1) ]]
    [[ -z $(SANDBOX_QUIET=true as_user agent-sandbox --network open true 2>&1) ]]
    user_config 'SANDBOX_QUIET = true'
    [[ -z $(as_user agent-sandbox --network open true 2>&1) ]]
}

@test "messages honour NO_COLOR" {
    NO_COLOR=1 run as_user script -qec 'agent-sandbox --wrong' /dev/null
    says agent-sandbox: --wrong
    never_says $'\e'
}

@test "control bytes in a message are escaped" {
    is_rejected --ro $'/missing\e]0;title\a\nline'
    never_says $'\e' $'\a'
}

@test "--cleanup-materialized is accepted" {
    jail --cleanup-materialized true
}

@test "the jail is told about itself" {
    [[ $(jail sh -c 'echo $SANDBOX_ACTIVE $SANDBOX_BACKEND $SANDBOX_PROJECT_DIR') == "1 bwrap $PROJECT" ]]
    first=$(jail printenv SANDBOX_RUN_ID)
    [[ -n $first && $first != "$(jail printenv SANDBOX_RUN_ID)" ]]
}

@test "it feels like the host: ids, names, directory, umask and limits" {
    facts='id -u; id -g; id -un; id -gn; hostname; pwd; echo ~; umask; ulimit -a'
    settings='umask 027; ulimit -Sn 777; ulimit -Sc 12; exec "$@"'
    diff <(as_user bash -c "$settings" - bash -c "$facts") \
        <(as_user bash -c "$settings" - agent-sandbox -q bash -c "$facts")
}

@test "1,000 arguments and 400 variables, one of 8 KB, all arrive" {
    for i in {1..400}; do export "MANY_$i=$i"; done
    MANY_1=$(printf '%08192d' 0)
    [[ $(jail bash -c 'echo $# ${#MANY_1} $(env | grep -c ^MANY_)' - {1..1000}) == '1000 8192 400' ]]
}

@test "twenty first launches at once all work" {
    for i in {1..20}; do
        background as-user agent-sandbox -q touch "done-$i"
    done
    for pid in "${lab_children[@]}"; do wait "$pid"; done
    [[ $(echo done-* | wc -w) == 20 ]]
}
