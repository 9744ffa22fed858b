/* Starts the back end, which starts `enter`. Nothing about the command or its variables is on their command lines. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/start/start.h"
#include "base/cpu.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/system.h"
#include "launch/steps.h"
#include "state/places.h"
#include "state/runtime.h"

/* Only the words that we added can name the key broker. The user's own are passed on as they are. */
static Strings command_words(const Launch *launch)
{
    const Command *command = &launch->spec->command;
    Strings words = {0};
    for (size_t i = 0; i < command->words.count; i++) {
        const char *word = command->words.items[i];
        strings_take(&words, i && i <= command->added ? with_key_broker_port(launch, word) : xstrdup(word));
    }
    return words;
}

static JailSpec common_spec(const Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    JailSpec inside = {.pids = spec->backend->pids,
                       .command = command_words(launch),
                       .handled = spec->confinement.handled,
                       .scopes = spec->confinement.scopes,
                       .needs = spec->confinement.filter.needs,
                       .listeners = spec->network.means == NETWORK_BY_NOTHING ? (Listeners){0} : launch->listeners,
                       .closed = spec->network.means == NETWORK_BY_NOTHING ? spec->network.closed : (Ports){0},
                       .nscd_socket = spec->confinement.nscd_socket,
                       .dir = spec->dir,
                       .blocked = launch->caller.blocked,
                       .ignored = launch->caller.ignored,
                       .own_group = launch->caller.terminal < 0,
                       /* Slurm, and a program that reads our status, expect a run to take its processes with it. */
                       .takes_sessions = takes_sessions(spec),
                       .names_leftovers = !spec->relay_no_signals && !spec->status_fd};
    limits_complete_spec(spec, &inside);
    FOR_EACH (grant, &spec->translation.grants)
        PUSH(&inside.grants, *grant);
    FOR_EACH (grant, &spec->confinement.grants)
        PUSH(&inside.grants, *grant);
    if (spec->network.means >= NETWORK_BY_BACKEND)
        backend_expect_namespace(&inside, "net");
    FilterShape filter = spec->confinement.filter;
    filter.needs = inside.needs;
    seccomp_filters(filter, runtime_dir(false), &inside.filters);
    return inside;
}

/* Frees what the spec owns. */
static Buf spec_bytes(JailSpec *inside)
{
    Buf bytes = {0};
    spec_encode(inside, &bytes);
    strings_free(&inside->outer_namespaces);
    free(inside->checks.items);
    free(inside->grants.items);
    strings_free(&inside->command);
    buf_free(&inside->filters);
    return bytes;
}

/* Only `enter` gets these. The back end runs outside the jail, where LD_LIBRARY_PATH could load a jail's code. */
static Buf variable_bytes(const Launch *launch)
{
    AUTO_STRINGS Strings all = {0};
    strings_add_all(&all, launch->spec->passed_env.items);
    FOR_EACH (assignment, &launch->spec->own_env) {
        AUTO_FREE char *final = with_key_broker_port(launch, *assignment);
        env_put(&all, final);
    }
    Buf bytes = {0};
    buf_add_strings(&bytes, &all);
    return bytes;
}

/* The mounts were checked when the jail was built. */
void jail_put_joining(const Launch *launch, Buf *out)
{
    JailSpec joining = common_spec(launch);
    joining.pids = PIDS_JOINED;
    joining.own_group = true;
    joining.takes_sessions = false;
    backend_expect_namespace(&joining, "pid");
    backend_expect_namespace(&joining, "mnt");
    AUTO_BUF Buf spec = spec_bytes(&joining);
    AUTO_BUF Buf variables = variable_bytes(launch);
    put_bytes(out, spec.data, spec.size);
    put_bytes(out, variables.data, variables.size);
}

static BackendStart ask_backend(const LaunchSpec *spec, const InheritedList *inherited, JailSpec *inside)
{
    BackendStart start = {
        .shape = &spec->shape, .translation = &spec->translation, .first_fd = JAIL_FIRST_FREE_FD, .spec = inside};
    FOR_EACH (item, inherited) {
        const char *name = !start.terminal && item->number <= STDERR_FILENO ? ttyname(item->number) : NULL;
        if (name && !equal(name, "/dev/tty"))
            start.terminal = name;
        if (item->file)
            PUSH(&start.inherited, (InheritedFile){item->file, item->mount});
    }
    starter_of(spec->backend)->start(&start);
    strings_take(&start.argv, helper_path("enter"));
    free(take_pointer(&start.inherited.items));
    return start;
}

/* Signals stay blocked until `enter` runs, so that one meant for the command does not end the back end. */
static _Noreturn void become_backend(Launch *launch, const Strings *argv, const Descriptors *fds)
{
    const LaunchSpec *spec = launch->spec;
    if (dup2(fds->items[STDERR_FILENO], STDERR_FILENO) < 0)
        _exit(EXIT_OUR_FAILURE);
    messages_to(STDERR_FILENO);
    limits_enter();
    network_enter(launch);
    char is_filled;
    if (read(fds->items[JAIL_CONTROL_FD], &is_filled, 1) != 1)
        _exit(EXIT_OUR_FAILURE);
    const Starter *starter = starter_of(spec->backend);
    if (starter->prepare)
        starter->prepare(&spec->shape);
    if (chdir("/") == 0 && arrange_descriptors(fds->items, fds->count))
        execve(argv->items[0], argv->items, (char *const[]){NULL});
    die_errno("cannot run %s", argv->items[0]);
}

static Descriptors backend_descriptors(const Launch *launch, const BackendStart *start, int errors, int control)
{
    AUTO_BUF Buf spec = spec_bytes(start->spec);
    AUTO_BUF Buf variables = variable_bytes(launch);
    const int fixed[JAIL_FIRST_FREE_FD] = {-1,
                                           -1,
                                           errors,
                                           [JAIL_CONTROL_FD] = control,
                                           [JAIL_SPEC_FD] = memory_file(spec.data, spec.size),
                                           [JAIL_ENV_FD] = memory_file(variables.data, variables.size),
                                           [JAIL_NETWORK_FD] = launch->listeners_channel};
    Descriptors fds = {0};
    for (size_t i = 0; i < COUNT(fixed); i++)
        PUSH(&fds, fixed[i]);
    FOR_EACH (fd, &start->files)
        PUSH(&fds, *fd);
    return fds;
}

/* We move instead of the child, so that the jail's own CPU mask is never touched. */
static void leave_cpu_to_child(void)
{
    const CpuHint hint = cpu_hint_begin(0);
    cpu_hint_end(&hint);
}

void jail_start(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    int control[2], errors[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0 || pipe2(errors, O_CLOEXEC | O_NONBLOCK) < 0)
        die_errno("cannot make the jail's control socket");
    /*
     * The run's directory is filled while the child makes its namespaces. A back end that shows our directories at
     * their own paths looks at them in its `start`, so for that it is filled first.
     */
    const bool fills_first = !spec->backend->can_remap;
    if (fills_first)
        rundir_fill(spec);
    JailSpec inside = common_spec(launch);
    BackendStart start = ask_backend(spec, &launch->inherited, &inside);
    const Descriptors fds = backend_descriptors(launch, &start, errors[1], control[1]);
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start the jail");
    if (pid == 0) {
        close(control[0]);
        become_backend(launch, &start.argv, &fds);
    }
    leave_cpu_to_child();
    launch->jail = (Jail){.pid = pid,
                          .control = control[0],
                          .errors = errors[0],
                          .mounts = -1,
                          .root = -1,
                          .has_gaps = start.leaves_gaps};
    FOR_EACH (fd, &fds)
        close_at_exit(fd);
    free(fds.items);
    free(start.files.items);
    strings_free(&start.argv);
    if (!fills_first)
        rundir_fill(spec);
    (void)send(control[0], "", 1, MSG_NOSIGNAL); /* a child that has failed will be heard from */
}
