#include "backend/start/bwrap.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "backend/start/stage.h"
#include "backend/start/start.h"
#include "base/files.h"
#include "base/path.h"

static bool may_have_uts(void)
{
    AUTO_FREE char *most = read_text(AT_FDCWD, "/proc/sys/user/max_uts_namespaces");
    return !most || *most != '0';
}

/*
 * --new-session is not used, because it breaks resizing and job control; seccomp stops terminal injection instead.
 * --die-with-parent is not used, because it races with bwrap's startup; `enter` exits when the launcher's socket
 * closes.
 */
void bwrap_namespaces(BwrapShape shape, Strings *arguments)
{
    STRINGS_ADD(arguments, "--unshare-pid", "--as-pid-1", "--chdir", "/");
    if (!shape.shows_cgroup)
        strings_add(arguments, "--unshare-cgroup-try");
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
    char *bound = op_bind_source(start->shape, op);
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

static bool is_made_by_dev_option(const Op *op)
{
    return path_beneath(op->path, "/dev") && strings_have(WORDS("null", "zero", "full", "random", "urandom", "tty",
                                                                "stdin", "stdout", "stderr", "fd", "core", "ptmx"),
                                                          path_relative(op->path, "/dev"));
}

/*
 * The launcher has made the files and symlinks in our own directories. A pattern in DEVICES can lead to one of the
 * standard nodes or links, which bubblewrap may refuse to make again.
 */
static bool is_there_already(const Op *op)
{
    return (op->in_own_dir && !op_is_mount(op)) ||
           ((op->kind == OP_SYMLINK || op->kind == OP_DEVICE) && is_made_by_dev_option(op));
}

static bool lies_in_host_tree(const View *view, const Op *op)
{
    for (const Op *next = op; next != view->ops.items; next--)
        if (path_beneath(op->path, next[-1].path))
            return next[-1].from_host;
    return false;
}

/*
 * Before 0.5.0, bubblewrap opens for writing a mount point that is neither a file nor a directory. That fails for a
 * socket, and never returns for a FIFO. Each mask and each read-only bind in a writable tree has a watch, from which
 * the launcher mounts it. Such a file needs no writable bind, as it can be used through a read-only one.
 */
static bool is_left_out(const JailShape *shape, const Op *op)
{
    struct stat info;
    return shape->host->has_bwrap_0_4 && !shape->is_staged && !op->is_dir && op->kind != OP_DEVICE &&
           (lies_in_host_tree(shape->view, op) || is_made_by_dev_option(op)) && lstat(op->path, &info) == 0 &&
           is_special(info.st_mode);
}

static void add_mounts(BackendStart *start, Strings *arguments)
{
    const JailShape *shape = start->shape;
    AUTO_FREE char *staged = stage_dir(shape);
    if (shape->is_staged)
        STRINGS_ADD(arguments, "--dev-bind", staged, "/");
    FOR_EACH (op, &shape->view->ops) {
        const bool is_gap = is_left_out(shape, op);
        start->leaves_gaps |= is_gap;
        if (!is_gap && !op_is_staged(shape, op) && !is_there_already(op))
            add_op(start, op, arguments);
    }
    /*
     * Masks become read-only last, after deeper mount points were made in them. A writable mask would silently lose
     * data.
     */
    FOR_EACH (op, &shape->view->ops)
        if (op->kind == OP_MASK_DIR && !op_is_staged(shape, op))
            STRINGS_ADD(arguments, "--remount-ro", op->path);
    if (!shape->is_staged)
        STRINGS_ADD(arguments, "--remount-ro", "/");
}

/*
 * Returns advice about the first sysctl that is 0, or NULL. The network sysctl is last, as a jail can start without it.
 */
static const char *sysctl_fix(void)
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

const char *bwrap_fix(const char *output)
{
    static const struct {
        const char *symptom, *fix;
    } fixes[] = {
        {"RTM_NEWADDR", APPARMOR_FIX},
        {"uid map", APPARMOR_FIX},
        {"mount proc", "part of /proc is covered, as in a container; start the container with an unmasked /proc"},
        {"ENOSPC", "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"No space left",
         "ask your admin to raise the sysctls user.max_user_namespaces and user.max_net_namespaces above 0"},
        {"new namespace",
         "user namespaces are refused; ask your admin to allow them, or in a jail set NESTED_SANDBOXES"},
        {"Unknown option", "install bubblewrap 0.4.0 or newer"},
    };
    const char *sysctl = strstr(output, "namespace") ? sysctl_fix() : NULL;
    if (sysctl)
        return sysctl;
    const bool was_refused = strstr(output, strerror(EACCES)) || strstr(output, strerror(EPERM));
    if (was_refused && !strstr(output, "mount proc") && outer_sandbox_advice())
        return outer_sandbox_advice();
    for (size_t i = 0; i < COUNT(fixes); i++)
        if (strstr(output, fixes[i].symptom))
            return fixes[i].fix;
    return "run agent-sandbox-ctl doctor, or name another bubblewrap with BWRAP";
}

static void expect_mount(JailSpec *spec, const Op *op)
{
    const bool same = op->from_host || op->kind == OP_DEVICE;
    if (same || op->kind == OP_MASK_DIR || op->kind == OP_MASK_FILE || op->kind == OP_COVER_DATA ||
        op->kind == OP_BIND_READ)
        backend_expect_file(spec, op->path, same, op->is_dir, op->access == ACCESS_READ || op->access == ACCESS_MASKED);
}

static void expect_all(const JailShape *shape, JailSpec *spec)
{
    backend_expect_namespace(spec, "mnt");
    if (shape->has_private_ipc)
        backend_expect_namespace(spec, "ipc");
    FOR_EACH (op, &shape->view->ops)
        if (!op_is_followed(op) && !is_left_out(shape, op))
            expect_mount(spec, op);
}

/* bubblewrap 0.4 would open the host's console, if DEVICES has put that there, and only root may. */
static bool can_name_terminal(const JailShape *shape)
{
    FOR_EACH (op, &shape->view->ops)
        if (shape->host->has_bwrap_0_4 && equal(op->path, "/dev/console"))
            return false;
    return true;
}

static Strings all_options(BackendStart *start)
{
    const JailShape *shape = start->shape;
    Strings options = {0};
    bwrap_namespaces((BwrapShape){shape->has_private_ipc, shape->network == NETWORK_BY_BACKEND,
                                  shape->network == NETWORK_BY_LAUNCHER || shape->is_staged, shape->shows_cgroup},
                     &options);
    add_mounts(start, &options);
    /* The jail has its own /dev/pts, so the caller's terminal is bound at /dev/console for ttyname() to find. */
    if (start->terminal && can_name_terminal(shape))
        STRINGS_ADD(&options, "--dev-bind", start->terminal, "/dev/console");
    FOR_EACH (item, &start->inherited)
        STRINGS_ADD(&options, "--ro-bind", item->file, item->mount);
    return options;
}

static void start_bwrap(BackendStart *start)
{
    expect_all(start->shape, start->spec);
    if (start->shape->is_staged)
        stage_expect_root();
    AUTO_STRINGS Strings options = all_options(start);
    AUTO_BUF Buf bytes = {0};
    buf_add_strings(&bytes, &options);
    AUTO_FREE char *number = format("%zu", (size_t)start->first_fd + start->files.count);
    PUSH(&start->files, memory_file(bytes.data, bytes.size));
    STRINGS_ADD(&start->argv, start->shape->host->bwrap, "--args", number, "--");
}

static void prepare_bwrap(const JailShape *shape)
{
    if (shape->is_staged)
        stage_view(shape);
}

const Starter bwrap_starter = {&bwrap_backend, start_bwrap, prepare_bwrap, bwrap_fix};
