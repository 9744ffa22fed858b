/* Starts the chain env-scrub, back end, enter. Nothing about the command or its environment is on their command lines.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/system.h"
#include "launch/steps.h"
#include "seccomp/jail_filter.h"
#include "state/places.h"

enum { VARIABLES_FD = JAIL_FIRST_FREE_FD, SCRUB_FD, FIRST_FILE_FD };

static int list_file(const Strings *list)
{
    AUTO_BUF Buf bytes = {0};
    buf_add_strings(&bytes, list);
    return memory_file(bytes.data, bytes.size);
}

static JailSpec common_spec(const Launch *launch, const Caller *caller)
{
    const Plan *plan = launch->plan;
    const Policy *policy = plan->policy;
    JailSpec spec = {.pids = plan->backend->pids,
                     .handled = plan->confinement.handled,
                     .scopes = plan->confinement.scopes,
                     .duties = plan->confinement.duties,
                     .doors = plan->network.means == NETWORK_BY_NOTHING ? (Listeners){0} : launch->doors,
                     .dir = plan->dir,
                     .blocked = caller->blocked,
                     .ignored = caller->ignored,
                     .own_group = caller->terminal < 0};
    limits_complete_spec(plan, &spec);
    FOR_EACH (word, &plan->command)
        strings_take(&spec.command, with_key_broker_port(launch, *word));
    FOR_EACH (grant, &plan->confinement.grants)
        PUSH(&spec.grants, *grant);
    if (plan->network.means >= NETWORK_BY_BACKEND)
        backend_expect_namespace(&spec, "net");
    const FilterShape filter = {policy_choice(policy, KEY_SECCOMP), policy_bool(policy, KEY_NESTED_SANDBOXES),
                                plan->network.mode == NETWORK_OPEN, spec.duties};
    seccomp_filters(filter, runtime_dir(false), &spec.filters);
    return spec;
}

/* Frees what the spec owns. */
static int spec_file(JailSpec *spec)
{
    AUTO_BUF Buf bytes = {0};
    spec_encode(spec, &bytes);
    strings_free(&spec->outer_namespaces);
    free(spec->checks.items);
    free(spec->grants.items);
    strings_free(&spec->command);
    buf_free(&spec->filters);
    return memory_file(bytes.data, bytes.size);
}

static int scrub_file(const Launch *launch)
{
    const Plan *plan = launch->plan;
    AUTO_STRINGS Strings options = {0};
    FOR_EACH (name, &plan->env_removed)
        STRINGS_ADD(&options, "--unset", *name);
    FOR_EACH (assignment, &plan->env_set) {
        strings_add(&options, "--set");
        strings_take(&options, with_key_broker_port(launch, *assignment));
    }
    return list_file(&options);
}

static BackendStart ask_backend(const Plan *plan, const InheritedList *inherited, JailSpec *spec)
{
    BackendStart start = {.plan = plan, .first_fd = FIRST_FILE_FD, .spec = spec};
    FOR_EACH (item, inherited) {
        const char *name = !start.terminal && item->number <= STDERR_FILENO ? ttyname(item->number) : NULL;
        if (name && !equal(name, "/dev/tty"))
            start.terminal = name;
        if (item->file)
            PUSH(&start.inherited, (InheritedFile){item->file, item->mount});
    }
    plan->backend->start(&start);
    free(take_pointer(&start.inherited.items));
    return start;
}

static Strings chain(const BackendStart *start)
{
    Strings argv = {0};
    strings_take(&argv, helper_path("env-scrub"));
    const struct {
        const char *option;
        int fd;
    } files[] = {{"--input", VARIABLES_FD}, {"--args", SCRUB_FD}, {"--save", JAIL_ENV_FD}};
    for (size_t i = 0; i < COUNT(files); i++) {
        strings_add(&argv, files[i].option);
        strings_take(&argv, format("%d", files[i].fd));
    }
    strings_add(&argv, "--");
    strings_add_all(&argv, start->argv.items);
    strings_take(&argv, helper_path("enter"));
    return argv;
}

/* Signals stay blocked through the chain, so that one meant for the command does not end the back end. */
static _Noreturn void become_chain(Launch *launch, const BackendStart *start, const Descriptors *fds, int errors,
                                   int control)
{
    const Strings argv = chain(start);
    if (dup2(errors, STDERR_FILENO) < 0)
        _exit(EXIT_OUR_FAILURE);
    messages_to(STDERR_FILENO);
    limits_enter();
    network_enter(launch);
    char filled;
    if (read(control, &filled, 1) != 1)
        _exit(EXIT_OUR_FAILURE);
    if (launch->plan->backend->prepare)
        launch->plan->backend->prepare(launch->plan);
    if (chdir("/") == 0 && arrange_descriptors(fds->items, fds->count))
        execve(argv.items[0], argv.items, (char *const[]){NULL});
    die_errno("cannot run %s", argv.items[0]);
}

Jail jail_start(Launch *launch, const Caller *caller, const InheritedList *inherited)
{
    const Plan *plan = launch->plan;
    int control[2], errors[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) < 0 || pipe2(errors, O_CLOEXEC | O_NONBLOCK) < 0)
        die_errno("cannot make the jail's control socket");
    /* The run's directory is filled while the child makes its namespaces, unless the back end must see it first. */
    if (plan->backend->in_place)
        rundir_fill(plan);
    JailSpec spec = common_spec(launch, caller);
    BackendStart start = ask_backend(plan, inherited, &spec);
    const Descriptors files = start.files;
    Descriptors fds = {0};
    const int fixed[FIRST_FILE_FD] = {-1,
                                      -1,
                                      errors[1],
                                      [JAIL_CONTROL_FD] = control[1],
                                      [JAIL_SPEC_FD] = spec_file(&spec),
                                      [JAIL_NETWORK_FD] = launch->doors_channel,
                                      [JAIL_ENV_FD] = memory_file("", 0),
                                      [VARIABLES_FD] = list_file(&plan->request.env),
                                      [SCRUB_FD] = scrub_file(launch)};
    for (size_t i = 0; i < COUNT(fixed) + files.count; i++)
        PUSH(&fds, i < COUNT(fixed) ? fixed[i] : files.items[i - COUNT(fixed)]);
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start the jail");
    if (pid == 0) {
        close(control[0]);
        become_chain(launch, &start, &fds, errors[1], control[1]);
    }
    if (!plan->backend->in_place)
        rundir_fill(plan);
    (void)send(control[0], "", 1, MSG_NOSIGNAL); /* a child that has failed will be heard from */
    FOR_EACH (fd, &fds)
        close_at_exit(fd);
    free(fds.items);
    free(files.items);
    strings_free(&start.argv);
    return (Jail){.pid = pid, .control = control[0], .errors = errors[0], .mounts = -1, .root = -1};
}
