# bats file_tags=slow,matrix
# A Slurm site that has kept the commands, and some files, of its earlier scheduler.

load ../lab/helpers
load ../lab/slurm
load ../lab/schedulers

@test "a qsub that leads to Slurm still submits a jailed job, and the old client is refused" {
    root_file /etc/pbs.conf PBS_SERVER=head
    root_file /usr/local/bin/qsub '#!/bin/sh' 'exec sbatch --parsable "$@"'
    chmod 755 /usr/local/bin/qsub
    PATH=/usr/local/bin:$PATH
    install -D /bin/true /opt/pbs/bin/qsub
    defer rm -r /etc/pbs.conf /usr/local/bin/qsub /opt/pbs
    user_script job.sh 'echo "$SANDBOX_BACKEND" >backend' 'qstat; echo $? >status'
    job=$(jail qsub job.sh)
    finish
    [[ $(<backend) == bwrap && $(<status) == 77 ]]
    run -77 jail --ro /opt/pbs /opt/pbs/bin/qsub
}

@test "Slurm's own qsub is not taken for PBS's, and says that it cannot reach Slurm directly" {
    unpack_tool slurm-wrappers
    user_script job.sh true
    job=$(as_user qsub job.sh)
    finish
    fails_inside "Slurm's own programs cannot work" qsub job.sh
    PBS_SERVER=pbs1 fails_inside "Slurm's own programs cannot work" qsub job.sh
}
