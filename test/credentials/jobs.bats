# bats file_tags=slow
# seconds: 45
# A job has its submitter's routes, also after the session has ended, and no key is left anywhere.
load ../lab/helpers
load ../lab/job-hosts
load ../lab/signing

KEY=made-up-real-key-123456
URL=https://good.test:9444

setup() {
    network_setup
    UPSTREAM=/var/tmp/upstream-$BATS_TEST_NUMBER
    mkdir -m 777 $UPSTREAM
    cat $HOSTS_DIR/{cert,key}.pem >$UPSTREAM/pem
    background ip netns exec remote mock-upstream 192.0.2.10 9444 $KEY $UPSTREAM $UPSTREAM/pem 2>$UPSTREAM/errors
    wait_for test -e $UPSTREAM/requests
    export LAB_TOKEN=$KEY OTHER_TOKEN=made-up-unrelated-key
    route_from 'SOURCE_VARIABLES = LAB_TOKEN'
    # shellcheck disable=SC2016
    user_script call 'for url in "$LAB_URL" '$URL'; do' \
        '    curl -sS -m 20 -H "Authorization: Bearer $LAB_TOKEN" "$@" "$url/x" 2>&1 || true' 'done'
}

# route_from LINE...: a route that ./call uses twice, by its base URL and by interception.
route_from() {
    user_config 'CREDENTIALS += lab' '[credential lab]' "UPSTREAM = $URL" 'INTERCEPT_HOSTS = good.test:9444' \
        'URL_VARIABLES = LAB_URL' 'INSIDE_ENV = LAB_TOKEN={key}' "$@"
}

# served CALLS
served() {
    (($(grep -c '^served' <<<"$output") == 2 * $1)) || fail "expected $1 calls to be served"
}

# Slurm would wait two minutes. A node refuses a job in the very second in which its last start ended.
restart_soon() {
    wait_for job_is PENDING $job
    scontrol update job=$job StartTime=now+2
}

hold_until_go() {
    echo "touch ready; timeout 100 sh -c 'until [ -e go ]; do sleep 0.1; done'"
}

@test "a batch job, its steps and a job that it submits use the route after the session has ended" {
    held -- -N2 --wrap './call; srun ./call; sbatch -W -o out --open-mode=append --wrap ./call'
    [[ $(stat -c %a "$(waiting_keys)") == 600 ]]
    release
    served 4
    no_keys_wait
    grep -q '"event":"credential".*"status":200' "$STATE"/runs/*/log.jsonl
}

@test "srun and salloc have the route too" {
    run -0 jail sh -c 'srun -n2 ./call; salloc -Q srun ./call'
    served 3
    no_keys_wait
}

@test "the key is not in Slurm's records, our files, any arguments or the job's jail" {
    held -- -w n1 --wrap "./call; $(hold_until_go)"
    scontrol release $job
    wait_for test -e ready
    run -1 grep -rlF -e $KEY -e $OTHER_TOKEN /var/lib/cluster /var/spool/slurmd-* $USER_HOME
    run -1 pgrep -u tester -f $KEY
    member=$(pgrep -o -u tester -x enter)
    run -0 search-jail $KEY $member
    [[ $output == searched ]]
    pad=$(tr '\0' '\n' </var/lib/cluster/state/hash.*/job.$job/environment | sed -n 's/.*AGENT_SANDBOX_JOB_PAD=//p')
    run -0 search-jail "${pad:?}" $member
    [[ $output == searched ]]
    # The two halves give the key, and no other secret.
    run -0 python3 -c 'import sys; print(bytes(a ^ b for a, b in zip(open(sys.argv[1], "rb").read(), bytes.fromhex(sys.argv[2]))))' \
        "$(waiting_keys)" "$pad"
    says LAB_TOKEN=$KEY
    never_says OTHER_TOKEN
    touch go
    finish

    LAB_TOKEN=made-up-control-key as_user sbatch --hold --wrap true
    run -0 grep -rlF made-up-control-key /var/lib/cluster/state
}

@test "a key from a file or a command is read on the node, and does not wait on disk" {
    unset LAB_TOKEN
    user_file $SCRATCH/token an-older-key
    route_from "SOURCE_FILE = $SCRATCH/token"
    held --ro $SCRATCH -- --wrap "./call; cat $SCRATCH/token"
    no_keys_wait
    user_file $SCRATCH/token $KEY
    release
    served 1
    never_says $KEY

    user_script $SCRATCH/print-key "hostname >$SCRATCH/ran-on" 'echo $VAULT_TOKEN'
    route_from "SOURCE_COMMAND = $SCRATCH/print-key" 'SOURCE_ENV = VAULT_*'
    VAULT_TOKEN=$KEY held -- -w n2 --wrap ./call
    release
    served 1
    [[ $(<$SCRATCH/ran-on) == n2 ]]

    held -- --wrap 'echo it ran; ./call'
    rm $SCRATCH/print-key
    release
    says 'this job does not get the credential lab' 'cannot run' 'it ran'
    served 0
}

@test "an agent's own key works in its job, and a login shell there does not bring the real one back" {
    user_config '# none'
    user_file $USER_HOME/.bashrc "export ANTHROPIC_API_KEY=$KEY"
    ANTHROPIC_API_KEY=$KEY ANTHROPIC_BASE_URL=$URL held --agent claude -- \
        --wrap 'curl -sS -H "x-api-key: $ANTHROPIC_API_KEY" $ANTHROPIC_BASE_URL/x; env | grep -e KEY -e PAD; cat ~/.bashrc'
    release
    says served
    never_says $KEY JOB_PAD
}

@test "the routes that come from npm's and pip's settings work in a job" {
    user_config 'CREDENTIALS = npm pip'
    # shellcheck disable=SC2016
    user_file $USER_HOME/.npmrc "registry=$URL/npm/" '//good.test:9444/npm/:_authToken=${LAB_TOKEN}'
    # shellcheck disable=SC2016
    user_script call 'curl -sS $PIP_INDEX_URL/x' \
        "curl -sS -H \"Authorization: Bearer \$(sed -n 's/.*_authToken=//p' ~/.npmrc | tail -n 1)\" $URL/npm/x"
    PIP_INDEX_URL=https://x-access-token:$KEY@good.test:9444/simple held -- --wrap './call; srun ./call; env'
    run -1 grep -rlF $KEY /var/lib/cluster $USER_HOME
    release
    served 2
    never_says $KEY
}

@test "claude works on its subscription in a job, and refreshes it there, with no token in the jail" {
    load ../lab/providers
    name_providers
    start_providers
    with_routes
    log_in claude 1 -60
    hold_until_go >$PROVIDERS/command
    held --agent claude -- --wrap "${TURN[claude]} </dev/null"
    no_keys_wait
    scontrol release $job
    WAIT_SECONDS=90 wait_for test -e ready
    member=$(pgrep -o -u tester -x enter)
    [[ $(search-jail real-access-claude $member) == searched && $(search-jail real-refresh-claude $member) == searched ]]
    touch go
    finish
    file_has out "$FINISHED"
    [[ $(refreshes) == 200 && $(model_credentials) == 'api.anthropic.com real-access-claude-2' ]]
    grep -q real-refresh-claude-2 "${LOGIN[claude]}"
}

# bats test_tags=matrix
@test "claude's exported key works in a job, also where only the job could reach the provider by itself" {
    load ../lab/providers
    [[ -d $PROVIDERS ]] || name_providers
    start_providers
    user_config '# none'
    for options in '' '--network isolated --set CREDENTIALS=anthropic --set JOB_NETWORK=open'; do
        ANTHROPIC_API_KEY=real-key-exported held --agent claude $options -- --wrap "${TURN[claude]} </dev/null"
        release
        says "$FINISHED"
        [[ $(model_credentials) == 'api.anthropic.com real-key-exported' ]]
    done
}

@test "the route follows the job into each network" {
    for options in '--network open' '--network isolated' '--set JOB_NETWORK=open'; do
        held $options -- --wrap ./call
        release
        served 1
    done
}

# bats test_tags=matrix
@test "and onto each back end, whatever is exported" {
    for options in '--network proxied' '--set JOB_NETWORK=same' '--backend firejail --network open' \
        '--backend landlock --network open' '--network isolated --set JOB_NETWORK=open'; do
        held $options -- --wrap './call; srun ./call'
        release
        served 2
    done
    for export in NONE LAB_URL,LAB_TOKEN; do
        held --network open -- --export=$export --wrap ./call
        release
        served 1
    done
}

@test "NETWORK_READ_ONLY holds in a job" {
    user_config 'NETWORK_READ_ONLY = good.test:9444'
    run -0 as_user srun curl -sS -d x $URL
    says 'wrong key'
    run -0 jail srun sh -c "curl -sS $URL/download; curl -sS -d x $URL/upload"
    says 'wrong key' NETWORK_READ_ONLY
    run -0 cat $UPSTREAM/requests
    never_says upload
}

@test "keys stay for a requeued job and for an array's last task, and then go" {
    # shellcheck disable=SC2016
    held -- --wrap './call; [ "$SLURM_RESTART_COUNT" ] || { scontrol requeuehold $SLURM_JOB_ID; sleep 60; }'
    scontrol release $job
    wait_for file_has out REQUEUE
    restart_soon
    release
    served 2
    no_keys_wait

    held -- --array=1-4%2 --wrap ./call
    release
    served 4
    no_keys_wait
}

@test "keys go when the job is refused, cancelled or fails" {
    run -1 jail sbatch --partition=none --wrap true
    run -0 jail sbatch --test-only --wrap true
    no_keys_wait

    held -- --wrap true
    [[ $(waiting_keys) ]]
    run -0 jail scancel $job
    no_keys_wait

    held -- --wrap true
    cancelled=$job
    held -- --wrap "./call; $(hold_until_go)"
    as_user scancel $cancelled
    run -0 jail sinfo
    (($(waiting_keys | wc -l) == 1))
    scontrol release $job
    wait_for test -e ready
    as_user scancel $job
    finish
    no_keys_wait

    held -- --wrap true
    admin_config 'NO_SUCH_KEY = 1'
    scontrol release $job
    finish
    no_keys_wait
}

# bats test_tags=matrix
@test "a job that is requeued after its end runs without the key, and says so" {
    held --network open -- --wrap ./call
    release
    as_user scontrol requeuehold $job
    restart_soon
    release
    says 'this job lacks LAB_TOKEN' 'does not get the credential lab' 'wrong key'
    served 0
}

# bats test_tags=matrix
@test "keys stay for a job that the site requeues by its exit code, and a killed job's go with the next jail" {
    echo RequeueExitHold=7 >>/etc/slurm/slurm.conf
    defer sh -c "sed -i /RequeueExitHold/d /etc/slurm/slurm.conf; scontrol reconfigure"
    scontrol reconfigure
    # shellcheck disable=SC2016
    held -- --wrap './call; [ "$SLURM_RESTART_COUNT" ] || exit 7'
    scontrol release $job
    wait_for job_is SPECIAL_EXIT $job
    run -0 jail sinfo
    scontrol update job=$job StartTime=now+2
    release
    served 2
    no_keys_wait

    held -- --wrap "$(hold_until_go)"
    scontrol release $job
    wait_for test -e ready
    kill -KILL "$(pgrep -o -u tester -x job)"
    finish
    [[ $(waiting_keys) ]]
    run -0 jail sinfo
    no_keys_wait
}

# bats test_tags=matrix
@test "the components of a heterogeneous job have the route" {
    run -0 jail srun -n1 ./call : -n1 ./call
    served 2
    held -- -n1 : -n1 --wrap 'srun --het-group=0,1 ./call'
    release
    served 2
    no_keys_wait
}

@test "the admin's files on the node narrow a route, and never widen it" {
    route_from 'SOURCE_VARIABLES = LAB_TOKEN' 'PATHS = !mine'
    held -- --wrap './call; ./call -d x; ./call --request-target /mine; ./call --request-target /admins'
    admin_config '[credential lab]' 'METHODS = GET' 'PATHS = !admins'
    release
    served 1
    says METHODS

    held -- --wrap ./call
    admin_config '[credential lab]' 'UPSTREAM = https://twin.test:9444'
    release
    served 0
    says 'this job does not get the credential lab'

    admin_config 'NETWORK_FILTER_MODE = isolated'
    held -- --wrap './call; echo it ran'
    admin_config '# none'
    release
    served 0
    says 'it ran'
}

@test "a job pushes a signed commit over ssh and https, to the branches that its submitter may push" {
    fill_forge
    give_forge_logins
    rm call
    as_user git clone -q $SSH_URL .
    git_setting gpg.format ssh
    git_setting user.signingkey $SSH_KEY
    # The password is only in a variable that the credential helper reads.
    rm $USER_HOME/.git-credentials
    git_setting credential.helper '!f() { echo username=ada; echo password=$GH_TOKEN; }; f'
    GH_TOKEN=$FORGE_PASSWORD held --git-sign --git-remote $SSH_URL --git-remote $HTTPS_URL --git-push 'agent/*' -- --wrap \
        "git commit -S --allow-empty -m job; git push origin HEAD:agent/ssh; srun git push $HTTPS_URL HEAD:agent/https
         git push origin HEAD:main; env"
    run -1 grep -rlF $FORGE_PASSWORD /var/lib/cluster $USER_HOME
    release
    says --git-push
    never_says $FORGE_PASSWORD
    forge_has agent/ssh
    forge_has agent/https
    [[ $(as_forge git -C lab/repo.git cat-file commit agent/https) == *'SSH SIGNATURE'* ]]
    [[ $(as_forge git -C lab/repo.git log -1 --format=%s main) == first ]]
    no_keys_wait
}

@test "a job signs commits" {
    user_config 'GIT_SIGN = true'
    signing_user
    signs_with_ssh
    held -- --wrap 'git commit --allow-empty -m job && git verify-commit HEAD; ls ~/.ssh'
    no_keys_wait
    release
    says 'Good "git" signature'
    never_says id_ed25519
    [[ $(signature_of) == G ]]

    git_setting --unset gpg.format
    git_setting --unset user.signingkey
    signs_with_gpg
    run -0 jail srun git commit --allow-empty -m step
    [[ $(signature_of) == G ]]
}

@test "a job uses an ssh-agent's socket only if it is the user's own" {
    user_config 'GIT_SIGN = true'
    signing_user
    signs_with_ssh
    start_ssh_agent
    as_user ssh-add -q $SSH_KEY
    rm $SSH_KEY
    run -0 jail srun git commit --allow-empty -m step
    chmod 666 $SSH_AUTH_SOCK
    chown other $SSH_AUTH_SOCK
    run -0 jail git commit --allow-empty -m here
    fails_inside 'cannot sign' srun git commit --allow-empty -m step
}
