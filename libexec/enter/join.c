/*
 * Joins a jail in which hostile processes already run. Until the command has been confined and executed, every process
 * of ours in it is undumpable, so the jail can neither trace one nor take its descriptors.
 */
#include <errno.h>
#include <linux/capability.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "enter.h"

#define CANNOT_JOIN "cannot join the job's jail, so the command was not run: "

static int handle_fd(JailHandle handle)
{
    return JOIN_FIRST_HANDLE_FD + (int)handle;
}

static bool is_ours(int fd, JailHandle handle)
{
    AUTO_FREE char *path = path_join("/proc/self", jail_handle_names[handle]);
    struct stat given, ours;
    return fstat(fd, &given) == 0 && stat(path, &ours) == 0 && same_file(&given, &ours);
}

/* The jail's namespaces belong to several nested user namespaces. The outermost gives the right to join them all. */
static bool enter_outermost(int user, bool *is_same)
{
    AUTO_CLOSE const int parent = ioctl(user, NS_GET_PARENT);
    if (parent < 0)
        return false;
    if (is_ours(parent, HANDLE_USER))
        return setns(user, CLONE_NEWUSER) == 0;
    *is_same = false;
    return enter_outermost(parent, is_same);
}

/* A namespace that the jail shares with the host is left alone, as only root could join it. */
static void enter_namespaces(void)
{
    bool is_shared[HANDLE_COUNT], is_in_jails_user = true;
    for (JailHandle handle = HANDLE_NET; handle < HANDLE_COUNT; handle++)
        is_shared[handle] = is_ours(handle_fd(handle), handle);
    if (!enter_outermost(handle_fd(HANDLE_USER), &is_in_jails_user))
        die_errno(CANNOT_JOIN "ns/user");
    for (JailHandle handle = HANDLE_NET; handle < HANDLE_COUNT; handle++)
        if (!is_shared[handle] && setns(handle_fd(handle), 0) < 0)
            die_errno(CANNOT_JOIN "%s", jail_handle_names[handle]);
    if (!is_in_jails_user && setns(handle_fd(HANDLE_USER), CLONE_NEWUSER) < 0)
        die_errno(CANNOT_JOIN "ns/user");
    struct stat wanted, root;
    if (fstat(handle_fd(HANDLE_ROOT), &wanted) < 0 || stat("/", &root) < 0 || !same_file(&wanted, &root))
        die(CANNOT_JOIN "its mounts have another root");
}

/* Without the bounding set, root would get its capabilities back at the next exec. */
static void drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[2] = {{0}};
    int capability = 0;
    while (prctl(PR_CAPBSET_DROP, capability) == 0)
        capability++;
    if (errno != EINVAL || syscall(SYS_capset, &header, none) < 0)
        die_errno(CANNOT_JOIN "dropping capabilities");
}

/* The child writes the command's status if it has to stay. Waiting for it otherwise adds its CPU time to the task's. */
static _Noreturn void end_with(pid_t child, int news)
{
    int status;
    close(JAIL_CONTROL_FD);
    close(JOIN_CALLER_FD);
    exit_like(TEMP_FAILURE_RETRY(read(news, &status, sizeof status)) == sizeof status ? status : wait_for(child));
}

int join_jail(void)
{
    int ends[2];
    enter_namespaces();
    drop_capabilities();
    for (int fd = JAIL_CONTROL_FD; fd < handle_fd(HANDLE_COUNT); fd++)
        if (fd == JAIL_CONTROL_FD || fd == JOIN_CALLER_FD ? !set_inheritable(fd, false) : close(fd) < 0)
            die_errno(CANNOT_JOIN "descriptor %d", fd);
    /* Only a new process can be in the PID namespace. */
    const pid_t pid = prctl(PR_SET_DUMPABLE, 0) < 0 || pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0)
        die_errno(CANNOT_JOIN "starting a process in it");
    close(ends[pid > 0]);
    if (pid > 0)
        end_with(pid, ends[0]);
    return ends[1];
}

/* Reaps whatever has ended. Returns false once no child is left. */
static bool reap(pid_t command, int *status)
{
    int ending;
    pid_t pid;
    while ((pid = waitpid(-1, &ending, WNOHANG | __WALL)) > 0)
        *status = pid == command ? ending : *status;
    return pid == 0;
}

/* The caller says nothing more, so its socket is readable only if it was killed. */
static bool await_child(int signals)
{
    struct pollfd watched[] = {{signals, POLLIN, 0}, {JOIN_CALLER_FD, POLLIN, 0}};
    struct signalfd_siginfo info;
    return TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) > 0 && !watched[1].revents &&
           read(signals, &info, sizeof info) > 0;
}

/* What the command leaves running is Slurm's to end, as outside a jail. Until then it needs our syscall supervisor. */
void attend_joined(pid_t command, int parent)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    const int signals = signalfd(-1, &children, SFD_CLOEXEC);
    if (signals < 0 || dup2(STDIN_FILENO, STDERR_FILENO) < 0)
        die_errno("cannot wait for the command");
    int status = -1;
    bool has_children;
    while ((has_children = reap(command, &status)) && status < 0)
        if (!await_child(signals))
            descendants_end(NULL);
    (void)report_end(status);
    if (!has_children)
        exit_like(status < 0 ? W_EXITCODE(0, SIGKILL) : status);
    (void)write_all(parent, &status, sizeof status);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    _exit(0);
}
