/* Registers the key broker, which starts at the jail's first request, and has the run's certificate authority made. */
#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/steps.h"
#include "net/ledger.h"

enum { AUTHORITY_MS = 60000, GRACE_MS = 2000 };

/* The memory file with the authority's key, and the helper that is filling it. */
static int authority = -1;
static pid_t maker;

static int new_shared_file(const LaunchSpec *spec, const char *name)
{
    AUTO_FREE char *path = path_join(spec->shape.shared_dir, name);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR);
    if (fd < 0)
        die_errno("cannot make %s; check that /tmp has room", path);
    return fd;
}

/* The files are made now, so that they can be mounted, and filled while the jail is being built. */
void authority_prepare(Launch *launch)
{
    const NetworkSpec *network = &launch->spec->network;
    if (!network->intercepts)
        return;
    AUTO_FREE char *program = helper_path("key-broker");
    AUTO_CLOSE const int settings = memory_file(network->key_broker.settings.data, network->key_broker.settings.size);
    AUTO_CLOSE const int all = new_shared_file(launch->spec, AUTHORITIES_NAME);
    AUTO_CLOSE const int extra = new_shared_file(launch->spec, EXTRA_AUTHORITIES_NAME);
    authority = memory_file("", 0);
    const int fds[] = {-1,
                       -1,
                       STDERR_FILENO,
                       [SERVICE_SETTINGS_FD] = settings,
                       [AUTHORITY_KEY_FD] = authority,
                       [AUTHORITY_ALL_FD] = all,
                       [AUTHORITY_EXTRA_FD] = extra};
    maker = spawn(&(Spawn){
        .argv = WORDS(program, AUTHORITY_OPTION)->items, .fds = fds, .fd_count = COUNT(fds), .own_session = true});
    if (maker < 0)
        die_errno("cannot start %s", program);
}

void authority_await(Launch *launch)
{
    (void)launch;
    const int result = maker ? wait_or_kill(maker, now_ms() + AUTHORITY_MS) : 0;
    if (result != 0)
        die("the run's certificate authority was not made: the helper key-broker %s. " HELPER_ADVICE,
            failure_text(result));
}

static void add_copy(Descriptors *fds, int fd)
{
    const int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        die_errno("cannot share a file with the key broker");
    PUSH(fds, copy);
}

void key_broker_add(Launch *launch, int listener, int from_gate, int ledger)
{
    const ServiceSpec *wanted = &launch->spec->network.key_broker;
    Service broker = {.helper = "key-broker", .env = wanted->env, .settings = wanted->settings, .grace_ms = GRACE_MS};
    if (launch->spec->network.means <= NETWORK_BY_FILTER)
        strings_add(&broker.arguments, "--shared");
    PUSH(&broker.listeners, listener);
    if (from_gate >= 0)
        PUSH(&broker.listeners, from_gate);
    if (ledger < 0)
        PUSH(&broker.extras, ledger_create());
    else
        add_copy(&broker.extras, ledger);
    if (authority >= 0)
        add_copy(&broker.extras, authority);
    launch_add_service(launch, broker);
}

char *with_key_broker_port(const Launch *launch, const char *text)
{
    uint16_t port = KEY_BROKER_PORT;
    FOR_EACH (listener, &launch->listeners)
        if (listener->role == ROLE_KEY_BROKER && launch->spec->network.means == NETWORK_BY_NOTHING)
            port = listener->far_port;
    AUTO_FREE char *origin = format("http://127.0.0.1:%u", port);
    return replaced(text, KEY_BROKER_ORIGIN, origin);
}
