/*
 * What the jail's seccomp filters answer to this architecture's system calls. They are interpreted and not loaded, so
 * this also runs under qemu-user, which has no seccomp.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "base/wire.h"
#include "config/keys.h"
#include "seccomp/jail_filter.h"
#include "tap.h"

#define ALLOWED SECCOMP_RET_ALLOW
#define REFUSED(error) (SECCOMP_RET_ERRNO | (error))
#define SUPERVISED 0x7fc00000U
#define WITHOUT_NAMESPACES                                                                                             \
    (NEED_SUPERVISOR | NEED_SOCKETS | NEED_PROXY | NEED_METADATA | NEED_TRUNCATE | NEED_SIGNALS | NEED_NO_IPC)

static const struct {
    const char *name;
    unsigned needs;
    int call;
    uint64_t arguments[3];
    uint32_t answer;
} rows[] = {
    {"openat", 0, SYS_openat, {0}, ALLOWED},
    {"newfstatat", 0, SYS_newfstatat, {0}, ALLOWED},
    {"renameat", 0, SYS_renameat, {0}, ALLOWED},
    {"ppoll", 0, SYS_ppoll, {0}, ALLOWED},
    {"a thread", 0, SYS_clone, {CLONE_VM | CLONE_THREAD}, ALLOWED},
    {"a user namespace", 0, SYS_clone, {CLONE_NEWUSER}, REFUSED(EPERM)},
    {"mount", 0, SYS_mount, {0}, REFUSED(EPERM)},
    {"keyctl", 0, SYS_keyctl, {0}, REFUSED(EPERM)},
    {"an unknown call", 0, 1000, {0}, REFUSED(ENOSYS)},
    {"TIOCGWINSZ", 0, SYS_ioctl, {0, TIOCGWINSZ}, ALLOWED},
    {"TIOCSTI with high bits", 0, SYS_ioctl, {0, TIOCSTI | UINT64_C(1) << 32}, REFUSED(EPERM)},
    {"AF_VSOCK", 0, SYS_socket, {AF_VSOCK}, REFUSED(EAFNOSUPPORT)},
    {"TCP", WITHOUT_NAMESPACES, SYS_socket, {AF_INET, SOCK_STREAM}, ALLOWED},
    {"UDP", WITHOUT_NAMESPACES, SYS_socket, {AF_INET, SOCK_DGRAM}, REFUSED(EAFNOSUPPORT)},
    {"connect", WITHOUT_NAMESPACES, SYS_connect, {0}, SUPERVISED},
    {"sendmsg", WITHOUT_NAMESPACES, SYS_sendmsg, {0}, SUPERVISED},
    {"fchmodat", WITHOUT_NAMESPACES, SYS_fchmodat, {0}, SUPERVISED},
    {"kill", WITHOUT_NAMESPACES, SYS_kill, {0}, SUPERVISED},
    {"shmget", WITHOUT_NAMESPACES, SYS_shmget, {0}, REFUSED(ENOSYS)},
    {"O_TRUNC without writing", WITHOUT_NAMESPACES, SYS_openat, {0, 0, O_RDONLY | O_TRUNC}, REFUSED(EACCES)},
};

/* Knows the instructions that libseccomp writes. Any other kills. */
static uint32_t interpret(Reader program, const struct seccomp_data *call)
{
    struct sock_filter step;
    uint32_t value = 0;
    for (size_t at = 0; at < program.left / sizeof step; at++) {
        memcpy(&step, program.next + at * sizeof step, sizeof step);
        if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k <= sizeof *call - sizeof value)
            memcpy(&value, (const char *)call + step.k, sizeof value);
        else if (step.code == (BPF_ALU | BPF_AND | BPF_K))
            value &= step.k;
        else if (step.code == (BPF_JMP | BPF_JA))
            at += step.k;
        else if (step.code == (BPF_JMP | BPF_JEQ | BPF_K))
            at += value == step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGT | BPF_K))
            at += value > step.k ? step.jt : step.jf;
        else if (step.code == (BPF_JMP | BPF_JGE | BPF_K))
            at += value >= step.k ? step.jt : step.jf;
        else
            return step.code == (BPF_RET | BPF_K) ? step.k : SECCOMP_RET_KILL;
    }
    return SECCOMP_RET_KILL;
}

/* Of several filters' answers, the kernel takes the lowest. */
static uint32_t answer_of(const Buf *filters, const struct seccomp_data *call)
{
    uint32_t lowest = ALLOWED;
    for (Reader in = reader_of(filters->data, filters->size); in.left && !in.failed;) {
        const uint32_t answer = interpret(get_bytes(&in), call);
        lowest = answer < lowest ? answer : lowest;
    }
    return lowest;
}

int main(void)
{
    /* libseccomp would otherwise ask the kernel whether it can notify. */
    CHECK(seccomp_api_set(5) == 0);
    AUTO_BUF Buf usual = {0};
    AUTO_BUF Buf supervised = {0};
    seccomp_filters((FilterShape){.level = SECCOMP_LEVEL_HPC}, NULL, &usual);
    seccomp_filters((FilterShape){.level = SECCOMP_LEVEL_STRICT, .needs = WITHOUT_NAMESPACES}, NULL, &supervised);
    for (size_t i = 0; i < COUNT(rows); i++) {
        struct seccomp_data call = {.nr = rows[i].call, .arch = seccomp_arch_native()};
        memcpy(call.args, rows[i].arguments, sizeof rows[i].arguments);
        CHECK_ROW(rows[i].name, answer_of(rows[i].needs ? &supervised : &usual, &call) == rows[i].answer);
    }
    CHECK(answer_of(&usual, &(struct seccomp_data){.nr = SYS_openat, .arch = SCMP_ARCH_PPC64LE}) == REFUSED(ENOSYS));
    return tap_done();
}
