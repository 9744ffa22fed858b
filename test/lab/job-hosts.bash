# The lab's cluster, whose nodes can reach good.test and its git server: `load ../lab/job-hosts` after the helpers.

load ../lab/slurm
load ../lab/network
load ../lab/forge

setup_file() {
    require slurmctld slurmd slurmdbd munged mariadbd /usr/sbin/sshd
    slurm-cluster start
    start_forge
    echo 1 >/proc/sys/net/ipv4/ip_forward
    ip -n remote route add 10.77.0.0/24 via 192.0.2.1
    ip -n n1 route add 192.0.2.0/24 via 10.77.0.1
    ip -n n2 route add 192.0.2.0/24 via 10.77.0.1
}

# held OPTION... -- SBATCH_ARG...: submits a held job from a jail, which has ended by the time that the job runs.
held() {
    local options=()
    while [[ $1 != -- ]]; do
        options+=("$1")
        shift
    done
    job=$(jail "${options[@]}" sbatch --parsable --hold -o out --open-mode=append "${@:2}")
}

# release: runs $job to its end, and leaves its log in $output.
release() {
    scontrol release "$job"
    finish
    [[ -e out ]] || fail "no log: $(scontrol show job "$job"; cat slurm-*.out)"
    run -0 cat out
    rm out
}

waiting_keys() {
    find "$STATE/slurm" -name half
}

no_keys_wait() {
    [[ -z $(waiting_keys) ]]
}
