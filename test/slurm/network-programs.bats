# Programs that connect a driver to its workers, unchanged and with default settings. Each runs outside a jail too.
# bats file_tags=slow
# seconds: 30
# shellcheck disable=SC2016

load ../lab/helpers
load ../lab/slurm

BATS_TEST_TIMEOUT=600
KEY=/home/tester/.ssh/id_rsa

setup() {
    lab_setup
    plant_canaries
}

# works_alike RESULT COMMAND...: it prints RESULT, and whether its workers saw the key, which they do only outside.
works_alike() {
    run -0 as_user "${@:2}"
    says "$1 key True"
    wait_for queue_is_empty
    run -0 jail "${@:2}"
    says "$1 key False"
    wait_for queue_is_empty
}

# Unless they are given an interface, dask and Parsl look for a route to a public address. The lab's login node calls its
# interface cluster, and its nodes call theirs eth0.
# dask_work NODE...: a worker on each, the second of which fetches the first's result.
dask_work() {
    use_tool dask
    user_file work.py 'import os, sys' 'from dask_jobqueue import SLURMCluster' 'from distributed import Client' \
        'if __name__ == "__main__":' \
        '    nodes = sys.argv[1:]' \
        '    cluster = SLURMCluster(cores=1, memory="1GB", log_directory="logs", interface="eth0",' \
        '        job_extra_directives=["--exclusive"] if nodes[0] != nodes[1] else ["-w n1"],' \
        '        scheduler_options={"interface": "cluster"})' \
        '    cluster.scale(2)' \
        '    with cluster, Client(cluster) as client:' \
        '        client.wait_for_workers(2, timeout=240)' \
        '        one, two = client.scheduler_info()["workers"]' \
        '        first = client.submit(lambda: os.uname()[1], workers=[one])' \
        "        both, key = client.submit(lambda name: (sorted([name, os.uname()[1]]), os.path.exists('$KEY')), first," \
        '            workers=[two]).result(120)' \
        '        print("nodes", *both, "key", key)'
    works_alike "nodes $*" python work.py "$@"
}

@test "dask-jobqueue on two nodes" {
    dask_work n1 n2
}

# bats test_tags=matrix
@test "dask-jobqueue on one node" {
    dask_work n1 n1
}

# bats test_tags=matrix
@test "dask-jobqueue with an open network" {
    export NETWORK_FILTER_MODE=open
    dask_work n1 n2
}

# bats test_tags=matrix
@test "Parsl on one node and two" {
    use_tool parsl
    user_file work.py 'import sys, parsl' 'from parsl.addresses import address_by_interface' \
        'from parsl.launchers import SrunLauncher' 'from parsl.providers import SlurmProvider' 'nodes = int(sys.argv[1])' \
        '@parsl.python_app' 'def meet(nodes, room):' '    import os, time' \
        '    open(f"{room}/{os.uname()[1]}", "w").close()' \
        '    for _ in range(1200): len(os.listdir(room)) == nodes or time.sleep(0.1)' \
        "    return len(os.listdir(room)), os.path.exists('$KEY')" \
        'provider = SlurmProvider(nodes_per_block=nodes, launcher=SrunLauncher())' \
        'executor = parsl.HighThroughputExecutor(address=address_by_interface("cluster"), max_workers_per_node=1, provider=provider)' \
        'with parsl.load(parsl.Config(executors=[executor])) as kernel:' '    import tempfile' \
        '    room = tempfile.mkdtemp(dir=kernel.run_dir)' \
        '    for task in [meet(nodes, room) for _ in range(nodes)]: print("nodes %d key %s" % task.result(240))'
    works_alike 'nodes 1' python work.py 1
    works_alike 'nodes 2' python work.py 2
}

# bats test_tags=matrix
@test "torchrun on one node and two" {
    use_tool torch
    user_file train.py 'import os, torch, torch.distributed as dist' 'dist.init_process_group("gloo")' \
        'total = torch.ones(100000) * (dist.get_rank() + 1)' 'dist.all_reduce(total)' \
        "print(f'sum {int(total[-1])} key {os.path.exists(\"$KEY\")}')" 'dist.destroy_process_group()'
    works_alike 'sum 3' srun torchrun --standalone --nproc-per-node 2 train.py
    user_script two 'head=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | head -n 1)' \
        'srun torchrun --nnodes 2 --rdzv-backend c10d --rdzv-id $SLURM_JOB_ID --rdzv-endpoint $head:29500 train.py'
    works_alike 'sum 3' sh -c 'sbatch -Q -W -N2 -o log two; cat log'
}

# notebook_says URL: runs a cell through Jupyter's WebSocket, as a browser does.
notebook_says() {
    WAIT_SECONDS=180 wait_for curl -so /dev/null "http://$1/api"
    run -0 python -c '
import asyncio, json, sys, urllib.request
from tornado.websocket import websocket_connect
async def main(place, code):
    kernel = json.load(urllib.request.urlopen(f"http://{place}/api/kernels?token=made-up", b"{}"))["id"]
    channel = await websocket_connect(f"ws://{place}/api/kernels/{kernel}/channels?token=made-up")
    header = {"msg_id": "1", "msg_type": "execute_request", "session": "s", "username": "", "version": "5.3"}
    channel.write_message(json.dumps({"header": header, "parent_header": {}, "metadata": {}, "channel": "shell",
                                      "content": {"code": code, "silent": False}}))
    for _ in range(100):
        message = json.loads(await asyncio.wait_for(channel.read_message(), 120))
        if message["msg_type"] == "stream":
            return print(message["content"]["text"])
asyncio.run(main(*sys.argv[1:]))' "$1" "import os; print(f'{os.uname()[1]} key {os.path.exists(\"$KEY\")}')"
}

# bats test_tags=matrix
@test "Jupyter in a job, opened from the login node" {
    use_tool jupyter
    local server=(jupyter server --IdentityProvider.token=made-up)
    background as-user srun -w n1 "${server[@]}" --ip 0.0.0.0
    notebook_says n1:8888
    says 'n1 key True'
    slurm-cluster drain
    background as-user agent-sandbox -q --publish 9001:n1:8888 --publish 9002:n2:8888 srun -N2 "${server[@]}"
    notebook_says localhost:9001
    says 'n1 key False'
    notebook_says localhost:9002
    says 'n2 key False'
}
