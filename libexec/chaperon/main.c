/* Runs Slurm's commands for a jail, from outside it. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "call.h"
#include "launch/service.h"

enum { SETTINGS_MAX = 64 * 1024 * 1024, CALLS_MAX = 512, CALL_MS = 30000, BACK_OFF_MS = 100 };
enum { UPDATES_FD = SERVICE_FIRST_FD + 1 };

static const char usage[] = "Usage: chaperon\n"
                            "Runs Slurm's commands for a jail, so that every job enters a jail too. agent-sandbox\n"
                            "starts it with settings on descriptor 3, the log on 4, a listening socket on 5 and\n"
                            "the run's live grants on 6. A socket in the jail's network may follow on 7.\n";

static struct {
    const char *name;
    void (*serve)(Call *call);
    const char *refusal;
    OptionTable table;
} commands[] = {
    {.name = "sbatch", .serve = serve_sbatch},
    {.name = "srun", .serve = serve_srun},
    {.name = "salloc", .serve = serve_salloc},
    {.name = "sbcast", .serve = serve_sbcast},
    {.name = "squeue", .serve = serve_squeue},
    {.name = "scancel", .serve = serve_scancel},
    {.name = "scontrol", .serve = serve_scontrol},
    {.name = "sacct", .serve = serve_sacct},
    {.name = "sacctmgr", .serve = serve_sacctmgr},
    {.name = "sstat", .serve = serve_sstat},
    {.name = "sprio", .serve = serve_sprio},
    {.name = "sshare", .serve = serve_sshare},
    {.name = "sinfo", .serve = serve_plainly},
    {.name = "sdiag", .serve = serve_plainly},
    {.name = "sreport", .refusal = "it reports on other users; sacct shows your own jobs"},
    {.name = "sattach", .refusal = "it could type into a step that runs outside a jail; read the job's log"},
    {.name = "scrontab", .refusal = "its jobs would run outside a jail; use sbatch --begin"},
    {.name = "scrun", .refusal = "its containers would run outside a jail; use sbatch or srun"},
    {.name = "strigger", .refusal = "its programs would run outside a jail; use sbatch --dependency"},
    {.name = "swait", .refusal = "it waits for srun --async, which is refused too; use srun ... & and then wait"},
};

static int caller = -1;
static bool has_updates;

/* Every wait in a call also watches its socket, so shutting that down ends the call as if the caller had exited. */
static void hang_up(int signal_number)
{
    (void)signal_number;
    shutdown(caller, SHUT_RDWR);
}

const OptionTable *table_of(const char *name)
{
    size_t i = 0;
    while (i + 1 < COUNT(commands) && !equal(commands[i].name, name))
        i++;
    return &commands[i].table;
}

static void dispatch(Call *call)
{
    rate_check(call);
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (!equal(commands[i].name, call->asked.command))
            continue;
        if (commands[i].refusal)
            refuse(call, "this command is refused, because %s. " IS_POLICY, commands[i].refusal);
        call->table = &commands[i].table;
        commands[i].serve(call);
    }
    refuse(call, "no such Slurm command");
}

/* Calls run side by side and share the descriptor, so it is mapped, not read. An older launcher gives none. */
static Chaperon with_live_grants(const Chaperon *launched)
{
    Chaperon chaperon = *launched;
    struct stat info;
    if (!has_updates || fstat(UPDATES_FD, &info) < 0 || !info.st_size)
        return chaperon;
    const void *bytes = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, UPDATES_FD, 0);
    if (bytes == MAP_FAILED)
        die_errno("cannot read the run's live grants");
    site_take_updates(&chaperon.site, reader_of(bytes, (size_t)info.st_size));
    return chaperon;
}

static _Noreturn void serve(const Chaperon *launched, int socket)
{
    const Chaperon chaperon = with_live_grants(launched);
    caller = socket;
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SERVICE_END_SIGNAL);
    AUTO_FRAME Frame frame = {0};
    Call call = {.chaperon = &chaperon, .socket = socket, .fds = {-1, -1, -1}};
    if (sigaction(SERVICE_END_SIGNAL, &(struct sigaction){.sa_handler = hang_up}, NULL) < 0 ||
        sigprocmask(SIG_UNBLOCK, &ending, NULL) < 0 || prctl(PR_SET_PDEATHSIG, SERVICE_END_SIGNAL) < 0)
        _exit(EXIT_OUR_FAILURE);
    if (!frame_receive(socket, &frame, SLURM_FRAME_MAX, now_ms() + CALL_MS) || frame.fd_count != COUNT(call.fds) ||
        !slurm_call_decode(frame.body.data, frame.body.size, &call.asked)) {
        call.asked.command = xstrdup("");
        rate_check(&call);
        refuse(&call, "a garbled request");
    }
    for (size_t i = 0; i < COUNT(call.fds); i++)
        call.fds[i] = take_fd(&frame.fds[i]);
    dispatch(&call);
    _exit(EXIT_OUR_FAILURE);
}

/* For a site whose slurm.conf is elsewhere, or names the cluster in an included file. */
static char *ask_cluster_name(const Site *site)
{
    const char *scontrol = env_get(&site->programs, "scontrol");
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf config = {0};
    STRINGS_ADD(&argv, scontrol, "show", "config");
    if (!scontrol || run_captured(&(Spawn){.argv = argv.items, .env = site->env.items}, now_ms() + CALL_MS, &config))
        return xstrdup("");
    const char *line = strstr(config.data, "\nClusterName ");
    const char *name = line ? line + strcspn(line, "=") : "";
    name += strspn(name, "= ");
    return xstrndup(name, strcspn(name, " /\n"));
}

static Chaperon read_settings(void)
{
    Chaperon chaperon = {0};
    AUTO_BUF Buf settings = {0};
    if (!read_all(SERVICE_SETTINGS_FD, SETTINGS_MAX, &settings) ||
        !site_decode(settings.data, settings.size, &chaperon.site))
        die("the chaperon is started by agent-sandbox, which gives it its settings; see --help");
    if (!*chaperon.site.cluster)
        chaperon.site.cluster = ask_cluster_name(&chaperon.site);
    chaperon.policy = policy_thaw(chaperon.site.policy.data, chaperon.site.policy.size);
    AUTO_FREE char *project = project_key(chaperon.policy->project);
    chaperon.ledger_dir = format("%s/ledger/%s", chaperon.site.state_dir, project);
    chaperon.ticket_dir =
        format("%s/tickets/%s", chaperon.site.state_dir, *chaperon.site.cluster ? chaperon.site.cluster : "-");
    chaperon.wrappers = find_wrappers(&chaperon.site);
    return chaperon;
}

static void load_tables(const Policy *policy)
{
    AUTO_FREE char *dir = share_path("profiles/slurm");
    for (size_t i = 0; i < COUNT(commands); i++) {
        if (commands[i].refusal)
            continue;
        commands[i].table = option_table_load(dir, commands[i].name);
        const bool submits = option_by_variable(&commands[i].table, "SLURM_HINT");
        FOR_EACH (entry, policy_list(policy, KEY_SLURM_EXTRA_OPTIONS))
            if (submits)
                option_table_allow(&commands[i].table, entry->text);
    }
}

static int take_signals(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SERVICE_END_SIGNAL);
    const int fd = sigprocmask(SIG_BLOCK, &set, NULL) == 0 ? signalfd(-1, &set, SFD_CLOEXEC) : -1;
    if (fd < 0 || signal(SIGPIPE, SIG_IGN) == SIG_ERR)
        die_errno("cannot take signals");
    return fd;
}

/* Serves the call in a child. Returns the number of children started. */
static size_t accept_call(const Chaperon *chaperon)
{
    AUTO_CLOSE const int socket = accept4(SERVICE_FIRST_FD, NULL, NULL, SOCK_CLOEXEC);
    if (socket >= 0)
        gateway_start(chaperon, socket);
    const pid_t pid = socket < 0 ? -1 : fork();
    if (pid < 0)
        poll(NULL, 0, BACK_OFF_MS);
    if (pid != 0)
        return pid > 0;
    close(SERVICE_FIRST_FD);
    serve(chaperon, socket);
}

/* Tidies in a child, so that no call has to wait for it. The child is killed when the chaperon ends. */
static size_t start_tidying(const Chaperon *chaperon)
{
    const pid_t pid = tidy_is_due(chaperon) || (!chaperon->site.is_job && keys_are_waiting(chaperon)) ? fork() : -1;
    if (pid != 0)
        return pid > 0;
    close(SERVICE_FIRST_FD);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0)
        tidy(chaperon);
    _exit(0);
}

/* Reaps children. Returns true if the run is ending. */
static bool hear_signal(int signals, size_t *children)
{
    struct signalfd_siginfo info;
    if (read(signals, &info, sizeof info) != sizeof info)
        die_errno("cannot read a signal");
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) > 0;)
        *children -= !gateway_has_ended(pid);
    return (int)info.ssi_signo == SERVICE_END_SIGNAL;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    umask(077);
    has_updates = set_inheritable(UPDATES_FD, false);
    const Chaperon chaperon = read_settings();
    load_tables(chaperon.policy);
    display_start(&chaperon);
    rate_start();
    holders_start(&chaperon);
    const int signals = take_signals();
    size_t children = start_tidying(&chaperon);
    /* When the run ends, the calls notice that their callers have gone and finish by themselves. We wait for them. */
    for (bool ending = false; !ending || children;) {
        struct pollfd watched[] = {{signals, POLLIN, 0}, {children < CALLS_MAX ? SERVICE_FIRST_FD : -1, POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(watched, COUNT(watched), -1)) < 0)
            die_errno("cannot wait for calls");
        if (watched[0].revents)
            ending = hear_signal(signals, &children) || ending;
        if (ending) {
            holders_end(0);
            gateway_stop();
        }
        if (watched[1].revents)
            children += accept_call(&chaperon);
    }
    return 0;
}
