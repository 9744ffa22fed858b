/*
 * filter-verdict PID ARCH CALL...: prints what the seccomp filters of a process say to each call, given by name or
 * number: allow, kill or "errno N". For calls that cannot be tried, or that the kernel refuses too. Needs real root.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static bool holds(const struct sock_filter *jump, uint32_t value)
{
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return value == jump->k;
    case BPF_JGT:
        return value > jump->k;
    case BPF_JGE:
        return value >= jump->k;
    default:
        return value & jump->k;
    }
}

/* The kernel has checked that the program stays in bounds and returns. */
static uint32_t evaluate(const struct sock_filter *op, const struct seccomp_data *call)
{
    for (uint32_t value = 0;; op++) {
        if (op->code == (BPF_RET | BPF_K))
            return op->k;
        if (op->code == (BPF_LD | BPF_W | BPF_ABS))
            memcpy(&value, (const char *)call + op->k, sizeof value);
        else if (op->code == (BPF_ALU | BPF_AND | BPF_K))
            value &= op->k;
        else if (op->code == (BPF_JMP | BPF_JA))
            op += op->k;
        else if (BPF_CLASS(op->code) == BPF_JMP && BPF_SRC(op->code) == BPF_K)
            op += holds(op, value) ? op->jt : op->jf;
        else
            errx(2, "unknown instruction %#x", op->code);
    }
}

/* As in the kernel, the lowest action wins. */
static uint32_t strictest(pid_t pid, const struct seccomp_data *call)
{
    static struct sock_filter program[BPF_MAXINSNS];
    uint32_t result = SECCOMP_RET_ALLOW;
    for (long i = 0; ptrace(PTRACE_SECCOMP_GET_FILTER, pid, i, program) > 0; i++) {
        uint32_t verdict = evaluate(program, call);
        if ((int32_t)(verdict & SECCOMP_RET_ACTION_FULL) <= (int32_t)(result & SECCOMP_RET_ACTION_FULL))
            result = verdict;
    }
    return result;
}

static void print_verdict(pid_t pid, uint32_t arch, const char *name)
{
    char *end;
    struct seccomp_data call = {.nr = strtol(name, &end, 0), .arch = arch == SCMP_ARCH_X32 ? SCMP_ARCH_X86_64 : arch};
    if (*end && (call.nr = seccomp_syscall_resolve_name_arch(arch, name)) < 0)
        errx(2, "no such call: %s", name);
    uint32_t verdict = strictest(pid, &call);
    if ((verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO)
        printf("%s errno %u\n", name, verdict & SECCOMP_RET_DATA);
    else
        printf("%s %s\n", name, (int32_t)verdict > (int32_t)SECCOMP_RET_ERRNO ? "allow" : "kill");
}

int main(int argc, char **argv)
{
    if (argc < 4)
        errx(2, "usage: filter-verdict PID ARCH CALL...");
    pid_t pid = strtol(argv[1], NULL, 10);
    uint32_t arch = strcmp(argv[2], "native") == 0 ? seccomp_arch_native() : seccomp_arch_resolve_name(argv[2]);
    if (!arch)
        errx(2, "no such architecture: %s", argv[2]);
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) < 0 || ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) < 0 ||
        waitpid(pid, NULL, __WALL) < 0)
        err(2, "cannot stop %d", pid);
    for (int i = 3; i < argc; i++)
        print_verdict(pid, arch, argv[i]);
    return 0;
}
