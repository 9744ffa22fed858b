# `runs` and `report` after an array of 10,000 tasks, against one of 100. On NFS the cost is in the files that are touched.

slurm-cluster start

# array COUNT: in a state directory of its own. One task runs, and its log and lines are copied for the others, as if
# they had run on 20 nodes. Slurm has the others as one cancelled range, so its own share is small here.
array() {
    export XDG_STATE_HOME=/home/tester/state-$1
    local job
    job=$(as-user agent-sandbox -q sbatch --parsable -H --array="0-$(($1 - 1))" --wrap 'mail; true')
    scontrol release "${job}_0"
    for _ in $(seq 600); do
        [[ $(squeue -h -t all -j "${job}_0" -o %T) != COMPLETED ]] || break
        sleep 0.1
    done
    slurm-cluster drain
    as-user python3 -c '
import glob, os, shutil, sys
os.chdir(os.environ["XDG_STATE_HOME"] + "/agent-sandbox")
[index] = glob.glob("jobs-v1/*/*")
start, end = (line.split("\t") for line in open(index))
first = start[1]
for task in range(1, int(sys.argv[1])):
    start[1] = end[1] = f"{first[:-9]}{task:08x}j"
    start[3], start[4], start[8] = str(800000 + task), str(task), f"node{task % 20}"
    shutil.copytree(f"runs/{first}", f"runs/{start[1]}")
    with open(f"{index}-{start[8]}", "a") as file:
        file.write("\t".join(start) + "\t".join(end))' "$1"
}

# touched COUNT: how many calls of `runs` name a file in the state directory.
touched() {
    XDG_STATE_HOME=/home/tester/state-$1 as-user strace -e trace=%file -o /tmp/calls agent-sandbox-ctl runs >/tmp/listed
    grep -q "_\[0-$(($1 - 1))\].*refused mail" /tmp/listed
    grep -c "state-$1/" /tmp/calls
}

array 100
array 10000
large='env XDG_STATE_HOME=/home/tester/state-10000 agent-sandbox-ctl'
measure slurm-report --warmup 1 --runs 5 "$large runs" "$large report"
report 'runs, after 10,000 tasks' "$(median_ms slurm-report 0)" ms
report '  files touched' "$(touched 10000)" calls
report '  against 100 tasks' "$(calculate "$(touched 10000) / $(touched 100)")" x at-most 1.1
report 'report, which reads every log' "$(median_ms slurm-report 1)" ms
