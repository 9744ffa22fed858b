# bats file_tags=slow
# Interconnects, GPUs and containers. The lab has no such hardware, so a "stand-in" test has made-up device nodes.

load ../lab/helpers
load ../lab/slurm
load ../lab/sites

setup_file() {
    task_prolog true
    start_cluster "TaskProlog=$TASK_PROLOG"
}

# made_up PATH...: device nodes with a number for local use, which no driver answers.
made_up() {
    require_real_root
    local path
    for path; do
        mknod -m 666 "$path" c 240 $((++minor))
        defer rm -f "$path"
    done
}

@test "stand-in: Slingshot, Omni-Path and GPUDirect devices follow the rule for RDMA, also when an admin adds them" {
    made_up /dev/{cxi0,hfi1_0,gdrdrv}
    admin_config 'DEVICES += /dev/cxi* /dev/hfi1_0 /dev/gdrdrv'
    local look=(sh -c 'ls /dev | grep -E "cxi|hfi|gdr" | xargs; try-call userfaultfd')
    run -0 jail --network isolated "${look[@]}"
    [[ $output == $'\nuserfaultfd refused' ]]
    run -0 jail srun -N1 "${look[@]}"
    [[ $output == $'\nuserfaultfd refused' ]]
    rm -r $ADMIN_CONFIG
    run -0 jail srun -N2 "${look[@]}"
    says 'cxi0 gdrdrv hfi1_0' 'userfaultfd allowed'
    run -0 jail --network open --seccomp=tight "${look[@]}"
    says 'cxi0 gdrdrv hfi1_0' 'userfaultfd refused'
}

@test "stand-in: each step gets its own PALS_APINFO and Cray's PMI secret, and nothing else of Slurm's spool" {
    task_prolog 'dir=/var/tmp/spool/$SLURM_JOB_ID.$SLURM_STEP_ID' 'mkdir -p $dir' 'echo "info of $SLURM_STEP_ID" >$dir/apinfo' \
        'echo "export PALS_APINFO=$dir/apinfo"' 'echo export PMI_SHARED_SECRET=1234567890' 'echo export OTHER_SECRET=canary'
    defer task_prolog true
    user_file "$USER_HOME/private" canary
    user_script step '[[ $(<$PALS_APINFO) == "info of $SLURM_STEP_ID" && ! -e /var/tmp/spool ]] && echo "right $PMI_SHARED_SECRET$OTHER_SECRET"'
    submit -o log --wrap "srun ./step; PALS_APINFO=$USER_HOME/private srun ./step"
    finish
    [[ $(<log) == $'right 1234567890\nright 1234567890' ]] || fail "$(<log)"
    PMI_SHARED_SECRET=exported run -1 jail printenv PMI_SHARED_SECRET
}

# bats test_tags=matrix
@test "stand-in: MPS's pipes go to a job on several nodes, and to any other that asks" {
    task_prolog 'mkdir -p /tmp/nvidia-mps' '[[ -p /tmp/nvidia-mps/control ]] || mkfifo /tmp/nvidia-mps/control 2>/dev/null' true
    defer task_prolog true
    defer on_nodes rm -rf /tmp/nvidia-mps
    jail srun -N2 test -p /tmp/nvidia-mps/control
    fails_inside 'add /tmp/nvidia-mps to JOB_WRITABLE_PATHS' srun -N1 test -p /tmp/nvidia-mps/control
    run -0 jail --set JOB_WRITABLE_PATHS+=/tmp/nvidia-mps srun -N1 test -p /tmp/nvidia-mps/control
    [[ -z $output ]]
}

fake_modprobe() {
    root_file /usr/bin/nvidia-modprobe '#!/bin/sh' '[ "$*" = "-u -c 0" ] && ln -s null /dev/nvidia-uvm'
    chmod 755 /usr/bin/nvidia-modprobe
    chmod o+w /dev
    defer chmod o-w /dev
    defer rm -f /usr/bin/nvidia-modprobe /dev/nvidia-uvm
}

@test "stand-in: nvidia-uvm is loaded before the jail starts, or said to be missing" {
    made_up /dev/nvidiactl
    fails_inside 'CUDA will not start' srun ls /dev/nvidia-uvm
    fake_modprobe
    run -0 jail ls /dev/nvidia-uvm
    [[ $output == /dev/nvidia-uvm ]]
}

@test "stand-in: make test-gpu's script passes with a made-up libcuda, and fails with no card" {
    require cc
    local check=(as_user gpu-check "$PREFIX/bin" "$LAB/bin/cuda-kernel")
    cc -shared -fPIC -x c -o /usr/lib/libcuda.so.1 "$LAB/slurm/libcuda.stand-in"
    defer rm -f /usr/lib/libcuda.so.1
    export LD_LIBRARY_PATH=/usr/lib
    # The lab's two GPUs have the same device number, under which the blacklist would hide both.
    mkdir /dev/kept && mv /dev/nvidia[01] /dev/kept
    defer eval 'mv /dev/kept/* /dev; rmdir /dev/kept'
    run -1 "${check[@]}"
    says 'finds no GPU' 'needs an NVIDIA GPU'
    made_up /dev/nvidia{ctl,0,1}
    fake_modprobe
    run -0 "${check[@]}"
    says 'on 0000:00:00.0, 0000:01:00.0' 'no kernel runs' 'leaves the others'
}

@test "with --profile containers Apptainer runs a SIF image in a jail and in a job, and a .env stays hidden" {
    use_tool apptainer
    local root=$BATS_TEST_TMPDIR/root
    mkdir -p "$root"/{bin,etc} && touch "$root"/etc/{passwd,group}
    cp /bin/{cat,sh} "$root/bin"
    ldd /bin/cat | grep -o '/[^ ]*' | xargs cp --parents -L -t "$root"
    echo 'in the image' >"$root/marker"
    apptainer -s build image.sif "$root"
    user_file .env KEY=canary
    user_script contained 'apptainer exec image.sif /bin/cat /marker .env'
    run -0 as_user ./contained
    says 'in the image' canary
    fails_inside 'user namespace' ./contained
    local prefix
    for prefix in env srun; do
        run_inside --profile containers $prefix ./contained
        says 'in the image'
        never_says canary Converting
    done
    run_inside --profile containers unshare -Urm sh -c 'umount .env; cat .env; echo tried'
    says tried
    never_says canary
    run_inside --profile containers --set DEVICES_BLACKLIST+=/dev/fuse --env APPTAINER_UNSQUASH=true ./contained
    says 'in the image' Converting
}
