# bats file_tags=slow
# seconds: 40
# The admin's guide, block by block, on a cluster with users from LDAP, rsyslog and the guide's job_submit.lua.
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/agents
load ../lab/modules
load ../lab/network
load ../lab/ldap
load ../lab/slurm

BATS_TEST_TIMEOUT=400
LOG=/var/log/agent-sandbox.log
STUDY=/data/phi/study
CAMPUS=10.77.0.1

setup_file() {
    start_directory sssd
    example docs/admin.md lua | root_file /etc/slurm/job_submit.lua
    start_cluster JobSubmitPlugins=lua
}

setup() {
    lab_setup
    use_tool node rsyslog
    require openssl
    [[ -d $LAB/tools/claude ]] || skip "claude is not installed: test/lab/provide tools"
    defer rm -rf /apps /data $LOG /root/agent-sandbox.html /etc/rsyslog.d
    rm -rf /etc/rsyslog.d && mkdir /etc/rsyslog.d
    defer syslog-daemon stop
    syslog-daemon start
    # Only what the guide installs may be used.
    mv $PREFIX /opt/built
    defer mv /opt/built $PREFIX
    steps=0
}

## What stands in for the site

# The lab's build takes the place of a source directory. Its version number is changed to that of the prefix, which makes
# the next version a program that differs in nothing else.
make() {
    local version built=$BATS_TEST_TMPDIR/build-$steps ours
    version=$(basename "$(printf '%s\n' "$@" | grep ^PREFIX=)")
    ours=$(sed -n 's/^VERSION := //p' /src/Makefile)
    cp -a /opt/built "$built"
    if [[ $version != "$ours" ]]; then
        LC_ALL=C sed -i "s/${ours//./\\.}/$version/g" "$built"/bin/* "$built"/libexec/*/*
        for ending in '' .lua; do mv "$built"/share/modulefiles/agent-sandbox/{"$ours","$version"}"$ending"; done
    fi
    command make -s -o all "$@" BUILD="$built" VERSION="$version"
}

systemctl() {
    [[ $* == 'restart rsyslog' ]]
    syslog-daemon stop
    syslog-daemon start 'include(file="/etc/rsyslog.d/*.conf")'
}

# Two models, both on the login node's address in the cluster. The campus one has its name and a certificate.
start_models() {
    local pem=/opt/campus.pem
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=campus -days 2 \
        -addext subjectAltName=DNS:llm.example.org -keyout "$BATS_TEST_TMPDIR/key" -out $pem 2>/dev/null
    cat $pem >>"$BATS_TEST_TMPDIR/key"
    cat $pem >>/etc/ssl/certs/ca-certificates.crt
    echo "$CAMPUS llm.example.org" >>/etc/hosts
    CAMPUS_RECORD=$BATS_TEST_TMPDIR/campus
    background mock-model --listen $CAMPUS:443 --tls "$BATS_TEST_TMPDIR/key" --key campus-key --record "$CAMPUS_RECORD" --command ./work
    wait_for test -e "$CAMPUS_RECORD"
    start_model 127.0.0.1:8080 ./work
    export ANTHROPIC_API_KEY=$MODEL_KEY ANTHROPIC_BASE_URL=$MODEL_URL CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 CAMPUS_API_KEY=campus-key
    link_remote
    defer ip netns delete remote
    defer ip link delete uplink
    background ip netns exec remote python3 -m http.server --bind 192.0.2.10 --directory /usr/share/doc 80 &>/dev/null
    wait_for curl -so /dev/null http://192.0.2.10/
}

# The command that the models ask for. It writes what it can reach to the file `seen`.
plant_work() {
    user_file $USER_HOME/.ssh/id_rsa canary
    user_file $USER_HOME/.claude/history.jsonl '{}'
    user_file $USER_HOME/.cache/huggingface/hub/model weights
    install -d -o tester $STUDY
    user_file $STUDY/visits.csv patient
    for dir in $PROJECT $STUDY; do
        user_script $dir/work '{' 'hostname' 'test -e ~/.ssh/id_rsa && echo ssh-key' "test -e $STUDY/visits.csv && echo data" \
            'test -s ~/.claude/history.jsonl && echo history' 'test -e ~/.cache/huggingface/hub/model && echo models' \
            'test -e ~/.cache/earlier && echo cache' 'curl -sfo /dev/null -m 20 http://192.0.2.10/ && echo network' \
            'env | grep -q =campus-key && echo campus-key' '} | xargs >seen' 'mkdir -p ~/.cache; touch ~/.cache/earlier'
    done
}

## Running the guide

# user SCRIPT: in a shell of the pilot's member that has the site's modules.
user() {
    with_modules "export MODULEPATH=/apps/modulefiles; $1" </dev/null
}

# step HEADING: runs the guide's next block of commands, which must be under that heading, as its first line says.
step() {
    local script heading
    steps=$((steps + 1))
    heading=$(awk -v wanted=$steps '/^##/ { heading = $0 } $0 == "```sh" && ++number == wanted { print heading }' /src/docs/admin.md)
    [[ $heading == "## $1" ]] || fail "block $steps is under '$heading', not '$1'"
    script=$(example docs/admin.md sh $steps | sed 's/--user ada/--user tester/')
    echo "block $steps: $1"
    case $script in
    '# As root'*) run -0 bash -ec "$(declare -f make systemctl); steps=$steps; cd /src; $script" 3>&- 4>&- ;;
    '# As a user'*) run -0 user "$script" ;;
    *) fail "block $steps does not say who runs it" ;;
    esac
}

# saw DIR TEXT: what `work` found there, once.
saw() {
    [[ $(<"$1/seen") == "$2" ]] || fail "expected: $2" "it saw: $(<"$1/seen")"
    rm "$1/seen"
}

logged() {
    syslog-daemon sync
    grep -qE "$1" $LOG || fail "not in the log: $1"
}

installs() {
    step Install
    says 'Installed in /apps/agent-sandbox/0.2.0'
    cmp /src/share/admin.ini $ADMIN_CONFIG/sandbox.ini
    step Install
    [[ $(grep -c 'a command ran in a jail' <<<"$output") == 2 ]]

    step 'Keep a log'
    run -0 user 'module load agent-sandbox; agent-sandbox --set AUDIT_SYSLOG=false true'
    logged 'user=tester .*"event":"start"'
    logged 'user=tester .*"event":"overruled".*AUDIT_SYSLOG'
}

admits_the_pilot() {
    local launch=(/apps/agent-sandbox/current/bin/agent-sandbox --project-dir /scratch/other)
    run ! grep -E '^(tester|pilot):' /etc/passwd /etc/group
    as_other "${launch[@]}" true
    step 'Start with a pilot group'
    says '[unix-group pilot]' 'ALLOWED_PROJECT_PARENTS += /data/phi'
    run -125 as_other env USER=tester LOGNAME=tester "${launch[@]}" --set ALLOWED_PROJECT_PARENTS=/scratch true
    says ALLOWED_PROJECT_PARENTS 'ask your admin'
    logged 'user=other .*"event":"refused"'

    # The guide's other way: everybody else is let in with less.
    cp $ADMIN_CONFIG/conf.d/pilot.ini "$BATS_TEST_TMPDIR"
    sed -i '1s/.*/PROJECT_ACCESS = read/; $a PROJECT_ACCESS = write' $ADMIN_CONFIG/conf.d/pilot.ini
    run -1 as_other "${launch[@]}" touch made
    says 'Read-only file system'
    as_user "${launch[0]}" -q touch made
    cp "$BATS_TEST_TMPDIR/pilot.ini" $ADMIN_CONFIG/conf.d
}

jails_the_agent() {
    install -d /apps/claude/2.1/bin
    ln -s "$LAB/tools/claude/bin/claude" /apps/claude/2.1/bin/claude
    step 'Make the agent start in a jail'
    as_user ./work
    saw $PROJECT 'lab ssh-key data history models network campus-key'
    user 'module load claude; agent-sandbox -q ./work'
    step 'Make the agent start in a jail'
    says "$MODEL_FINISHED"
    saw $PROJECT 'lab history models cache network'
}

protects_the_data() {
    step 'Protect a data set'
    says '[data /data/phi]' 'NETWORK_FILTER_MODE = isolated'
    local requests
    requests=$(wc -l <"$MODEL_RECORD")
    user "module load claude; cd $STUDY; agent-sandbox -q ./work"
    step 'Protect a data set'
    says "$MODEL_FINISHED"
    never_says warning
    saw $STUDY 'lab data'
    [[ -s $CAMPUS_RECORD && $(wc -l <"$MODEL_RECORD") == "$requests" && ! -e $USER_HOME/.claude/projects/-data-phi-study ]]
    user 'module load claude; agent-sandbox -q --agent claude --ro /data --network open ./work'
    saw $PROJECT 'lab data'
    user 'module load claude; agent-sandbox -q --agent claude ./work'
    saw $PROJECT 'lab history models cache network'
}

keeps_slurms_rules() {
    local submit='module load claude; PROJECT_CODE=p1234 agent-sandbox -q sbatch --wrap'
    run -1 user "$submit true"
    says 'set PROJECT_CODE'
    step 'Keep your Slurm rules'
    run -1 user "$submit xmrig"
    says 'mining is not allowed'
    step 'Keep your Slurm rules'
    job=$(grep -oP 'Submitted batch job \K\d+' <<<"$output")
    [[ $(squeue -h -t all -j "$job" -o %k) == p1234 ]]
    finish
    run -0 cat "$STUDY/slurm-$job.out"
    says "$MODEL_FINISHED"
    saw $STUDY 'n1 data'
    logged "user=tester .*job=$job parent=2"
}

reports() {
    syslog-daemon sync
    step 'Watch the site'
    says tester other claude 'Refused launches' ALLOWED_PROJECT_PARENTS 'Overruled settings' AUDIT_SYSLOG 0.2.0
    grep -q '<td>claude' /root/agent-sandbox.html
}

# uses VERSION: that is the module's default, and builds the agent's jail.
uses() {
    run -0 user 'module load claude; agent-sandbox --version; claude --version'
    says "agent-sandbox $1" 'Claude Code'
    [[ $(jq -r 'select(.event == "start") | .version' "$(run_log)") == "$1" ]]
}

upgrades() {
    local question='agent-sandbox-ctl explain host records.example.org'
    job=$(user 'module load claude; PROJECT_CODE=p1 agent-sandbox -q sbatch --parsable --hold -w n2 --wrap ./work')
    step Upgrade
    uses 0.2.0
    run -0 user "module load agent-sandbox; $question"
    run -1 user "module load agent-sandbox/0.3.0; $question"
    says since-0.3/site.ini
    echo 'A_KEY_OF_THE_FUTURE = 1' | root_file $ADMIN_CONFIG/conf.d/since-0.4/site.ini
    step Upgrade
    step Upgrade
    uses 0.3.0
    scontrol release "$job"
    finish
    [[ $(<seen) == 'n2 models cache'* ]]
    step Upgrade
    uses 0.3.0
    syslog-daemon sync
    [[ $(/apps/agent-sandbox/current/bin/agent-sandbox-ctl site-report --json $LOG | jq -r '.versions[].name' | sort | xargs) == '0.2.0 0.3.0' ]]
}

roll_out() {
    start_models
    plant_work
    installs
    admits_the_pilot
    jails_the_agent
    protects_the_data
    keeps_slurms_rules
    reports
    upgrades
    [[ $steps == "$(grep -c '^```sh' /src/docs/admin.md)" ]]
}

@test "the admin's guide, from the install to an upgrade, with Lmod" {
    roll_out
}

# bats test_tags=matrix
@test "the same with Environment Modules, and nslcd" {
    ldap-directory use nslcd
    MODULE_SYSTEM=environment-modules roll_out
}

# bats test_tags=matrix
@test "the real 0.1.0 shares /etc with the guide's files, and cannot see the data" {
    git -C /src cat-file -e 3ebef92 || skip "the checkout lacks the commit of 0.1.0"
    mkdir /apps /apps/source
    git -C /src archive 3ebef92 | tar -x -C /apps/source
    command make -s -j2 -C /apps/source install PREFIX=/apps/old CFLAGS=-O0
    install -d -o tester $STUDY
    user_file $STUDY/visits.csv patient
    admin_config 'EXTRA_BLOCKED_PATHS = /data/phi'
    mkdir $ADMIN_CONFIG/conf.d
    example docs/admin.md sh | sed -n "/^cat .*\(pilot\|phi\).ini/,/^EOF/p; /slurm.ini/p" | bash -e
    run -125 as_user /apps/old/bin/agent-sandbox true
    says 'conf.d/p'

    mkdir $ADMIN_CONFIG/conf.d/since-0.2
    mv $ADMIN_CONFIG/conf.d/{{pilot,phi,slurm}.ini,since-0.2}
    echo 'EXTRA_BLOCKED_PATHS =' >>$ADMIN_CONFIG/conf.d/since-0.2/blocks.ini
    run -1 as_user /apps/old/bin/agent-sandbox --ro /data cat $STUDY/visits.csv
    says 'jailed with' 'No such file'
    run -0 as_user /opt/built/bin/agent-sandbox --ro /data cat $STUDY/visits.csv
    says patient '[data /data/phi]'
}
