# The seccomp levels.

load ../lab/helpers
load ../lab/checks

ALWAYS_REFUSED=(io_uring_setup io_uring_enter bpf userfaultfd keyctl add_key request_key)
NESTING=(mount umount2 setns unshare-user clone-user clone3)
DEBUGGING=(ptrace process_vm_readv process_vm_writev perf_event_open)
INJECTION=(tiocsti tiocsti-high-bits tioclinux)

# calls allowed|refused OPTION CALL...
calls() {
    diff <(printf '%s allowed\n' "${@:3}") <(as_user try-call "${@:3}")
    diff <(printf "%s $1\n" "${@:3}") <(jail "$2" try-call "${@:3}")
}

# Starts a jail and sets $pid to its command.
start_sleeper() {
    require_real_root
    background as-user agent-sandbox -q sleep 4321
    wait_for pgrep -u tester -x sleep >/dev/null
    pid=$(pgrep -u tester -x sleep)
}

@test "every level refuses io_uring, bpf, userfaultfd, keys, mounts and namespaces" {
    for level in --quiet --seccomp={hpc,tight,strict}; do
        calls refused "$level" "${ALWAYS_REFUSED[@]}" "${NESTING[@]}"
    done
}

@test "hpc, the default, allows debugging, memfd and NUMA" {
    for level in --quiet --seccomp --set=SECCOMP=true; do
        calls allowed $level "${DEBUGGING[@]}" memfd_create mbind {set,get}_mempolicy sched_setaffinity unshare-files
    done
}

@test "gdb, strace and perf work under hpc" {
    require gdb strace perf
    gcc -g -o program -xc - <<<'int main(void) { return 0; }'
    run -0 jail gdb -q -batch -ex 'break main' -ex run -ex continue ./program
    says 'Breakpoint 1, main' 'exited normally'
    run -0 jail strace -f -e trace=execve true
    says 'execve('
    run as_user perf stat -e task-clock:u true
    run -"$status" jail perf stat -e task-clock:u true
}

@test "one process can read another's memory under hpc, as MPI does" {
    jail python3 - <<'PYTHON'
import ctypes, os, signal
source, target = ctypes.create_string_buffer(b"rank"), ctypes.create_string_buffer(5)
child = os.fork() or signal.pause()
local, remote = ((ctypes.c_size_t * 2)(ctypes.addressof(buffer), 5) for buffer in (target, source))
one, zero = ctypes.c_ulong(1), ctypes.c_ulong(0)
assert ctypes.CDLL(None).process_vm_readv(child, local, one, remote, one, zero) == 5 and target.value == b"rank"
PYTHON
}

@test "tight also refuses debugging, and strict memfd" {
    calls refused --seccomp=tight "${DEBUGGING[@]}"
    calls allowed --seccomp=tight memfd_create
    calls refused --seccomp=strict "${DEBUGGING[@]}" memfd_create
}

@test "bash, Python and Node work under strict" {
    require node
    [[ $(jail --seccomp=strict bash -c 'mkdir d; cat <<<b >d/f; cp -a d e; sort e/f <(echo a) | xargs') == 'a b' ]]
    jail --seccomp=strict python3 -c 'import asyncio, multiprocessing, socket, subprocess, threading
assert multiprocessing.Pool(2).map(abs, [-1]) == [1]
asyncio.run(asyncio.to_thread(subprocess.check_call, "true"))
server = socket.create_server(("127.0.0.1", 0))
socket.create_connection(server.getsockname())'
    [[ $(jail --seccomp=strict node -e 'require("child_process").execSync("true")
        require("fs").promises.writeFile("f", "x").then(() => console.log("written"))') == written ]]
}

@test "off allows the rest" {
    calls allowed --no-seccomp "${ALWAYS_REFUSED[@]}" "${DEBUGGING[@]}"
}

@test "terminal injection is refused at every level, off included" {
    for level in --seccomp={hpc,tight,strict} --no-seccomp --set=NESTED_SANDBOXES=true; do
        calls refused "$level" "${INJECTION[@]}"
        calls allowed "$level" tiocgwinsz
    done
}

@test "NESTED_SANDBOXES lets bwrap run inside, and opens nothing else" {
    inner=(bwrap --ro-bind / / --proc /proc --dev /dev --unshare-all true)
    as_user "${inner[@]}"
    run -1 jail "${inner[@]}"
    jail --set NESTED_SANDBOXES=true "${inner[@]}"
    calls refused --set=NESTED_SANDBOXES=true "${ALWAYS_REFUSED[@]}"
}

@test "unknown calls give ENOSYS, and calls that need root are refused before the kernel sees them" {
    start_sleeper
    [[ $(filter-verdict "$pid" native read 999) == $'read allow\n999 errno 38' ]]
    run -0 filter-verdict "$pid" native kexec_load kexec_file_load init_module finit_module open_by_handle_at \
        pivot_root fsopen fsmount move_mount open_tree
    never_says allow
}

@test "a foreign ABI is no way round" {
    start_sleeper
    [[ $(uname -m) == x86_64 ]] && abis=(x86 x32) || abis=(arm)
    for abi in "${abis[@]}"; do
        run -0 filter-verdict "$pid" "$abi" io_uring_setup bpf userfaultfd keyctl mount kexec_load
        never_says allow
    done
}

# x86_call NUMBER EBX ECX EDX: makes ./x86, a 32-bit program that makes that call and exits with its errno.
x86_call() {
    gcc -m32 -static -nostdlib -o x86 -x assembler - <<ASSEMBLY
        .globl _start
_start: mov \$$1, %eax; mov \$$2, %ebx; mov \$$3, %ecx; mov \$$4, %edx; int \$0x80
        neg %eax; xor %ebx, %ebx; test %eax, %eax; cmovg %eax, %ebx; mov \$1, %eax; int \$0x80
tcp:    .long 2, 1, 0
ASSEMBLY
}

@test "a 32-bit program makes a socket directly, and through socketcall only in the open network" {
    [[ $(uname -m) == x86_64 ]] || skip "socketcall is x86's"
    x86_call 359 2 1 0
    as_user ./x86 || skip "this kernel runs no 32-bit programs"
    jail ./x86
    jail --learn ./x86
    x86_call 102 1 tcp 0
    as_user ./x86
    jail --network open ./x86
    run -97 jail ./x86
}

@test "the jail's first process is filtered too, or cannot be traced" {
    inside 'grep -c "^Seccomp:.2" /proc/1/status || timeout 2 strace -p 1 || true' ''
    [[ $output == 1 || $output == *'not permitted'* ]]
}
