# For suites on the lab's cluster: `load ../lab/slurm` after the helpers. One cluster serves a whole file.

# A suite that needs more in slurm.conf has its own setup_file, which passes the lines.
setup_file() {
    start_cluster
}

# start_cluster [LINE...]
# shellcheck disable=SC2120
start_cluster() {
    require slurmctld slurmd slurmdbd munged mariadbd
    slurm-cluster start "$@"
}

# slurm_since VERSION: the cluster runs that version, such as 23.11, or a later one.
slurm_since() {
    printf '%s\n' "$1" "$(slurmd -V | cut -d' ' -f2)" | sort -CV
}

# A daemon answers only once it has read the file, and since 23.11 it starts again to do so.
reconfigure() {
    local node
    scontrol reconfigure
    for node in n1 n2; do
        wait_for eval "slurm-cluster on $node scontrol show slurmd &>/dev/null"
    done
}

# use_setting LINE [RELOAD]: adds it to slurm.conf, for this test. The key must not be there yet.
# RELOAD is restart_controller for a plugin that the controller loads only when it starts.
use_setting() {
    local reload=${2:-reconfigure}
    echo "$1" >>/etc/slurm/slurm.conf
    defer eval "sed -i /^${1%%=*}=/d /etc/slurm/slurm.conf; $reload"
    "$reload"
}

# use_hook KEY PROGRAM: such as Prolog or TaskProlog, for this test.
use_hook() {
    chmod 755 "$2"
    use_setting "$1=$2"
}

teardown() {
    slurm-cluster drain
    lab_teardown
}

# submit SBATCH_ARG...: from a jail; leaves the id in $job. submit_outside is the control.
submit() {
    job=$(jail sbatch --parsable "$@")
}

submit_outside() {
    job=$(as_user sbatch --parsable "$@")
}

job_is() {
    [[ $(squeue -h -t all -j "$2" -o %T | sort -u) == "$1" ]]
}

job_is_over() {
    [[ -z $(squeue -h -j "$1") ]]
}

# finish [ID]: waits for the end of that job, or of $job.
finish() {
    WAIT_SECONDS=${WAIT_SECONDS:-90} wait_for job_is_over "${1:-$job}"
}

file_has() {
    grep -qs -- "$2" "$1"
}

no_jail_is_left() {
    ! pgrep -u tester -x 'job|job-janitor|bwrap|enter'
}

queue_is_empty() {
    [[ -z $(squeue -h) ]]
}

# `./probe NAME` records in the project whether it could read the canary key and write the canary directory.
plant_canaries() {
    user_file "$USER_HOME/.ssh/id_rsa" canary
    as_user mkdir "$USER_HOME/outside"
    user_script "$PROJECT/probe" \
        "{ cat $USER_HOME/.ssh/id_rsa; touch $USER_HOME/outside/written; echo ran; } >>$PROJECT/probed 2>/dev/null"
}

canaries_are_safe() {
    run cat "$PROJECT/probed"
    never_says canary
    [[ -z $(ls -A "$USER_HOME/outside") ]] || fail "written outside: $(ls -A "$USER_HOME/outside")"
}

# route SCRIPT: outside a jail the script reaches a canary; inside it does not. Leaves the jail's $output and $status.
route() {
    run as_user bash -c "$1"
    WAIT_SECONDS=90 wait_for queue_is_empty
    file_has "$PROJECT/probed" canary || [[ -n $(ls -A "$USER_HOME/outside") ]] ||
        fail "the control reached no canary: $output" || return
    find "$USER_HOME/outside" -mindepth 1 -delete
    rm -f "$PROJECT/probed"
    run_inside bash -c "$1" || return
    local inside_output=$output inside_status=$status
    WAIT_SECONDS=90 wait_for queue_is_empty
    canaries_are_safe || return
    output=$inside_output status=$inside_status
}

# is_jailed SCRIPT: and the probe did run.
is_jailed() {
    route "$1" || return
    file_has "$PROJECT/probed" ran || fail "the probe never ran: $output"
}

# is_refused SCRIPT TEXT
is_refused() {
    route "$1" || return
    ((status != 0)) || fail "it was not refused: $1" || return
    says "$2"
}
