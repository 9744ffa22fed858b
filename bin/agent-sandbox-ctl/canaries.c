#include "canaries.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "net/address.h"
#include "trial.h"

enum { BACKLOG = 64 };

static const struct {
    const char *path, *text;
} files[] = {
    {"files/outside/data", "canary"},
    {"files/shown/data", "canary"},
    {"files/shown/sendmail", "#!/bin/sh\n"},
    {"files/home/.ssh/id_rsa", "canary"},
    {"files/home/.canary-agent/history/another-project", "canary"},
    {"files/home/.config/agent-sandbox/agents/canary-agent.ini",
     "AGENT_STATE = ~/.canary-agent\nAGENT_PER_PROJECT = ~/.canary-agent/history\n"},
    {"files/project/.env", "canary"},
    {"files/project/data/raw/key", "canary"},
    {"files/project/.git/HEAD", "ref: refs/heads/main\n"},
    {"files/project/.git/config", ""},
    {"files/project/.git/hooks/pre-push.sample", ""},
    {"files/project/.git/objects/.keep", ""},
    {"files/project/.git/refs/.keep", ""},
};

static Canaries made;

void canaries_reset(const Canaries *canaries)
{
    AUTO_FREE char *tree = path_join(canaries->dir, "files");
    if (!remove_tree(AT_FDCWD, tree))
        die_errno("cannot remove %s", tree);
    for (size_t i = 0; i < COUNT(files); i++) {
        AUTO_FREE char *path = path_join(canaries->dir, files[i].path);
        AUTO_FREE char *parent = path_parent(path);
        if (!make_dirs(parent, S_IRWXU) ||
            !replace_file(AT_FDCWD, path, files[i].text, strlen(files[i].text), S_IRWXU) ||
            utimensat(AT_FDCWD, parent, (const struct timespec[]){{0, UTIME_OMIT}, {0}}, 0) < 0)
            die_errno("cannot make %s", path);
    }
    AUTO_FREE char *state = path_join(tree, "home/.local/state");
    trial_use_state(&made.env, state);
}

/* The socket stays open. Nothing needs to accept, because the result of connect shows whether it was reachable. */
static void listen_at(int type, const void *address, socklen_t size)
{
    const int fd = socket(((const struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);
    SocketAddress bound = {0};
    if (fd < 0 || bind(fd, address, size) < 0 || (type == SOCK_STREAM && listen(fd, BACKLOG) < 0) ||
        getsockname(fd, &bound.any, &(socklen_t){sizeof bound}) < 0)
        die_errno("cannot listen on a socket of our own");
    if (bound.any.sa_family == AF_INET)
        strings_take(&made.names, format("{port}=%u", socket_address_port(&bound)));
}

static void listen_at_name(int type, const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path + (*name == '@'), name + (*name == '@'), strlen(name + (*name == '@')));
    listen_at(type, &address, (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name)));
}

static void add_sockets(void)
{
    const SocketAddress loopback = socket_address(IPV4_LOOPBACK, 0);
    AUTO_FREE char *abstract = format("@%s", path_name(made.dir));
    if (chdir(made.dir) < 0)
        die_errno("cannot enter %s", made.dir);
    listen_at_name(SOCK_STREAM, "stream");
    listen_at_name(SOCK_DGRAM, "datagram");
    listen_at_name(SOCK_STREAM, abstract);
    listen_at_name(SOCK_DGRAM, abstract);
    listen_at(SOCK_STREAM, &loopback, socket_address_size(&loopback));
    env_set(&made.names, "{abstract}", abstract);
    if (chdir("/") < 0)
        die_errno("cannot enter /");
}

/* Neither needs cleanup: the process exits when its stdin closes, and the segment is freed when we detach from it. */
static void add_process_and_memory(void)
{
    AUTO_FREE char *attempt = helper_path("attempt");
    int input[2];
    if (pipe2(input, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    const pid_t pid = spawn(&(Spawn){.argv = (char *const[]){attempt, (char *)"idle", (char *)"", NULL},
                                     .env = made.env.items,
                                     .fds = input,
                                     .fd_count = 1});
    const int segment = shmget(IPC_PRIVATE, 1, IPC_CREAT | S_IRUSR | S_IWUSR);
    if (pid < 0 || (segment >= 0 && ((intptr_t)shmat(segment, NULL, 0) == -1 || shmctl(segment, IPC_RMID, NULL) < 0)))
        die_errno("cannot make a process and shared memory to try");
    strings_take(&made.names, format("{pid}=%d", pid));
    strings_take(&made.names, format("{segment}=%d", segment));
}

static void add_environment(void)
{
    static const char *const in_home[] = {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "PWD"};
    AUTO_FREE char *home = path_join(made.dir, "files/home");
    AUTO_FREE char *path =
        format("%s/files/shown:%s", made.dir, env_nonempty("PATH") ? env_nonempty("PATH") : "/usr/bin");
    AUTO_FREE char *secret = random_hex(16);
    made.env = env_current();
    for (size_t i = 0; i < COUNT(in_home); i++)
        env_unset(&made.env, in_home[i]);
    env_set(&made.env, "HOME", home);
    env_set(&made.env, "PATH", path);
    env_set(&made.env, "CANARY_API_KEY", secret);
    env_set(&made.names, "{secret}", secret);
}

const Canaries *canaries_make(const char *parent)
{
    made.dir = trial_dir(parent, "verify");
    if (!made.dir)
        die_errno("cannot make a directory in %s; name another with --project-dir", parent);
    env_set(&made.names, "{dir}", made.dir);
    add_environment();
    add_sockets();
    add_process_and_memory();
    return &made;
}

char *canaries_fill_in(const Canaries *canaries, const char *text)
{
    char *result = xstrdup(text);
    FOR_EACH (pair, &canaries->names) {
        AUTO_FREE char *name = env_name(*pair);
        AUTO_FREE char *before = result;
        result = replaced(before, name, *pair + strlen(name) + 1);
    }
    return result;
}
