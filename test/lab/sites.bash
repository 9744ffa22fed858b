# What real clusters do to their file systems: `load ../lab/sites` after the helpers and slurm.

# on_nodes COMMAND...: as root on both nodes.
on_nodes() {
    slurm-cluster on n1 "$@" && slurm-cluster on n2 "$@"
}

# The project moves to $SCRATCH, as it must at such a site.
read_only_home() {
    PROJECT=$SCRATCH/project
    as_user mkdir "$PROJECT"
    cd "$PROJECT" || return
    on_nodes mount --bind -o ro "$USER_HOME" "$USER_HOME"
    defer on_nodes umount --lazy "$USER_HOME"
}

# lockless_home [NODE...]: the home, with the project and the state, is on a file system whose flock fails with ENOSYS,
# as Lustre's does without its flock option. bindfs passes each lock on to the kernel, where a filter refuses it.
lockless_home() {
    local node real=$SCRATCH/real-home mount
    require bindfs
    require_real_root
    mv "$USER_HOME" "$real"
    mkdir "$USER_HOME"
    mount=(without locks bindfs --multithreaded --enable-lock-forwarding -o 'attr_timeout=0,entry_timeout=0' "$real" "$USER_HOME")
    "${mount[@]}" 3>&- 4>&-
    defer umount --lazy "$USER_HOME"
    for node; do
        slurm-cluster on "$node" "${mount[@]}" 3>&- 4>&-
        defer slurm-cluster on "$node" umount --lazy "$USER_HOME"
    done
    cd "$PROJECT" || return
    run ! as_user flock "$USER_HOME/.control" true
    says 'not implemented'
}

# task_prolog LINE...: for this test, in a suite whose cluster has TaskProlog=$TASK_PROLOG. It runs as the user.
TASK_PROLOG=/etc/slurm/task-prolog
task_prolog() {
    root_file "$TASK_PROLOG" '#!/bin/bash' "$@"
    chmod 755 "$TASK_PROLOG"
}
