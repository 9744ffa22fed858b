# Workflow tools, unchanged, in a jail and beside it. Their tasks report whether they could see an ssh key.
# bats file_tags=slow
# seconds: 30
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=400

setup() {
    lab_setup
    plant_canaries
}

# outside_and_inside COMMAND...: at once, each in a copy of the project. The output must be the same, except that KEY
# stands for True outside and False inside. Leaves the jail's stdout in $output, and the copies in ~/outside-run and ~/inside-run.
outside_and_inside() {
    local side pids=() prefix
    for side in outside inside; do
        as_user cp -R "$PROJECT" "$USER_HOME/$side-run"
        [[ $side == inside ]] && prefix=(agent-sandbox -q) || prefix=()
        (cd "$USER_HOME/$side-run" && as_user "${prefix[@]}" "$@") >"$BATS_TEST_TMPDIR/$side" 2>"$BATS_TEST_TMPDIR/$side.err" 3>&- &
        pids+=($!)
    done
    wait "${pids[0]}" && wait "${pids[1]}" || fail "$(tail -n 40 "$BATS_TEST_TMPDIR"/*.err)" || return
    file_has "$BATS_TEST_TMPDIR/outside" True
    diff <(sed s/True/False/g "$BATS_TEST_TMPDIR/outside") "$BATS_TEST_TMPDIR/inside"
    run cat "$BATS_TEST_TMPDIR/inside"
}

## submitit

# submitit_program LINE...: work.py, with an executor and key().
submitit_program() {
    use_tool submitit
    user_file work.py 'import os, socket, time, submitit' \
        'def key(): return os.path.exists(os.path.expanduser("~/.ssh/id_rsa"))' \
        'executor = submitit.AutoExecutor(folder="logs")' \
        'assert executor.cluster == "slurm"' "$@"
}

@test "submitit runs a job, an array, and tasks on two nodes" {
    submitit_program 'def square(n): return n * n, key()' \
        'def place(): return submitit.JobEnvironment().global_rank, socket.gethostname(), key()' \
        'jobs = [executor.submit(square, 3), *executor.map_array(square, [4, 5])]' \
        'executor.update_parameters(nodes=2, tasks_per_node=2)' \
        'wide = executor.submit(place)' \
        'print([job.result() for job in jobs], wide.results())'
    outside_and_inside python work.py
    says '[(9, False), (16, False), (25, False)]' "[(0, 'n1', False), (1, 'n1', False), (2, 'n2', False), (3, 'n2', False)]"
}

# The signal is the one that Slurm sends before the time limit. A requeued job would wait two minutes for its start.
checkpoints_on() {
    submitit_program 'import glob, subprocess' \
        'def until(condition):' \
        '    assert any(condition() or time.sleep(0.2) for _ in range(900))' \
        'def slurm(*words): return subprocess.run(words, capture_output=True, text=True).stdout.strip()' \
        'class Training(submitit.helpers.Checkpointable):' \
        '    starts = 0' \
        '    def __call__(self):' \
        '        self.starts += 1' \
        '        open(f"started-{self.starts}-{submitit.JobEnvironment().global_rank}", "w").close()' \
        '        if self.starts == 1: time.sleep(300)' \
        '        return self.starts, os.environ["SLURM_RESTART_COUNT"], key()' \
        "executor.update_parameters(nodes=$1)" \
        'job = executor.submit(Training())' \
        "until(lambda: len(glob.glob('started-1-*')) == $1)" \
        'subprocess.run(["scancel", job.job_id, "--signal", "USR2"], check=True)' \
        'until(lambda: slurm("squeue", "-h", "-j", job.job_id, "-o", "%T") == "PENDING")' \
        'time.sleep(1)  # slurmd refuses to start a job in the second in which it was killed' \
        'slurm("scontrol", "update", f"job={job.job_id}", "StartTime=now")' \
        'print(job.results())'
    outside_and_inside python work.py
    [[ $(grep -o "(2, '1', False)" <<<"$output" | wc -l) == "$1" ]]
}

# bats test_tags=matrix
@test "submitit checkpoints and requeues on a signal" {
    checkpoints_on 1
}

# bats test_tags=matrix
@test "submitit checkpoints and requeues on a signal, on two nodes" {
    checkpoints_on 2
}

## Snakemake

# Debian's Snakemake 7 has the Slurm executor built in. It asks about its jobs only every 20 to 40 seconds.
# bats test_tags=matrix
@test "Snakemake runs a workflow with --slurm, with a rule on two nodes" {
    use_tool snakemake
    user_script look '[ -e ~/.ssh/id_rsa ] && key=True || key=False' 'echo "${1:-$(hostname)} $key"'
    user_file Snakefile 'localrules: all' 'rule all:' '    input: "a.txt", "b.txt", "wide.txt"' '    output: "all.txt"' '    shell: "sort {input} >{output}"' \
        'rule one:' '    output: "{name,[ab]}.txt"' '    shell: "./look {wildcards.name} >{output}"' \
        'rule wide:' '    output: "wide.txt"' '    resources: mpi="srun", nodes=2, tasks=2' \
        '    shell: "{resources.mpi} -n {resources.tasks} ./look >{output}"'
    outside_and_inside sh -c 'snakemake --slurm --jobs 3 >&2 && cat all.txt'
    [[ $output == $'a False\nb False\nn1 False\nn2 False' ]]
    [[ $(grep -c 'has been submitted with SLURM jobid' "$BATS_TEST_TMPDIR/inside.err") == 3 ]]
}

## The command lines of tools that the lab does not have

@test "the command lines of the Slurm plugin of Snakemake 8 and later" {
    user_script snake 'set -e' \
        'sacctmgr -n -s list user tester format=account%256' 'sshare -U --format Account%256 --noheader' \
        'sacct -nu tester -o Account%256' 'sinfo -o %P' 'scontrol show config >/dev/null' 'scontrol show partition' \
        'common=(--parsable --job-name UUID --output $PWD/logs/rule/%j.log --export=ALL --comment rule_a -A science' \
        '  -p main -t 5 --mem 100 --ntasks=1 --cpus-per-task=2 -C fast --qos=normal --requeue -D $PWD)' \
        'mkdir -p logs/rule' \
        'sbatch "${common[@]}" --wrap="srun -n1 --cpu-bind=q echo wrapped"' \
        'printf "#!/bin/sh\necho piped" | sbatch "${common[@]}" --clusters lab /dev/stdin' \
        'held=$(sbatch "${common[@]}" -H --wrap true)' \
        'squeue --format="%i|%T" --states=all --noheader --name UUID' 'scancel $held --clusters=all' \
        'status() { sacct -X --parsable2 --clusters all --noheader --format=JobIdRaw,State --starttime now-1hour --endtime now --name UUID; }' \
        'until [[ $(status | grep -c COMPLETED) == 2 ]]; do sleep 0.5; done' 'squeue -h -t all -j $held -o %T'
    run -0 jail ./snake
    says science 'main*' '|PENDING' CANCELLED
    [[ $(grep -hv ^srun: logs/rule/* | sort) == $'piped\nwrapped' ]]
}

@test "Nextflow's command lines" {
    user_script .command.run '#SBATCH -J nf-step' "#SBATCH -o $PROJECT/.command.log" '#SBATCH --no-requeue' \
        '#SBATCH --signal B:USR2@30' '#SBATCH -c 2' '#SBATCH -t 01:00:00' '#SBATCH --mem 100M' '#SBATCH -p main' \
        'echo started' 'sleep 200'
    run -0 jail sbatch .command.run
    [[ $output =~ ^Submitted\ batch\ job\ ([0-9]+)$ ]]
    job=${BASH_REMATCH[1]}
    wait_for file_has .command.log started
    run -0 jail squeue --noheader -o '%i %t' -t all -p main -u tester
    [[ $output == "$job R" ]]
    jail scancel "$job" && finish
}
