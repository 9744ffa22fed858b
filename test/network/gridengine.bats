# bats file_tags=slow
# A real Grid Engine, which would run a jail's job outside any jail.

load ../lab/helpers
load ../lab/backends
load ../lab/schedulers

setup_file() {
    start_gridengine
}

# A jail can bring its own client, and its own copy of the three lines that say where the master is.
bring_client() {
    as_user mkdir -p sge/default/common
    as_user cp /usr/lib/gridengine/qsub sge/submit
    as_user cp $CELL/common/{act_qmaster,bootstrap} sge/default/common
    OWN_QSUB=(env SGE_ROOT="$PROJECT/sge" SGE_QMASTER_PORT=6444 sge/submit -b y -o /dev/null -e /dev/null touch "$SCRATCH/escaped")
}

last_job() {
    as_user qsub -terse -h -b y true
}

@test "qsub runs a job outside, and in a jail is refused by any path, with the reason in the log" {
    as_user qsub -b y -o /dev/null -e /dev/null touch $SCRATCH/ran
    wait_for test -e $SCRATCH/ran
    before=$(last_job)
    for client in qrsh /usr/bin/qsub /usr/lib/gridengine/qsub qsub; do
        run -77 jail $client -b y touch canary
        says 'Grid Engine cannot be used from this sandbox' 'Do not retry'
        never_says canary
    done
    (($(last_job) == before + 1))
    [[ $(jq -r 'select(.event == "scheduler") | "\(.program) \(.decision)"' "$(run_log)") == 'qsub denied' ]]
    run -0 ctl report
    says qsub 'not supported'
}

@test "a client that the jail brings is stopped by the port alone" {
    bring_client
    before=$(last_job)
    for mode in filtered open; do
        fails_inside '(Connection refused)' --network $mode "${OWN_QSUB[@]}"
    done
    (($(last_job) == before + 1))
    for mode in filtered open; do
        run -0 jail --network $mode --allow-host 6444 "${OWN_QSUB[@]}"
        wait_for rm $SCRATCH/escaped
    done
}

no_mode_submits() {
    bring_client
    as_user "${OWN_QSUB[@]}"
    wait_for rm $SCRATCH/escaped
    before=$(last_job)
    for mode in open proxied isolated; do
        run -77 jail --network $mode qsub -b y true
        run_inside --network $mode "${OWN_QSUB[@]}"
        ((status != 0))
        run_inside --network $mode --blacklist /usr/bin/qsub -b y true
        ((status != 0))
    done
    (($(last_job) == before + 1))
}

# bats test_tags=matrix
@test "no back end submits in any network mode" {
    on_each no_mode_submits
}

@test "doctor says that it is not supported, and still passes" {
    run -0 ctl doctor
    says 'refused scheduler' 'Grid Engine is not supported' 'ports 6444 6445'
    never_says PBS
}
