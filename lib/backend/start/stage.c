#include "backend/start/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/path.h"
#include "kernel/namespaces.h"

enum { DIR_MODE = 0755, FILE_MODE = 0644, BYTES_PER_INODE = 2048, OWN_INODES = 1024 };

/* The staging process sends the launcher a writable handle on the jail's root, which is read only on first use. */
static struct {
    int ours, theirs, root;
} handover = {-1, -1, -1};

char *stage_dir(const JailShape *shape)
{
    return path_join(shape->run_dir, "root");
}

bool op_is_staged(const JailShape *shape, const Op *op)
{
    return shape->is_staged && !path_within(op->path, "/proc");
}

bool op_is_mount(const Op *op)
{
    return op->kind != OP_FILE && op->kind != OP_SYMLINK;
}

char *op_bind_source(const JailShape *shape, const Op *op)
{
    if (op->kind == OP_COVER_DATA)
        return format("%s/%td", shape->shared_dir, op - shape->view->ops.items);
    if (op->kind == OP_MASK_FILE && !op->source)
        return path_join(shape->shared_dir, "empty");
    return op->kind == OP_BIND_READ || op->kind == OP_BIND_WRITE || op->kind == OP_MASK_FILE || op->kind == OP_DEVICE
               ? xstrdup(op->source)
               : NULL;
}

static int open_place(int root, const char *path, bool is_dir);

static int open_parent(int root, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return open_place(root, parent, true);
}

/* Opens a mount point below `root`, and creates it first if it is absent. */
static int open_place(int root, const char *path, bool is_dir)
{
    const int found = open_no_links(root, path[1] ? path + 1 : ".", O_PATH, 0);
    if (found >= 0 || errno != ENOENT)
        return found;
    AUTO_CLOSE const int parent = open_parent(root, path);
    const char *name = path_name(path);
    if (parent < 0 || (is_dir ? mkdirat(parent, name, DIR_MODE) : mknodat(parent, name, S_IFREG | FILE_MODE, 0)) < 0)
        return -1;
    return open_no_links(parent, name, O_PATH, 0);
}

static bool make_entry(int root, const Op *op)
{
    AUTO_CLOSE const int parent = open_parent(root, op->path);
    if (parent < 0 || op->kind == OP_SYMLINK)
        return parent >= 0 && (symlinkat(op->source, parent, path_name(op->path)) == 0 || errno == EEXIST);
    const mode_t mode = op_is_script(op) ? S_IRWXU : FILE_MODE;
    AUTO_CLOSE const int file = openat(parent, path_name(op->path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return file >= 0 && write_all(file, op->source, strlen(op->source));
}

static bool mount_memory(const char *place)
{
    return mount("tmpfs", place, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") == 0;
}

/* All scratch directories are subdirectories of one tmpfs, so that the size limit applies to their total. */
static bool mount_sized(const JailShape *shape, const Op *op, int target)
{
    const uint64_t size = shape->scratch_max;
    AUTO_FREE char *whole = path_join(shape->run_dir, "scratch");
    AUTO_FREE char *part = format("%s/%td", whole, op - shape->view->ops.items);
    AUTO_FREE char *options = format("size=%" PRIu64 ",nr_inodes=%" PRIu64, size, size / BYTES_PER_INODE + OWN_INODES);
    static bool is_mounted;
    is_mounted =
        is_mounted || (make_dirs(whole, S_IRWXU) && mount("tmpfs", whole, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0);
    return is_mounted && mkdir(part, DIR_MODE) == 0 && mount_bind(part, target, BIND_NO_DEVICES);
}

static bool stage_op(const JailShape *shape, int root, const Op *op);

/* Populates /dev as bubblewrap's --dev does. */
static bool fill_dev(const JailShape *shape, int root)
{
    static const Op parts[] = {
#define NODE(name) {.kind = OP_DEVICE, .path = "/dev/" name, .source = "/dev/" name}
#define LINK(name, target)                                                                                             \
    {                                                                                                                  \
        .kind = OP_SYMLINK, .path = "/dev/" name, .source = target                                                     \
    }
        NODE("null"),
        NODE("zero"),
        NODE("full"),
        NODE("random"),
        NODE("urandom"),
        NODE("tty"),
        LINK("stdin", "/proc/self/fd/0"),
        LINK("stdout", "/proc/self/fd/1"),
        LINK("stderr", "/proc/self/fd/2"),
        LINK("fd", "/proc/self/fd"),
        LINK("ptmx", "pts/ptmx"),
    };
    for (size_t i = 0; i < COUNT(parts); i++)
        if (!stage_op(shape, root, &parts[i]))
            return false;
    AUTO_CLOSE const int shm = open_place(root, "/dev/shm", true), pts = open_place(root, "/dev/pts", true);
    AUTO_FREE char *place = fd_link(pts);
    return shm >= 0 &&
           mount("devpts", place, "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=0666,mode=620") == 0;
}

static unsigned bind_flags(const Op *op)
{
    if (op->kind == OP_DEVICE)
        return 0;
    return BIND_NO_DEVICES | (op->kind == OP_BIND_WRITE ? 0 : BIND_READ_ONLY) |
           (op_shuts_out_mounts(op) ? BIND_NO_LATER_MOUNTS : 0) | (op->is_copy ? BIND_LINK_ITSELF : 0);
}

static bool stage_op(const JailShape *shape, int root, const Op *op)
{
    if (!op_is_mount(op))
        return op->in_own_dir || make_entry(root, op);
    AUTO_FREE char *source = op_bind_source(shape, op);
    AUTO_CLOSE const int target =
        op_is_followed(op) ? open_no_links(root, op->path + 1, O_PATH, 0) : open_place(root, op->path, op->is_dir);
    if (target < 0 && op_is_followed(op))
        return true;
    AUTO_FREE char *place = fd_link(target);
    if (target < 0 || !op_is_staged(shape, op))
        return target >= 0;
    if (source)
        return mount_bind(source, target, bind_flags(op));
    const bool is_sized = op->kind != OP_MASK_DIR && shape->scratch_max;
    return (is_sized ? mount_sized(shape, op, target) : mount_memory(place)) &&
           (op->kind != OP_DEV || fill_dev(shape, root));
}

static void seal(int root, const char *path)
{
    AUTO_CLOSE const int mount = open_place(root, path, true);
    if (mount < 0 || !mount_make_read_only(mount))
        die_errno("cannot make %s read-only", path);
}

static void enter_namespaces(const JailShape *shape)
{
    Error error;
    if (shape->network != NETWORK_BY_LAUNCHER && !user_namespace_enter(CLONE_NEWNS, &error))
        die("%s", error.text);
    if (shape->network == NETWORK_BY_LAUNCHER && unshare(CLONE_NEWNS) < 0)
        die_errno("cannot make a mount namespace");
}

void stage_expect_root(void)
{
    int ends[2];
    close_at_exit(&handover.ours);
    close_at_exit(&handover.theirs);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        die_errno("cannot make a socket pair");
    handover.ours = ends[0];
    handover.theirs = ends[1];
}

/* The jail works without it. A live grant then says that it cannot reach the jail's mounts. */
static void hand_over_root(const char *dir)
{
    AUTO_CLOSE const int root = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    (void)socket_hand_over(handover.theirs, mount_clone(root, false));
}

bool stage_keep_root(void)
{
    close_at_exit(&handover.theirs);
    handover.theirs = -1;
    return handover.root >= 0 || (socket_take_over(handover.ours, &handover.root) && handover.root >= 0);
}

/*
 * The staging directory is in /tmp. It is unbindable while it is filled, because a recursive bind of /tmp would
 * otherwise copy it into itself.
 */
static int open_stage(const char *dir, bool is_jails_root)
{
    const bool made = make_dirs(dir, S_IRWXU) && mount_memory(dir);
    if (made && is_jails_root)
        hand_over_root(dir);
    const int root =
        made && mount(NULL, dir, NULL, MS_UNBINDABLE, NULL) == 0 ? open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root < 0)
        die_errno("cannot mount %s", dir);
    return root;
}

static void seal_masks(const JailShape *shape, int root, const Ops *ops)
{
    FOR_EACH (op, ops)
        if (op->kind == OP_MASK_DIR && op_is_staged(shape, op))
            seal(root, op->path);
}

void stage_view(const JailShape *shape)
{
    AUTO_FREE char *dir = stage_dir(shape);
    enter_namespaces(shape);
    AUTO_CLOSE const int root = open_stage(dir, true);
    const mode_t callers_mask = umask(0);
    FOR_EACH (op, &shape->view->ops)
        if (!path_beneath(op->path, "/proc") && !stage_op(shape, root, op))
            die_errno("cannot put %s in the jail", op->path);
    umask(callers_mask);
    seal_masks(shape, root, &shape->view->ops);
    seal(root, "/");
    if (mount(NULL, dir, NULL, MS_PRIVATE, NULL) < 0)
        die_errno("cannot finish %s", dir);
}

static void join_mounts(int mounts)
{
    if (setns(mounts, CLONE_NEWNS) < 0)
        die_errno("cannot enter a mount namespace");
}

/* We made the user namespace that owns the jail's mounts, and so have every right in it. Returns our new namespace. */
static int copy_hosts_mounts(const RunningJail *jail)
{
    AUTO_CLOSE const int owner = ioctl(jail->mounts, NS_GET_USERNS);
    const bool has_copy = owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && unshare(CLONE_NEWNS) == 0;
    const int mounts = has_copy ? open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC) : -1;
    if (mounts < 0)
        die_errno("cannot join the jail's user namespace");
    return mounts;
}

/* A mount of the jail's, copied. */
typedef struct {
    const Op *op;
    int tree;
} Carried;
typedef LIST(Carried) CarriedList;

/*
 * A mount whose file has been removed or moved is gone, and what is planned for that path takes its place. That is not
 * safe for a writable tree, in which the jail could be moving a secret away from its planned mask.
 */
static CarriedList copy_from_jail(const RunningJail *jail, const Ops *kept)
{
    CarriedList carried = {0};
    FOR_EACH (op, kept) {
        AUTO_CLOSE const int place = open_no_links(jail->root, op->path + 1, O_PATH, 0);
        const int tree = place < 0 ? -1 : mount_clone(place, true);
        if (tree >= 0)
            PUSH(&carried, (Carried){op, tree});
        else if (place >= 0 || errno != ENOENT || (op->is_dir && op->access == ACCESS_WRITE))
            die_errno("cannot carry over the jail's %s", op->path);
    }
    return carried;
}

static const Carried *carried_over(const CarriedList *carried, const char *path)
{
    FOR_EACH (item, carried)
        if (path_within(path, item->op->path))
            return item;
    return NULL;
}

/* Jails are running, and may have put a link on the way since the Plan was made. So the source is opened first. */
static bool stage_live_op(const JailShape *shape, int root, Op op)
{
    AUTO_CLOSE const int source = op.from_host ? open_no_links(AT_FDCWD, op.source, O_PATH, 0) : -1;
    AUTO_FREE char *opened = fd_link(source);
    AUTO_FREE char *target = source < 0 ? NULL : read_link(source, "");
    if (target)
        errno = ELOOP;
    if (op.from_host && (source < 0 || target))
        return false;
    op.source = op.from_host ? opened : op.source;
    return stage_op(shape, root, &op);
}

/* A mount point is made only where the Plan has one, as this may be in a directory of the host's. */
static void place_carried(int root, const Carried *item, bool is_planned)
{
    const Op *op = item->op;
    AUTO_CLOSE const int target =
        is_planned ? open_place(root, op->path, op->is_dir) : open_no_links(root, op->path + 1, O_PATH, 0);
    if (target < 0 ? is_planned || errno != ENOENT : !mount_attach(item->tree, target))
        die_errno("cannot carry over the jail's %s", op->path);
}

static int stage_tree(const JailShape *shape, const Ops *ops, const CarriedList *carried)
{
    AUTO_FREE char *dir = stage_dir(shape);
    AUTO_CLOSE const int root = open_stage(dir, false);
    AUTO_STRINGS Strings placed = {0};
    Ops staged = {0};
    FOR_EACH (op, ops) {
        const Carried *item = carried_over(carried, op->path);
        if (!item && !stage_live_op(shape, root, *op))
            die_errno("cannot put %s in the jail", op->path);
        if (!item)
            PUSH(&staged, *op);
        if (item && equal(item->op->path, op->path) && !op_is_followed(op)) {
            place_carried(root, item, true);
            strings_add(&placed, op->path);
        }
    }
    FOR_EACH (item, carried)
        if (!strings_have(&placed, item->op->path))
            place_carried(root, item, false);
    seal_masks(shape, root, &staged);
    free(staged.items);
    AUTO_CLOSE const int top = open_no_links(root, ops->items->path + 1, O_PATH, 0);
    return mount_clone(top, true);
}

/* Nothing can be mounted on a deleted file. Removing its mount point from another namespace takes that mount away. */
static void drop_stale_mount(int base, const char *path)
{
    AUTO_CLOSE const int parent = open_parent(base, path);
    struct stat info;
    if (fstatat(parent, path_name(path), &info, AT_SYMLINK_NOFOLLOW) == 0 && (S_ISDIR(info.st_mode) || !info.st_size))
        (void)unlinkat(parent, path_name(path), S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0); /* else mounting will fail */
}

/* The jail's root is read-only, and a directory of ours may be too. Both are written through other handles. */
static bool make_top(const RunningJail *jail, Op top)
{
    const Op *above = jail->above;
    if (above && above->from_host)
        return true;
    const bool is_ours = above && above->rule && above->rule->kind == RULE_OWN && above->kind == OP_BIND_READ;
    AUTO_CLOSE const int ours = is_ours ? open(above->source, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    const int base = is_ours ? ours : above ? jail->root : handover.root;
    top.path += is_ours ? strlen(above->path) : 0;
    if (jail->is_stale)
        drop_stale_mount(base, top.path);
    AUTO_CLOSE const int place = op_is_mount(&top) ? open_place(base, top.path, top.is_dir) : -1;
    return op_is_mount(&top) ? place >= 0 : make_entry(base, &top);
}

void stage_into_jail(const JailShape *shape, const RunningJail *jail, const Ops *ops, const Ops *kept)
{
    const Op *top = ops->items;
    AUTO_CLOSE const int staging = copy_hosts_mounts(jail);
    umask(0);
    join_mounts(jail->mounts);
    const CarriedList carried = copy_from_jail(jail, kept);
    join_mounts(staging);
    AUTO_CLOSE const int tree = op_is_mount(top) ? stage_tree(shape, ops, &carried) : -1;
    free(carried.items);
    if ((op_is_mount(top) && tree < 0) || !make_top(jail, *top))
        die_errno("cannot make a place for %s in the jail", top->path);
    join_mounts(jail->mounts);
    AUTO_CLOSE const int target = open_no_links(jail->root, top->path + 1, O_PATH, 0);
    if (op_is_mount(top) && (target < 0 || !mount_attach(tree, target)))
        die_errno("cannot mount %s on what the jail has under that name", top->path);
}
