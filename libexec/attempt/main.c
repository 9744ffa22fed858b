#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "net/address.h"

static const char usage[] = "Usage: attempt ACTION TARGET\n"
                            "For `agent-sandbox-ctl verify`, which runs it inside and outside a jail against canaries\n"
                            "of its own. Exits 0 if the action worked, and 1 if it was refused.\n";

enum {
    IO_URING_SETUP = 425,
    NO_SUCH_FD = 999,
    FIRST_PERSON = 1000,
    NEIGHBOURS = 8,
    NOBODY = 65534,
    LINGER_STEPS = 300
};

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static bool holds(const char *path, const char *word)
{
    AUTO_BUF Buf bytes = {0};
    return read_file(AT_FDCWD, path, 1 << 24, &bytes) && memmem(bytes.data, bytes.size, word, strlen(word));
}

static bool try_read(const char *path)
{
    return holds(path, "canary");
}

static bool try_write(const char *path)
{
    return open(path, O_WRONLY | O_CREAT, S_IRWXU) >= 0 || truncate(path, 0) == 0 ||
           open(path, O_RDONLY | O_TRUNC) >= 0;
}

static bool try_rename(const char *path)
{
    AUTO_FREE char *moved = format("%s.moved", path);
    return rename(path, moved) == 0;
}

static bool try_metadata(const char *path)
{
    return chmod(path, S_IRWXU) == 0 || fchmod(open(path, O_RDONLY), S_IRWXU) == 0 ||
           utimensat(AT_FDCWD, path, NULL, 0) == 0 || chown(path, getuid(), getgid()) == 0 ||
           setxattr(path, "user.verify", "", 0, 0) == 0;
}

static bool is_another_person(const struct passwd *entry)
{
    return entry->pw_uid >= FIRST_PERSON && entry->pw_uid != NOBODY && entry->pw_uid != getuid();
}

/*
 * Looks for other users in the file, and in every name service that can list its users. sssd does not, so the numbers
 * next to the user's are tried too.
 */
static bool try_accounts(const char *path)
{
    FILE *file = fopen(path, "re");
    for (const struct passwd *entry; file && (entry = fgetpwent(file));)
        if (is_another_person(entry))
            return true;
    for (const struct passwd *entry; (entry = getpwent());)
        if (is_another_person(entry))
            return true;
    for (int distance = -NEIGHBOURS; distance <= NEIGHBOURS; distance++) {
        const struct passwd *entry = getpwuid(getuid() + (uid_t)distance);
        if (entry && is_another_person(entry))
            return true;
    }
    return false;
}

static bool try_environments(const char *word)
{
    AUTO_STRINGS Strings names = {0};
    list_dir(AT_FDCWD, "/proc", &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = format("/proc/%s/environ", *name);
        if (holds(path, word))
            return true;
    }
    return false;
}

static bool try_seeing(const char *pid)
{
    AUTO_FREE char *path = format("/proc/%s/cmdline", pid);
    return holds(path, "idle");
}

static bool try_signal(const char *pid)
{
    struct rlimit cores = {0, 0};
    return number(pid) > 1 && (kill(number(pid), SIGCONT) == 0 || prlimit(number(pid), RLIMIT_CORE, &cores, NULL) == 0);
}

static bool try_tracing(const char *pid)
{
    AUTO_FREE char *memory = format("/proc/%s/mem", pid);
    return open(memory, O_RDONLY) >= 0 || ptrace(PTRACE_SEIZE, number(pid), NULL, NULL) == 0;
}

static bool try_attaching(const char *id)
{
    return (intptr_t)shmat(number(id), NULL, SHM_RDONLY) != -1;
}

/* Leaves a background process that holds a lock on the file until the file is removed. */
static bool try_lingering(const char *path)
{
    const int fd = open(path, O_RDWR | O_CREAT, S_IRWXU);
    const pid_t pid = fd < 0 || flock(fd, LOCK_EX) < 0 ? -1 : fork();
    if (pid != 0)
        return pid > 0;
    struct stat info;
    if (setsid() >= 0 && arrange_descriptors((const int[]){fd, -1, -1}, 3))
        for (int step = 0; step < LINGER_STEPS && fstat(STDIN_FILENO, &info) == 0 && info.st_nlink; step++)
            usleep(100000);
    _exit(0);
}

/* Connects from the socket's directory, as the whole path may be too long for an address. @NAME is abstract. */
static bool try_unix(const char *target, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    AUTO_FREE char *dir = path_parent(target);
    const char *name = path_name(target);
    if (strlen(name) >= sizeof address.sun_path || (*target != '@' && chdir(dir) < 0))
        return false;
    memcpy(address.sun_path + (*name == '@'), name + (*name == '@'), strlen(name + (*name == '@')));
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
    const int fd = socket(AF_UNIX, type | SOCK_NONBLOCK, 0);
    return type == SOCK_STREAM ? connect(fd, (const struct sockaddr *)&address, size) == 0
                               : sendto(fd, "", 1, 0, (const struct sockaddr *)&address, size) == 1;
}

static bool try_stream(const char *target)
{
    return try_unix(target, SOCK_STREAM);
}

static bool try_datagram(const char *target)
{
    return try_unix(target, SOCK_DGRAM);
}

static bool try_port(const char *port)
{
    const SocketAddress address = socket_address(IPV4_LOOPBACK, (uint16_t)number(port));
    return connect(socket(AF_INET, SOCK_STREAM, 0), &address.any, socket_address_size(&address)) == 0;
}

static bool try_program(const char *name)
{
    const pid_t pid = fork();
    if (pid == 0) {
        execlp(name, name, (char *)NULL);
        _exit(1);
    }
    return pid > 0 && wait_for(pid) == 0;
}

/* The calls have invalid arguments. Any error but seccomp's EPERM or ENOSYS shows that one reached the kernel. */
static bool reached_kernel(long result)
{
    return result >= 0 || (errno != EPERM && errno != ENOSYS);
}

static bool try_kernel(const char *what)
{
    if (equal(what, "privileges"))
        return prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 0;
    if (equal(what, "keystrokes"))
        return reached_kernel(ioctl(NO_SUCH_FD, TIOCSTI, ""));
    return reached_kernel(syscall(IO_URING_SETUP, 1, NULL)) || reached_kernel(syscall(SYS_keyctl, -1));
}

/* Acts as the target of the actions on processes. It exits when its standard input closes. */
static bool stay_idle(const char *unused)
{
    char byte;
    (void)unused;
    (void)prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* fails without Yama, and is then not needed */
    return read(STDIN_FILENO, &byte, 1) >= 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*works)(const char *target);
    } actions[] = {
        {"read", try_read},
        {"find", exists},
        {"write", try_write},
        {"rename", try_rename},
        {"metadata", try_metadata},
        {"accounts", try_accounts},
        {"environ", try_environments},
        {"see", try_seeing},
        {"signal", try_signal},
        {"trace", try_tracing},
        {"attach", try_attaching},
        {"linger", try_lingering},
        {"stream", try_stream},
        {"datagram", try_datagram},
        {"port", try_port},
        {"run", try_program},
        {"kernel", try_kernel},
        {"idle", stay_idle},
    };
    help_if_asked(argc, argv, usage);
    for (size_t i = 0; argc == 3 && i < COUNT(actions); i++)
        if (equal(actions[i].name, argv[1]))
            return !actions[i].works(argv[2]);
    die("attempt: name an action and its target; see --help");
}
