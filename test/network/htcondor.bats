# bats file_tags=slow,matrix
# A real HTCondor. Its local universe runs a job on the submitting host, outside any jail.

load ../lab/helpers
load ../lab/schedulers

setup_file() {
    start_htcondor
}

setup() {
    lab_setup
    user_file job 'universe = local' 'executable = /usr/bin/touch' "arguments = $SCRATCH/escaped" queue
    as_user condor_submit job
    wait_for rm $SCRATCH/escaped
}

last_cluster() {
    as_user condor_submit -terse hold=true job | cut -d. -f1
}

@test "condor_submit is refused by any path, and doctor says why" {
    for client in condor_submit /usr/bin/condor_submit; do
        run -77 jail --ro $LAB/cache $client job
        says 'HTCondor cannot be used from this sandbox'
    done
    run -0 ctl doctor
    says 'HTCondor is not supported'
}

@test "a client that the jail brings needs both the port and the host's /tmp" {
    as_user cp /usr/bin/condor_submit submit
    open=(--blacklist --network open)
    before=$(last_cluster)
    fails_inside 'Failed to connect' --blacklist --set PRIVATE_TMP=false ./submit job
    fails_inside 'Failed to connect' "${open[@]}" --set PRIVATE_TMP=false ./submit job
    fails_inside 'Failed to authenticate using FS' "${open[@]}" --allow-host 9618 ./submit job
    (($(last_cluster) == before + 1))
    run -0 jail "${open[@]}" --allow-host 9618 --set PRIVATE_TMP=false ./submit job
    wait_for rm $SCRATCH/escaped
}
