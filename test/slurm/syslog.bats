# bats file_tags=slow
# What syslog says of jobs.

load ../lab/helpers
load ../lab/slurm
load ../lab/syslog

@test "each record of a job names the job and its session, also when its node refuses it" {
    use_syslog
    admin_config 'AUDIT_SYSLOG = true'
    user_file $SCRATCH/phi/note text
    user_script $SCRATCH/bin/claude 'for _ in 1 2 3; do sbatch --parsable -H --wrap "mail; true"; done'
    mapfile -t jobs < <(jail --set SANDBOX_NOTE=$SCRATCH/phi/note --ro $SCRATCH/bin $SCRATCH/bin/claude)
    session=$(syslog_records start | jq -r .run)
    # The first runs. The policy refuses the second, and the plan the third.
    rules=('' "ALLOWED_PROJECT_PARENTS = $SCRATCH" "EXTRA_BLOCKED_PATHS += $SCRATCH/phi")
    for i in 0 1 2; do
        admin_config 'AUDIT_SYSLOG = true' "${rules[i]}"
        scontrol release "${jobs[i]}"
        finish "${jobs[i]}"
    done
    job_is COMPLETED "${jobs[0]}"
    for event in start mail exit; do
        syslog_records $event | jq -r .label | grep -x "user=tester run=[-0-9a-f]*j job=${jobs[0]} parent=$session"
    done
    run -0 jq -r '"\(.label | sub(".* job="; "")) \(.key) \(.host[:1])"' <(syslog_records refused)
    [[ $output == "${jobs[1]} parent=$session ALLOWED_PROJECT_PARENTS n"$'\n'"${jobs[2]} parent=$session EXTRA_BLOCKED_PATHS n" ]]
    site_report --json | jq -e '(.agents | map([.name, .runs, .job_runs])) == [["claude", 1, 1]] and .totals.refused_launches == 2'
}
