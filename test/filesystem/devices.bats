# The private /dev and device pass-through.

load ../lab/helpers
load ../lab/checks

setup() {
    lab_setup
    require_real_root
}

# make_device PATH [TYPE MAJOR MINOR]: by default a number reserved for local use, which no driver answers.
make_device() {
    mkdir -p "${1%/*}"
    mknod -m 666 "$1" "${2:-c}" "${3:-240}" "${4:-$((++minor))}"
    defer rm -f "$1"
}

# With no driver, an open that gets as far as the device fails with ENXIO.
reaches_driver() {
    inside ': <"$1"' "$@"
    [[ $output == *'No such device or address' ]]
}

has_device() {
    reaches_driver "$@" || fail "$1 should be passed through"
}

lacks_device() {
    run ! as_user cat "$1"
    says 'No such device or address'
    inside ': <"$1"' "$@"
    never_says 'No such device or address'
}

@test "/dev holds the standard nodes and nothing else of the host's" {
    make_device /dev/unlisted
    lacks_device /dev/unlisted
    lacks_device /dev/unlisted --blacklist
    jail sh -ec 'echo >/dev/null; for name in zero random urandom full; do head -c 1 /dev/$name >/dev/null; done'
}

@test "GPU nodes are passed through by default" {
    for node in /dev/{nvidia0,nvidiactl,nvidia-uvm,nvidia-caps/nvidia-cap1,kfd,dri/renderD128}; do
        make_device "$node"
        has_device "$node"
    done
    make_device /dev/dri/card0
    lacks_device /dev/dri/card0
}

@test "a grandchild can name its threads, as CUDA does" {
    jail bash -c 'bash -c "printf cuda >/proc/\$\$/task/\$\$/comm && grep -qx cuda /proc/\$\$/comm; exit"; exit'
}

@test "RDMA nodes come only with an open network" {
    make_device /dev/infiniband/uverbs0
    has_device /dev/infiniband/uverbs0 --network open
    lacks_device /dev/infiniband/uverbs0 --network isolated
    lacks_device /dev/infiniband/uverbs0
}

@test "DEVICES adds nodes, and the user's blacklist takes them away" {
    make_device /dev/fpga0
    make_device /dev/nvidia0
    has_device /dev/fpga0 --set 'DEVICES+=/dev/fpga*'
    lacks_device /dev/nvidia0 --set 'DEVICES_BLACKLIST+=/dev/nvidia*'
}

@test "the shipped blacklist is lifted only by an admin's entry that names the node" {
    make_device /dev/sdz b
    lacks_device /dev/sdz --set DEVICES+=/dev/sdz --set DEVICES_BLACKLIST=
    admin_config 'DEVICES += /dev/s*'
    lacks_device /dev/sdz
    admin_config 'DEVICES += /dev/sdz'
    has_device /dev/sdz
}

@test "an admin's blacklist holds against files, options and profiles" {
    make_device /dev/nvidia0
    admin_config 'DEVICES_BLACKLIST += /dev/nvidia0'
    wish=('DEVICES_BLACKLIST =' 'DEVICES += /dev/nvidia0')
    user_config "${wish[@]}"
    user_file $SCRATCH/own.ini "${wish[@]}"
    user_file $USER_CONFIG/agents/wide.ini "${wish[@]}"
    lacks_device /dev/nvidia0
    warns DEVICES_BLACKLIST
    lacks_device /dev/nvidia0 --no-config
    lacks_device /dev/nvidia0 --config $SCRATCH/own.ini
    lacks_device /dev/nvidia0 --agent wide
    lacks_device /dev/nvidia0 --set DEVICES_BLACKLIST= --set 'DEVICES+=/dev/*'
    DEVICES_BLACKLIST='' DEVICES=/dev/nvidia0 lacks_device /dev/nvidia0 --blacklist
}

@test "an admin's blacklist holds against mounts and a granted parent" {
    make_device /dev/accel/accel0
    admin_config 'DEVICES_BLACKLIST += /dev/accel/accel0'
    lacks_device /dev/accel/accel0 --set DEVICES+=/dev/accel
    for option in --ro --rw; do
        for path in /dev/accel/accel0 /dev/accel /dev; do
            is_rejected $option $path
            says "cannot grant $path" 'its own /proc and /dev'
        done
    done
}

@test "an admin's blacklist holds against a symlink and another node of the same device" {
    make_device /dev/fpga0 c 240 77
    make_device /dev/alias c 240 77
    make_device $SCRATCH/node c 240 77
    ln -s fpga0 /dev/by-link
    defer rm /dev/by-link
    has_device /dev/alias --set DEVICES+=/dev/alias
    has_device /dev/by-link --set DEVICES+=/dev/by-link
    admin_config 'DEVICES_BLACKLIST += /dev/fpga0'
    lacks_device /dev/alias --set DEVICES+=/dev/alias
    lacks_device /dev/by-link --set DEVICES+=/dev/by-link
    lacks_device $SCRATCH/node --rw $SCRATCH
    admin_config 'DEVICES_BLACKLIST += /dev/by-link'
    lacks_device /dev/fpga0 --set DEVICES+=/dev/fpga0
}

@test "DEVICES is no way to show an ordinary file" {
    canary $USER_HOME/.ssh/id_rsa
    fails_inside 'No such file' --set "DEVICES+=$USER_HOME/.ssh/id_rsa" cat $USER_HOME/.ssh/id_rsa
    never_says canary
}

@test "explain device gives the decision and the line behind it" {
    make_device /dev/nvidia0
    ctl explain device /dev/nvidia0
    admin_config '' 'DEVICES_BLACKLIST += /dev/nvidia*'
    run -1 ctl explain device /dev/nvidia0
    says $ADMIN_CONFIG/sandbox.ini:2
}
