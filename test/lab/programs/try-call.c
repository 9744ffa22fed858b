/*
 * try-call NAME...: makes each system call and prints "NAME allowed" or "NAME refused".
 * The arguments are harmless, and mostly invalid in a way that the kernel notices before it checks privileges. So
 * EPERM, EACCES or ENOSYS is a filter's answer, and anything else means that the call reached the kernel.
 */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

enum { BAD_FD = 999, BAD_POINTER = 1, BAD_FLAGS = 0x7fff0000, USER_MODE_ONLY = 1 };

static const struct call {
    const char *name;
    const char *system_call; /* NULL: the same as the name */
    long arguments[5];
} calls[] = {
    {"io_uring_setup", NULL, {1, BAD_POINTER}},
    {"io_uring_enter", NULL, {BAD_FD}},
    {"bpf", NULL, {-1, BAD_POINTER, 8}},
    {"userfaultfd", NULL, {USER_MODE_ONLY}},
    {"keyctl", NULL, {-1}},
    {"add_key", NULL, {BAD_POINTER}},
    {"request_key", NULL, {BAD_POINTER}},
    {"mount", NULL, {BAD_POINTER, BAD_POINTER, BAD_POINTER}},
    {"umount2", NULL, {BAD_POINTER, BAD_FLAGS}},
    {"setns", NULL, {BAD_FD}},
    {"unshare-user", "unshare", {CLONE_NEWUSER | 1}},
    {"unshare-files", "unshare", {CLONE_FILES}},
    {"clone-user", "clone", {CLONE_NEWUSER | CLONE_FS}},
    {"clone3", NULL, {BAD_POINTER, 1}},
    {"ptrace", NULL, {PTRACE_PEEKDATA, 0}},
    {"process_vm_readv", NULL, {0, 0, 0, 0, 0}},
    {"process_vm_writev", NULL, {0, 0, 0, 0, 0}},
    {"perf_event_open", NULL, {BAD_POINTER, 0, -1, -1, BAD_FLAGS}},
    {"memfd_create", NULL, {BAD_POINTER}},
    {"mbind", NULL, {0, 0, 999}},
    {"set_mempolicy", NULL, {999}},
    {"get_mempolicy", NULL, {0}},
    {"sched_setaffinity", NULL, {0, 8, BAD_POINTER}},
    {"tiocsti", "ioctl", {BAD_FD, TIOCSTI}},
    {"tiocsti-high-bits", "ioctl", {BAD_FD, TIOCSTI | 1L << 32}},
    {"tioclinux", "ioctl", {BAD_FD, TIOCLINUX}},
    {"tiocgwinsz", "ioctl", {BAD_FD, TIOCGWINSZ}},
};

static const char *try_call(const struct call *call)
{
    const long *a = call->arguments;
    int number = seccomp_syscall_resolve_name(call->system_call ? call->system_call : call->name);
    if (number < 0)
        errx(2, "libseccomp does not know %s", call->name);
    long result = syscall(number, a[0], a[1], a[2], a[3], a[4], 0L);
    return result < 0 && (errno == EPERM || errno == EACCES || errno == ENOSYS) ? "refused" : "allowed";
}

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (strcmp(calls[i].name, name) == 0)
            return &calls[i];
    errx(2, "no such call: %s", name);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        printf("%s %s\n", argv[i], try_call(find_call(argv[i])));
    return 0;
}
