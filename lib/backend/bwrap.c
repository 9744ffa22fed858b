#include "backend/bwrap.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"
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

static void add_op(BwrapMounts *mounts, const Op *op, Strings *arguments)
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
    if (op->kind == OP_MASK_FILE && !op->source) {
        strings_add(arguments, mounts->empty_file);
    } else if (op->kind == OP_COVER_DATA) {
        strings_take(arguments, format("%s/%td", mounts->data_dir, op - mounts->view->ops.items));
    } else if (op->kind == OP_FILE) {
        strings_take(arguments, format("%zu", (size_t)mounts->first_fd + mounts->files.count));
        PUSH(&mounts->files, memory_file(op->source, strlen(op->source)));
    } else if (op->source) {
        strings_add(arguments, op->source);
    }
    strings_add(arguments, op->path);
}

void bwrap_mounts(BwrapMounts *mounts, Strings *arguments)
{
    FOR_EACH (op, &mounts->view->ops)
        if (!op->in_own_dir || (op->kind != OP_FILE && op->kind != OP_SYMLINK))
            add_op(mounts, op, arguments);
    /* Only now, as deeper mount points had to be made in them. A read-only root refuses writes that would be lost. */
    FOR_EACH (op, &mounts->view->ops)
        if (op->kind == OP_MASK_DIR)
            STRINGS_ADD(arguments, "--remount-ro", op->path);
    STRINGS_ADD(arguments, "--remount-ro", "/");
}

const char *bwrap_mend(const char *output)
{
    static const struct {
        const char *symptom, *mend;
    } mends[] = {
        {"RTM_NEWADDR",
         "AppArmor restricts user namespaces here; ask your admin for a profile that grants bwrap 'userns'"},
        {"uid map", "AppArmor restricts user namespaces here; ask your admin for a profile that grants bwrap 'userns'"},
        {"mount proc", "part of /proc is covered, as in a container; start the container with an unmasked /proc"},
        {"ENOSPC", "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"No space left",
         "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"new namespace",
         "user namespaces are refused; ask your admin to allow them, or in a jail set NESTED_SANDBOXES"},
        {"Unknown option", "install bubblewrap 0.4.0 or newer"},
    };
    for (size_t i = 0; i < COUNT(mends); i++)
        if (strstr(output, mends[i].symptom))
            return mends[i].mend;
    return "run agent-sandbox-ctl doctor, or name another bubblewrap with BWRAP";
}

static void expect_all(const Plan *plan, JailSpec *spec)
{
    spec->pids = PIDS_AS_INIT;
    backend_expect_namespace(spec, "mnt");
    if (policy_bool(plan->policy, KEY_PRIVATE_IPC))
        backend_expect_namespace(spec, "ipc");
    FOR_EACH (op, &plan->view.ops)
        backend_expect_mount(spec, op);
}

static Strings all_options(BackendStart *start)
{
    const Plan *plan = start->plan;
    Strings options = {0};
    AUTO_FREE char *empty = path_join(plan->shared_dir, "empty");
    BwrapMounts mounts = {
        .view = &plan->view, .empty_file = empty, .data_dir = plan->shared_dir, .first_fd = start->first_fd};
    bwrap_namespaces((BwrapShape){policy_bool(plan->policy, KEY_PRIVATE_IPC), plan->network.bwrap_unshares,
                                  plan->network.launcher_unshares},
                     &options);
    bwrap_mounts(&mounts, &options);
    /* The jail has its own ptys, so the caller's needs a name there for ttyname() to find. */
    if (start->terminal)
        STRINGS_ADD(&options, "--dev-bind", start->terminal, "/dev/console");
    FOR_EACH (item, &start->inherited)
        STRINGS_ADD(&options, "--ro-bind", item->file, item->mount);
    start->files = mounts.files;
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

const Backend bwrap_backend = {.name = "bwrap",
                               .mounts = true,
                               .in_our_netns = true,
                               .isolates = FACT_BWRAP_NET,
                               .start = start_bwrap,
                               .mend = bwrap_mend};
