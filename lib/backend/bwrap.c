#include "backend/bwrap.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"
#include "backend/stage.h"
#include "base/files.h"
#include "base/path.h"

static bool may_have_uts(void)
{
    AUTO_FREE char *most = read_text(AT_FDCWD, "/proc/sys/user/max_uts_namespaces");
    return !most || *most != '0';
}

/*
 * Not --new-session, which would lose resizes and job control: seccomp stops terminal injection. Not --die-with-parent,
 * which races with bwrap's own start: `enter` ends when the launcher's socket closes.
 */
void bwrap_namespaces(BwrapShape shape, Strings *arguments)
{
    STRINGS_ADD(arguments, "--unshare-pid", "--as-pid-1", "--unshare-cgroup-try", "--chdir", "/");
    if (may_have_uts())
        strings_add(arguments, "--unshare-uts");
    if (shape.private_ipc)
        strings_add(arguments, "--unshare-ipc");
    if (shape.private_network)
        strings_add(arguments, "--unshare-net");
    if (shape.restore_ids || getuid() == 0) {
        AUTO_FREE char *uid = format("%u", getuid());
        AUTO_FREE char *gid = format("%u", getgid());
        STRINGS_ADD(arguments, "--unshare-user", "--uid", uid, "--gid", gid, "--cap-drop", "ALL");
    }
}

static void add_op(BackendStart *start, const Op *op, Strings *arguments)
{
    static const char *const options[] = {[OP_BIND_READ] = "--ro-bind",
                                          [OP_BIND_WRITE] = "--bind",
                                          [OP_DEVICE] = "--dev-bind",
                                          [OP_SCRATCH] = "--tmpfs",
                                          [OP_MASK_DIR] = "--tmpfs",
                                          [OP_MASK_FILE] = "--ro-bind",
                                          [OP_FILE] = "--file",
                                          [OP_COVER_DATA] = "--ro-bind",
                                          [OP_SYMLINK] = "--symlink",
                                          [OP_PROC] = "--proc",
                                          [OP_DEV] = "--dev"};
    strings_add(arguments, options[op->kind]);
    char *bound = op_bind_source(start->plan, op);
    if (bound) {
        strings_take(arguments, bound);
    } else if (op->kind == OP_FILE) {
        strings_take(arguments, format("%zu", (size_t)start->first_fd + start->files.count));
        PUSH(&start->files, memory_file(op->source, strlen(op->source)));
    } else if (op->source) {
        strings_add(arguments, op->source);
    }
    strings_add(arguments, op->path);
}

/* Files and links in a directory of ours have been made there already. */
static void add_mounts(BackendStart *start, Strings *arguments)
{
    const Plan *plan = start->plan;
    const bool stages = plan->host.facts[FACT_OWN_MOUNTS].works;
    AUTO_FREE char *staged = stage_dir(plan);
    if (stages)
        STRINGS_ADD(arguments, "--dev-bind", staged, "/");
    FOR_EACH (op, &plan->view.ops)
        if (!is_staged(plan, op) && (!op->in_own_dir || (op->kind != OP_FILE && op->kind != OP_SYMLINK)))
            add_op(start, op, arguments);
    /* Only now, as deeper mount points had to be made in them. A read-only root refuses writes that would be lost. */
    FOR_EACH (op, &plan->view.ops)
        if (op->kind == OP_MASK_DIR && !is_staged(plan, op))
            STRINGS_ADD(arguments, "--remount-ro", op->path);
    if (!stages)
        STRINGS_ADD(arguments, "--remount-ro", "/");
}

/* The first of them that is 0. Net comes last, as only the network's namespace needs it. */
static const char *sysctl_mend(void)
{
    static const char *const sysctls[] = {"kernel.unprivileged_userns_clone", "user.max_user_namespaces",
                                          "user.max_mnt_namespaces",          "user.max_pid_namespaces",
                                          "user.max_ipc_namespaces",          "user.max_net_namespaces"};
    for (size_t i = 0; i < COUNT(sysctls); i++) {
        AUTO_FREE char *relative = replaced(sysctls[i], ".", "/");
        AUTO_FREE char *path = path_join("/proc/sys", relative);
        AUTO_FREE char *value = read_text(AT_FDCWD, path);
        if (value && *value == '0')
            return format("ask your admin to raise the sysctl %s above 0", sysctls[i]);
    }
    return NULL;
}

const char *bwrap_mend(const char *output)
{
    static const struct {
        const char *symptom, *mend;
    } mends[] = {
        {"RTM_NEWADDR", APPARMOR_MEND},
        {"uid map", APPARMOR_MEND},
        {"mount proc", "part of /proc is covered, as in a container; start the container with an unmasked /proc"},
        {"ENOSPC", "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"No space left",
         "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"new namespace",
         "user namespaces are refused; ask your admin to allow them, or in a jail set NESTED_SANDBOXES"},
        {"Unknown option", "install bubblewrap 0.4.0 or newer"},
    };
    const char *sysctl = strstr(output, "namespace") ? sysctl_mend() : NULL;
    if (sysctl)
        return sysctl;
    const bool was_refused = strstr(output, strerror(EACCES)) || strstr(output, strerror(EPERM));
    if (was_refused && !strstr(output, "mount proc") && outer_sandbox_advice())
        return outer_sandbox_advice();
    for (size_t i = 0; i < COUNT(mends); i++)
        if (strstr(output, mends[i].symptom))
            return mends[i].mend;
    return "run agent-sandbox-ctl doctor, or name another bubblewrap with BWRAP";
}

static void expect_mount(JailSpec *spec, const Op *op)
{
    const bool same = op->from_host || op->kind == OP_DEVICE;
    if (same || op->kind == OP_MASK_DIR || op->kind == OP_MASK_FILE || op->kind == OP_COVER_DATA ||
        op->kind == OP_BIND_READ)
        backend_expect_file(spec, op->path, same, op->is_dir, op->access == ACCESS_READ || op->access == ACCESS_MASKED);
}

static void expect_all(const Plan *plan, JailSpec *spec)
{
    backend_expect_namespace(spec, "mnt");
    if (policy_bool(plan->policy, KEY_PRIVATE_IPC))
        backend_expect_namespace(spec, "ipc");
    FOR_EACH (op, &plan->view.ops)
        expect_mount(spec, op);
}

static Strings all_options(BackendStart *start)
{
    const Plan *plan = start->plan;
    Strings options = {0};
    bwrap_namespaces(
        (BwrapShape){policy_bool(plan->policy, KEY_PRIVATE_IPC), plan->network.means == NETWORK_BY_BACKEND,
                     plan->network.means == NETWORK_BY_LAUNCHER || plan->host.facts[FACT_OWN_MOUNTS].works},
        &options);
    add_mounts(start, &options);
    /* The jail has its own ptys, so the caller's needs a name there for ttyname() to find. */
    if (start->terminal)
        STRINGS_ADD(&options, "--dev-bind", start->terminal, "/dev/console");
    FOR_EACH (item, &start->inherited)
        STRINGS_ADD(&options, "--ro-bind", item->file, item->mount);
    return options;
}

static void start_bwrap(BackendStart *start)
{
    expect_all(start->plan, start->spec);
    AUTO_STRINGS Strings options = all_options(start);
    AUTO_BUF Buf bytes = {0};
    buf_add_strings(&bytes, &options);
    AUTO_FREE char *number = format("%zu", (size_t)start->first_fd + start->files.count);
    PUSH(&start->files, memory_file(bytes.data, bytes.size));
    STRINGS_ADD(&start->argv, start->plan->host.bwrap, "--args", number, "--");
}

static void prepare_bwrap(const Plan *plan)
{
    if (plan->host.facts[FACT_OWN_MOUNTS].works)
        stage_view(plan);
}

static void settle_bwrap(Plan *plan)
{
    view_settle(&plan->view, &plan->warnings);
    backend_warn_of_automounts(plan, plan->host.facts[FACT_OWN_MOUNTS].works);
}

const Backend bwrap_backend = {.name = "bwrap",
                               .works = FACT_BWRAP,
                               .isolates = FACT_BWRAP_NET,
                               .pids = PIDS_AS_INIT,
                               .settle = settle_bwrap,
                               .start = start_bwrap,
                               .prepare = prepare_bwrap,
                               .mend = bwrap_mend};
