# The fabric: one network for a session and its jobs, and for nobody else.
# bats file_tags=slow
# seconds: 40
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm
load ../lab/live

BATS_TEST_TIMEOUT=300

# serve_outside NODE NAME PORT: one of a host's own services. The login node is called lab.
serve_outside() {
    local there=(slurm-cluster on "$1")
    [[ $1 != lab ]] || there=()
    background "${there[@]}" env -C "$PROJECT" talk serve "$2" "$3"
    talk wait "$2"
}

# A session with a server of its own on port 6000, and a job on n1 with one on port 5000.
session_with_job() {
    obedient_jail "$@"
    obeys 'talk serve login 6000 &>/dev/null &
        sbatch -Q -w n1 -o log --wrap "talk serve job 5000" && talk wait login job'
}

end_session() {
    obeys 'scancel --me'
    end_obedient_jail
    wait_for queue_is_empty
    rm -f ./*.up
}

roster() {
    find "$STATE/slurm/v1/fabric" -type f "$@"
}

# admin_on_node NODE LINE...: the admin's file, on that node alone.
admin_on_node() {
    admin_config ''
    root_file /etc/node.ini "${@:2}"
    slurm-cluster on "$1" mount --bind /etc/node.ini "$ADMIN_CONFIG/sandbox.ini"
    defer slurm-cluster on "$1" umount "$ADMIN_CONFIG/sandbox.ini"
}

# second_network: each host gets an interface ib0, in 10.78.0.0/24.
second_network() {
    local host number=0 there
    for host in lab n1 n2; do
        there=(slurm-cluster on "$host")
        [[ $host != lab ]] || there=()
        "${there[@]}" sh -c "ip link add ib0 type veth peer name far-ib0 && ip link set far-ib0 up &&
            ip address add 10.78.0.$((++number))/24 dev ib0 && ip link set ib0 up"
        defer "${there[@]}" ip link delete ib0
    done
}

reaches_both_ways() {
    session_with_job "$@"
    local job_address
    job_address=$(<job.up)
    obeys "talk ask n1:5000 $job_address:5000 $job_address:5001" 'n1:5000 job sees 198.18.0.1' \
        "$job_address:5000 job sees" "$job_address:5001 refused"
    obeys 'srun -w n2 talk ask lab:6000 $(<login.up):6000 10.77.0.1:6000 n1:5000' 'lab:6000 login sees 198.18.' \
        '198.18.0.1:6000 login sees' '10.77.0.1:6000 login sees' 'n1:5000 job sees'
}

@test "a jail and its jobs reach each other by name and by address, and a closed port is refused" {
    reaches_both_ways
    run -0 ctl report "$(basename "$(dirname "$(run_logs | head -n 1)")")"
    says n1:5000
    obeys 'talk ask n1:5001'
    run ! grep -rq '"port":5001.*HOST_PORTS' "$STATE/runs"
    end_session
    wait_for eval '[[ -z $(ls -A "$STATE/slurm/v1/fabric") ]]'
    wait_for eval '! pgrep -u tester -x fabric'
}

@test "an isolated jail and its jobs reach each other, and nothing else" {
    serve_outside lab login-service 5001
    serve_outside n2 node-service 5001
    run -0 as_user srun -w n1 talk ask lab:5001 n2:5001
    says 'login-service sees' 'node-service sees'
    reaches_both_ways --network isolated
    local ask='talk ask lab:5001 10.77.0.1:5001 n2:5001 10.77.0.12:5001'
    obeys "$ask; srun -N2 $ask" '10.77.0.12:5001 refused'
    never_says sees
}

# bats test_tags=matrix
@test "so do a proxied jail and one with an allowlist" {
    serve_outside lab login-service 5001
    reaches_both_ways --network proxied
    end_session
    reaches_both_ways --profile allowlist
    obeys 'srun talk ask lab:5001'
    never_says sees
    end_session
    session_with_job --profile allowlist --allow-host lab
    obeys 'srun talk ask lab:5001 lab:6000' 'login-service sees' 'login sees'
}

@test "no other session, project or user reaches a session's jails" {
    session_with_job
    obeys 'talk ask n1:5000' 'job sees'
    local ask=(talk ask n1:5000 "$(<job.up):5000" lab:6000 198.18.0.1:6000)
    run -0 jail sh -c 'srun -w n1 "$@"; "$@"' - "${ask[@]}"
    [[ $(grep -c ':[56]000 ' <<<"$output") == 8 ]]
    never_says sees
    as_user mkdir "$USER_HOME/another"
    cd "$USER_HOME/another"
    run -0 jail srun -w n1 "${ask[@]}"
    never_says sees
    cd /
    run -0 as_other srun -w n1 talk ask n1:5000 lab:6000
    says 'n1:5000 refused' 'lab:6000 refused'
    run -1 as_other cat "$(roster | head -n 1)"
}

@test "a relay lets in only a caller that knows its secret, and a caller only a relay that knows the answer" {
    session_with_job --set JOB_PORTS=6000
    local call='
import socket, struct, sys
host, inside, job, port, secret, _ = sys.argv[1:]
for kind in 0, 1, 2:
    for name, tried in ("known", secret), ("guessed", "0" * 32):
        with socket.create_connection((host, int(port)), timeout=20) as relay:
            relay.sendall(tried.encode() + struct.pack(">IIIQII", kind, 0xC6128001, int(job), 0, 0, int(inside)))
            print(name, kind, relay.makefile("rb").read(38)[33:] or "nothing")'
    # shellcheck disable=SC2046
    run -0 as_other python3 -c "$call" n1 5000 "$(squeue -h -o %i)" $(cat "$(roster -name '*,n1,*')")
    says "known 0 b'job s" "known 2 b'job s" 'known 1 nothing' 'guessed '{0,1,2}' nothing'
    # shellcheck disable=SC2046
    run -0 as_other python3 -c "$call" lab 6000 1 $(cat "$(roster -name '*,lab,*')")
    says "known 1 b'login" 'known 0 nothing' 'known 2 nothing' 'guessed '{0,1,2}' nothing'
    obeys "talk ask $(<job.up):5000" 'job sees'
    sed -i "s/[^ ]*\$/$(printf %032d 0)/" "$(roster -name '*,n1,*')"
    obeys "talk ask $(<job.up):5000" refused
}

@test "jobs on one node can use the same port, and reach each other and the jobs that they submit" {
    session_with_job
    obeys 'sbatch -Q -w n1 -o log2 --wrap "sbatch -Q -w n1 -o log3 --wrap \"talk serve third 5003\"
            talk serve second 5000 & talk serve private 127.0.0.1:5002 & talk wait second private third
            talk ask n1:5000 n1:5003 $(<job.up):5000 >asked; touch asked.up; wait" && talk wait asked && cat asked' \
        'n1:5000 second sees' 'n1:5003 third sees' ':5000 job sees'
    obeys "talk ask n1:5000 $(<second.up):5000 $(<second.up):5002" 'n1:5000 job sees' ':5000 second sees' ':5002 refused'
}

@test "each way to learn an address gives one that works from other nodes" {
    second_network
    user_script learn 'talk me eth0 ib0 >me.$SLURM_PROCID' 'talk serve task$SLURM_PROCID 5000 &' 'talk wait task0 task1' \
        'other=$((1 - SLURM_PROCID)) peer=n$((2 - SLURM_PROCID))' \
        'talk ask $(cut -d" " -f2 me.$other | sort -u):5000 $peer:5000 10.77.0.1$((other + 1)):5000 | sed "s/^/$SLURM_PROCID: /"' \
        'talk ask 10.78.0.$((other + 2)):5000 $SLURM_LAUNCH_NODE_IPADDR:6000 | sed "s/^/$SLURM_PROCID: /"' \
        'ip route get $(<task$other.up)' 'touch done$SLURM_PROCID.up; talk wait done0 done1; kill $!'
    run -0 jail bash -c 'talk me cluster ib0 >me; talk serve login 6000 & srun -N2 bash learn; kill $!'
    [[ $(grep -c "^0: .* task1 sees $(<task0.up)$" <<<"$output") == 4 ]]
    [[ $(grep -c "^1: .* task0 sees $(<task1.up)$" <<<"$output") == 4 ]]
    [[ $(grep -c 'login sees' <<<"$output") == 2 && $(grep -c '^198.18.* dev eth0' <<<"$output") == 2 ]]
    run -0 cat me
    says {name,long-name,route,cluster,ib0,list}' 198.18.0.1'
}

# Task 1 listens on n2. Task 0 tells what it can reach: that, a service of n2 itself, and a blocked host.
reach() {
    rm -f peer.up done.up
    run -0 "$@" srun -N2 sh -c 'if [ $SLURM_PROCID = 1 ]; then talk serve peer 5000 & talk wait done; kill $!
        else talk wait peer; talk ask n2:5000 n2:5001 10.77.0.1:5001; touch done.up; fi'
}

@test "JOB_NETWORK decides what a job reaches" {
    serve_outside lab blocked 5001
    serve_outside n2 node 5001
    user_config 'NETWORK_BLOCKLIST += 10.77.0.0/24'
    reach jail
    says 'peer sees' 'n2:5001 refused'
    never_says 'blocked sees'
    reach jail --set JOB_NETWORK=same
    never_says sees
    reach jail --set JOB_NETWORK=open
    says 'peer sees' 'node sees' 'blocked sees'
    admin_config 'NETWORK_FILTER_MODE = filtered'
    reach jail --set JOB_NETWORK=open
    never_says 'node sees' 'blocked sees'
    run -1 jail --set JOB_NETWORK=same srun --mpi=pmix true
    says JOB_NETWORK
}

@test "JOB_PORTS lead to the submitting jail's loopback, and a lock on them keeps each job to itself" {
    local try='talk serve listed 127.0.0.1:8001 & talk serve unlisted 8002 & talk wait listed unlisted
        srun talk ask localhost:9001 localhost:8002 lab:8002; rm *.up; kill $(jobs -p)'
    run -0 jail --set JOB_PORTS=9001:8001 bash -c "$try"
    says 'localhost:9001 listed sees' 'localhost:8002 refused' 'lab:8002 unlisted sees'
    run -0 jail --set JOB_PORTS=9001:8001 --set JOB_NETWORK=same bash -c "$try"
    says 'localhost:9001 listed sees'
    never_says 'unlisted sees'
    admin_config 'JOB_PORTS = 9001:8001' 'LOCKED = JOB_PORTS'
    run -0 jail bash -c "$try"
    says 'localhost:9001 listed sees'
    never_says 'unlisted sees'
    run_logs | xargs grep -q '"denied","via":"fabric","host":"lab","port":8002.*JOB_PORTS'
    reach jail
    says 'peer sees'
}

@test "a job that its node's admin confines more strictly cannot use another jail's way out" {
    admin_on_node n1 'NETWORK_BLOCKLIST += *'
    session_with_job
    obeys 'srun -w n2 talk ask 198.18.0.1:6000' 'login sees'
    obeys "srun -w n1 talk ask 198.18.0.1:6000; talk ask $(<job.up):5000" '6000 refused' '5000 refused'
    local rules
    for rules in 'LOCKED = HOST_PORTS' $'[credential openai]\nMETHODS = GET'; do
        echo "$rules" >/etc/node.ini
        obeys 'srun -w n1 talk ask 198.18.0.1:6000' '6000 refused'
    done
    : >/etc/node.ini
    obeys 'srun -w n1 talk ask 198.18.0.1:6000' 'login sees'
}

@test "a jail on the fabric keeps the host's names for the loopback" {
    cp /etc/hosts "$BATS_TEST_TMPDIR/hosts"
    defer cp "$BATS_TEST_TMPDIR/hosts" /etc/hosts
    echo '127.0.0.1 db.test' >>/etc/hosts
    local mode
    for mode in isolated proxied; do
        run -0 jail --network $mode getent hosts db.test
        says 127.0.0.1
    done
}

# The sender ends as soon as the buffers on the way are full, which is long before they have been read.
@test "a slow reader gets all that a job sent before it ended, or else a reset" {
    user_file slow.py 'import os, socket, time' 'server = socket.create_server(("", 6000)); open("sink.up", "w").close()' \
        'for name in "whole", "cut":' '    stream = server.accept()[0].makefile("rb"); os.system(f"talk wait {name}"); time.sleep(4)' \
        '    try: print(len(stream.read()), flush=True)' '    except ConnectionResetError: print("reset", flush=True)'
    user_file fill.py 'import os, select, socket, sys' 'sink, sent = socket.create_connection(("198.18.0.1", 6000)), 0' \
        'sink.setblocking(False)' 'while select.select([], [sink], [], 0.5)[1]: sent += sink.send(bytes(65536))' \
        'open(sys.argv[1] + ".up", "w").write(str(sent))'
    obedient_jail
    obeys 'python3 slow.py >got 2>&1 & talk wait sink; srun python3 fill.py whole'
    wait_for test -s got
    [[ $(<got) == "$(<whole.up)" ]]
    obeys 'sbatch -Q -o log --wrap "python3 fill.py cut"; talk wait cut'
    kill -KILL "$(pgrep -nu tester -x fabric)"
    wait_for file_has got reset
}

@test "a server in a job is published on the host, at launch or later, and nothing else of its node" {
    serve_outside n1 node 5001
    session_with_job --publish 7000:n1:5000 --publish 7001:n1:5001 --publish 7002:n2:5000
    obeys 'sbatch -Q -w n1 -o log2 --wrap "talk serve private 127.0.0.1:5002" && talk wait private'
    run -0 ctl allow --run "$(basename "$(dirname "$(run_logs | head -n 1)")")" --publish 7003:n1:5002
    says localhost:7003
    background as-user agent-sandbox -q --publish 7004:n1:5000 sleep 300
    wait_for listening 7004
    run -0 talk ask localhost:700{0,1,2,3,4} 10.77.0.1:7000
    says '7000 job sees' '7003 private sees' '10.77.0.1:7000 refused'
    [[ $(grep -c sees <<<"$output") == 2 ]]
    run_logs | xargs grep -q '"allowed","via":"publish","host":"n1","port":5000'
}

@test "--publish says why it cannot lead to a job" {
    run -0 jail --dry-run --publish 7000:n1:5000 true
    says "a job's jail on n1:5000"
    local bad
    for bad in 7000::5000 7000:n1: 0:n1:5000 '7000:n 1:5000' 7000:n1:5000:1; do
        run -125 jail --publish "$bad" true
        says HOST_PORT:NODE:PORT
    done
    run -125 jail --publish 7000:n1:61082 true
    says 'uses port 61082'
    run -125 jail --host-port 5000 --publish 7000:n1:5000 true
    says HOST_PORTS
    run -125 jail --publish 7000:n1:5000 --publish 7000:n2:5000 true
    says 'Address already in use'
    run -0 jail --set JOB_NETWORK=same --publish 7000:n1:5000 true
    says 'JOB_NETWORK = fabric'
    run -0 jail --network open --publish 7000:n1:5000 true
    says 'connect to the node itself'
    admin_config 'LOCKED = PUBLISH_PORTS'
    run -0 jail --dry-run --publish 7000:n1:5000 true
    says 'PUBLISH_PORTS from --publish is overruled'
    never_says n1:5000
}

# bats test_tags=matrix
@test "a node's lock on PUBLISH_PORTS holds for its jobs" {
    admin_on_node n1 'LOCKED = PUBLISH_PORTS'
    session_with_job --publish 7000:n1:5000 --publish 7001:n2:5000
    obeys 'sbatch -Q -w n2 -o log2 --wrap "talk serve free 5000" && talk wait free'
    run -0 talk ask localhost:7000 localhost:7001
    says '7001 free sees'
    never_says 'job sees'
}

# bats test_tags=matrix
@test "jobs reach each other after their session has ended, and the components of a heterogeneous job do" {
    user_script pair 'talk serve "$1" 5000 &' 'talk wait one two go' \
        'talk ask n1:5000 n2:5000 $(<one.up):5000 $(<two.up):5000' 'touch $1-done.up; talk wait one-done two-done; kill $!'
    jail sh -c 'sbatch -Q -w n1 -o one.log pair one; sbatch -Q -w n2 -o two.log pair two'
    as_user touch go.up
    wait_for queue_is_empty
    [[ $(cat one.log two.log | grep -c 'one sees') == 4 && $(cat one.log two.log | grep -c 'two sees') == 4 ]]
    rm one*.up two*.up
    run -0 jail srun -w n1 ./pair one : -w n2 ./pair two
    [[ $(grep -c 'one sees' <<<"$output") == 4 && $(grep -c 'two sees' <<<"$output") == 4 ]]
}

# bats test_tags=matrix
@test "a one-node job runs where the fabric cannot be had" {
    local backend
    for backend in firejail landlock; do
        run -0 jail --backend $backend srun -w n1 hostname
        says n1
        never_says fabric
    done
}

# bats test_tags=matrix
@test "where the kernel cannot hold a connection, a jail still reaches its jobs by address" {
    run -0 as_user without raw-sockets agent-sandbox -q bash -c 'talk serve login 6000 &
        sbatch -Q -o log --wrap "talk serve job 5000"; talk wait login job
        talk ask $(<job.up):{5000,5001} lab:6000; srun talk ask lab:6000; kill $!'
    says ':5000 job sees' 'login sees 198.18.0.1'
    [[ $(grep -c 'login sees' <<<"$output") == 2 ]]
    never_says ':5001 refused'
}

# The sink reads nothing until the sender's small writes have filled every buffer on the way.
@test "a stream arrives whole, also when its sender exits at once, and a dead relay is replaced" {
    user_file sink.py 'import hashlib, os, socket' 'server = socket.create_server(("", 6000)); open("sink.up", "w").close()' \
        'for _ in range(2):' '    stream = server.accept()[0].makefile("rb"); os.system("talk wait full")' \
        '    print(hashlib.file_digest(stream, "sha256").hexdigest(), flush=True)'
    user_file send.py 'import select, socket' 'data, sink = open("data", "rb"), socket.create_connection(("198.18.0.1", 6000))' \
        'while select.select([], [sink], [], 0.2)[1] and data.peek(): sink.sendall(data.read(1000))' \
        'open("full.up", "w").close(); sink.sendall(data.read())'
    as_user sh -c 'head -c 60M /dev/urandom >data'
    obedient_jail
    obeys 'python3 sink.py >sums 2>&1 & talk wait sink; srun python3 send.py'
    wait_for test -s sums
    local relay sum
    relay=$(pgrep -x fabric -P "$(pgrep -x chaperon -P "$OBEDIENT_PID")")
    kill -KILL "$relay"
    wait_for test ! -e "/proc/$relay"
    obeys 'srun bash -c "cat data >/dev/tcp/198.18.0.1/6000"'
    sum=$(sha256sum <data)
    wait_for eval '[[ $(grep -c "${sum%% *}" sums) == 2 ]]'
}
