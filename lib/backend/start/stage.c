#include "backend/start/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/path.h"
#include "kernel/namespaces.h"

enum { DIR_MODE = 0755, FILE_MODE = 0644, BYTES_PER_INODE = 2048, OWN_INODES = 1024 };

char *stage_dir(const JailShape *shape)
{
    return path_join(shape->run_dir, "root");
}

bool op_is_staged(const JailShape *shape, const Op *op)
{
    return shape->is_staged && !path_within(op->path, "/proc");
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
    if (op->kind == OP_FILE || op->kind == OP_SYMLINK)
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

/*
 * The staging directory is in /tmp. It is unbindable while it is filled, because a recursive bind of /tmp would
 * otherwise copy it into itself.
 */
void stage_view(const JailShape *shape)
{
    AUTO_FREE char *dir = stage_dir(shape);
    enter_namespaces(shape);
    const bool made = make_dirs(dir, S_IRWXU) && mount_memory(dir) && mount(NULL, dir, NULL, MS_UNBINDABLE, NULL) == 0;
    AUTO_CLOSE const int root = made ? open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root < 0)
        die_errno("cannot mount %s", dir);
    const mode_t callers_mask = umask(0);
    FOR_EACH (op, &shape->view->ops)
        if (!path_beneath(op->path, "/proc") && !stage_op(shape, root, op))
            die_errno("cannot put %s in the jail", op->path);
    umask(callers_mask);
    FOR_EACH (op, &shape->view->ops)
        if (op->kind == OP_MASK_DIR && op_is_staged(shape, op))
            seal(root, op->path);
    seal(root, "/");
    if (mount(NULL, dir, NULL, MS_PRIVATE, NULL) < 0)
        die_errno("cannot finish %s", dir);
}
