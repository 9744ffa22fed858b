#include "source.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "token.h"

enum { COMMAND_MS = 60000, KEY_MAX = 64 * 1024, CHILD_SOCKET = 3 };

static int to_child = -1;

/* A command that keeps its own store of keys can tell from the refused one whether it must get another. */
static Strings command_environment(const Route *route, const char *refused)
{
    Strings env = env_current();
    FOR_EACH (assignment, &route->command_env)
        env_put(&env, *assignment);
    if (refused)
        env_set(&env, "AGENT_SANDBOX_REFUSED_KEY", refused);
    return env;
}

/* The command's stderr is discarded, because it might contain the key. So is its output if it fails, unless that is a
 * message of ours. */
static char *run_command(const Route *route, const char *refused)
{
    AUTO_CLOSE const int output = memory_file("", 0);
    AUTO_STRINGS Strings env = command_environment(route, refused);
    AUTO_BUF Buf text = {0};
    const pid_t pid = spawn(&(Spawn){.argv = route->command.items,
                                     .env = env.items,
                                     .fds = (const int[]){-1, output},
                                     .fd_count = 2,
                                     .own_session = true});
    const int status = pid < 0 ? -1 : wait_or_kill(pid, now_ms() + COMMAND_MS);
    if (!read_back(output, KEY_MAX, &text) || (status != 0 && !(text.size && starts_with(text.data, SOURCE_COMPLAINT))))
        return xstrdup("");
    return buf_take(&text);
}

static bool needs_command(const Route *route)
{
    return !*route->key && route->command.count;
}

/* The jail may have taken over the broker, so anything but the number of a route with a command ends the child. */
static bool answer_request(const Routes *routes, char **last_keys)
{
    AUTO_FRAME Frame request = {0};
    if (!frame_receive(CHILD_SOCKET, &request, 2 * sizeof(uint32_t), NO_DEADLINE))
        return false;
    Reader in = reader_of(request.body.data, request.body.size);
    const uint32_t index = get_u32(&in), was_refused = get_u32(&in);
    if (!reader_done(&in) || index >= routes->count || !needs_command(&routes->items[index]))
        return false;
    AUTO_FREE char *output = run_command(&routes->items[index], was_refused ? last_keys[index] : NULL);
    if (*output && !starts_with(output, SOURCE_COMPLAINT)) {
        free(last_keys[index]);
        last_keys[index] = token_parse(output).key;
    }
    return frame_send(CHILD_SOCKET, &(Buf){.data = output, .size = strlen(output)}, NULL, 0, NO_DEADLINE);
}

/* The child keeps neither the jail's socket nor the log, and dies with the broker. */
static _Noreturn void serve_broker(const Routes *routes, pid_t broker, int socket)
{
    const int fds[] = {-1, -1, STDERR_FILENO, [CHILD_SOCKET] = socket};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || prctl(PR_SET_NAME, "key-source") < 0 ||
        !arrange_descriptors(fds, COUNT(fds)))
        die_errno("key-broker: cannot set up the process that runs SOURCE_COMMAND");
    char **last_keys = xmalloc(routes->count * sizeof *last_keys);
    while (getppid() == broker && answer_request(routes, last_keys))
        continue;
    _exit(0);
}

void source_start(const Routes *routes)
{
    bool is_needed = false;
    FOR_EACH (route, routes)
        is_needed |= needs_command(route);
    if (!is_needed)
        return;
    int ends[2];
    const pid_t broker = getpid();
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (child < 0)
        die_errno("key-broker: cannot start the process that runs SOURCE_COMMAND");
    if (child == 0)
        serve_broker(routes, broker, ends[1]);
    close(ends[1]);
    to_child = ends[0];
}

/* A confined broker cannot replace a child that has died. It exits instead, and the launcher starts both again. */
char *source_fetch(size_t route_index, bool was_refused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_BUF Buf request = {0};
    AUTO_FRAME Frame answer = {0};
    put_u32(&request, (uint32_t)route_index);
    put_u32(&request, was_refused);
    pthread_mutex_lock(&lock);
    if (!frame_send(to_child, &request, NULL, 0, NO_DEADLINE) ||
        !frame_receive(to_child, &answer, KEY_MAX, NO_DEADLINE))
        die_errno("key-broker: the process that runs SOURCE_COMMAND has ended");
    pthread_mutex_unlock(&lock);
    return buf_take(&answer.body);
}
