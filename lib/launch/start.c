/* Starts the chain env-scrub, bwrap, enter. Nothing about the command or its environment is on their command lines. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/bwrap.h"
#include "backend/seccomp.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "run/places.h"

enum { VARIABLES_FD = JAIL_FIRST_FREE_FD, SCRUB_FD, BWRAP_FD, FIRST_FILE_FD };

static int list_file(const Strings *list)
{
    AUTO_BUF Buf bytes = {0};
    buf_add_strings(&bytes, list);
    return memory_file(bytes.data, bytes.size);
}

/* The plan's paths hold no symlink, so one that has appeared since is refused. Opening also triggers an automount. */
static void add_check(const Op *op, JailSpec *spec)
{
    const bool covers =
        op->kind == OP_MASK_DIR || op->kind == OP_MASK_FILE || op->kind == OP_COVER_DATA || op->kind == OP_BIND_READ;
    if (!op->from_host && !covers && op->kind != OP_DEVICE)
        return;
    const bool same = op->from_host || op->kind == OP_DEVICE;
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, op->path, O_PATH | (same && op->is_dir ? O_DIRECTORY : 0), 0);
    struct stat info = {0};
    if ((fd < 0 || fstat(fd, &info) < 0 || S_ISLNK(info.st_mode)) && same)
        die("%s has gone or become a link during the launch; try again", op->path);
    PUSH(&spec->checks, (MountCheck){op->path, info.st_dev, info.st_ino, same,
                                     op->access == ACCESS_READ || op->access == ACCESS_MASKED});
}

static void add_namespace(JailSpec *spec, const char *kind, bool must_differ)
{
    AUTO_FREE char *link = path_join("/proc/self/ns", kind);
    char *outer = must_differ ? read_link(AT_FDCWD, link) : NULL;
    if (must_differ && !outer)
        die_errno("cannot read %s", link);
    if (outer)
        strings_take(&spec->outer_namespaces, outer);
}

static int spec_file(const Plan *plan, const Caller *caller)
{
    const Policy *policy = plan->policy;
    JailSpec spec = {.command = plan->command,
                     .dir = plan->dir,
                     .blocked = caller->blocked,
                     .ignored = caller->ignored,
                     .own_group = caller->terminal < 0,
                     .max_processes = policy_number(policy, KEY_SANDBOX_NPROC_LIMIT)};
    add_namespace(&spec, "mnt", true);
    add_namespace(&spec, "ipc", policy_bool(policy, KEY_PRIVATE_IPC));
    add_namespace(&spec, "net", plan->network.mode != NETWORK_OPEN);
    FOR_EACH (op, &plan->view.ops)
        add_check(op, &spec);
    const FilterShape filter = {policy_choice(policy, KEY_SECCOMP), policy_bool(policy, KEY_NESTED_SANDBOXES),
                                plan->network.mode == NETWORK_OPEN};
    seccomp_filters(filter, runtime_dir(false), &spec.filters);
    AUTO_BUF Buf bytes = {0};
    spec_encode(&spec, &bytes);
    strings_free(&spec.outer_namespaces);
    free(spec.checks.items);
    buf_free(&spec.filters);
    return memory_file(bytes.data, bytes.size);
}

static int scrub_file(const Plan *plan)
{
    AUTO_STRINGS Strings options = {0};
    FOR_EACH (name, &plan->env_removed)
        STRINGS_ADD(&options, "--unset", *name);
    FOR_EACH (assignment, &plan->env_set)
        STRINGS_ADD(&options, "--set", *assignment);
    return list_file(&options);
}

/* The jail has its own ptys, so the caller's needs a name there for ttyname() to find. */
static void add_terminal(const InheritedList *inherited, Strings *options)
{
    FOR_EACH (item, inherited) {
        const char *name = item->number <= STDERR_FILENO ? ttyname(item->number) : NULL;
        if (name && !equal(name, "/dev/tty")) {
            STRINGS_ADD(options, "--dev-bind", name, "/dev/console");
            return;
        }
    }
}

static int bwrap_file(const Plan *plan, const InheritedList *inherited, Descriptors *files)
{
    AUTO_STRINGS Strings options = {0};
    AUTO_FREE char *empty = path_join(plan->shared_dir, "empty");
    BwrapMounts mounts = {
        .view = &plan->view, .empty_file = empty, .data_dir = plan->shared_dir, .first_fd = FIRST_FILE_FD};
    bwrap_namespaces((BwrapShape){policy_bool(plan->policy, KEY_PRIVATE_IPC), plan->network.bwrap_unshares,
                                  plan->network.launcher_unshares},
                     &options);
    bwrap_mounts(&mounts, &options);
    add_terminal(inherited, &options);
    FOR_EACH (item, inherited)
        if (item->file)
            STRINGS_ADD(&options, "--ro-bind", item->file, item->mount);
    *files = mounts.files;
    return list_file(&options);
}

static Strings chain(const Plan *plan)
{
    Strings argv = {0};
    strings_take(&argv, helper_path("env-scrub"));
    const struct {
        const char *option;
        int fd;
    } files[] = {{"--input", VARIABLES_FD}, {"--args", SCRUB_FD}, {"--save", JAIL_ENV_FD}, {"--args", BWRAP_FD}};
    for (size_t i = 0; i < COUNT(files); i++) {
        if (files[i].fd == BWRAP_FD)
            STRINGS_ADD(&argv, "--", plan->host.bwrap);
        strings_add(&argv, files[i].option);
        strings_take(&argv, format("%d", files[i].fd));
    }
    strings_add(&argv, "--");
    strings_take(&argv, helper_path("enter"));
    return argv;
}

/* Signals stay blocked through the chain, so that one meant for the command does not end bwrap. */
static _Noreturn void become_chain(Launch *launch, const Descriptors *fds, int errors)
{
    const Strings argv = chain(launch->plan);
    if (dup2(errors, STDERR_FILENO) < 0)
        _exit(EXIT_OUR_FAILURE);
    network_enter(launch);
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
    Descriptors files, fds = {0};
    const int fixed[FIRST_FILE_FD] = {-1,
                                      -1,
                                      errors[1],
                                      [JAIL_CONTROL_FD] = control[1],
                                      [JAIL_SPEC_FD] = spec_file(plan, caller),
                                      [JAIL_ENV_FD] = memory_file("", 0),
                                      [VARIABLES_FD] = list_file(&plan->request.env),
                                      [SCRUB_FD] = scrub_file(plan),
                                      [BWRAP_FD] = bwrap_file(plan, inherited, &files)};
    for (size_t i = 0; i < COUNT(fixed) + files.count; i++)
        PUSH(&fds, i < COUNT(fixed) ? fixed[i] : files.items[i - COUNT(fixed)]);
    const pid_t pid = fork();
    if (pid < 0)
        die_errno("cannot start the jail");
    if (pid == 0)
        become_chain(launch, &fds, errors[1]);
    FOR_EACH (fd, &fds)
        close_at_exit(fd);
    free(fds.items);
    free(files.items);
    return (Jail){.pid = pid, .control = control[0], .errors = errors[0], .mounts = -1, .root = -1};
}
