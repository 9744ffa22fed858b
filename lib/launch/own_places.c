/*
 * Files, links and mount points in a directory of ours. An earlier jail may have written that directory, so no link is
 * followed. Another launch may be making the same entries at this moment.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/own_files.h"
#include "launch/steps.h"

/* A file or link in the way is removed, and a directory that a jail has closed is opened. */
static int open_or_make_dir(int parent, const char *name)
{
    const int dir = openat(parent, name, OPEN_DIR);
    if (dir >= 0)
        return dir;
    AUTO_CLOSE const int closed = errno == EACCES ? openat(parent, name, OPEN_DIR | O_PATH) : -1;
    AUTO_FREE char *link = closed < 0 ? NULL : fd_link(closed);
    if (link && chmod(link, S_IRWXU) < 0)
        return -1;
    (void)unlinkat(parent, name, 0); /* it fails if there is nothing or a directory, and both are fine */
    return mkdirat(parent, name, S_IRWXU) == 0 || errno == EEXIST ? openat(parent, name, OPEN_DIR) : -1;
}

static int open_place_parent(const char *own_dir, const char *place)
{
    AUTO_STRINGS Strings names = split(place, "/");
    int dir = open(own_dir, OPEN_DIR);
    for (size_t i = 0; dir >= 0 && i + 1 < names.count; i++) {
        AUTO_CLOSE const int parent = dir;
        dir = open_or_make_dir(parent, names.items[i]);
    }
    if (dir < 0)
        die_errno("cannot make %s in %s", place, own_dir);
    return dir;
}

void make_mount_point(const char *own_dir, const char *place, bool is_dir)
{
    AUTO_CLOSE const int dir = open_place_parent(own_dir, place);
    const char *name = path_name(place);
    struct stat info;
    const bool is_there = fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0;
    if (is_there && (is_dir ? S_ISDIR(info.st_mode) : S_ISREG(info.st_mode)))
        return;
    const bool is_free = !is_there || remove_tree(dir, name);
    if (!is_free || ((is_dir ? mkdirat(dir, name, S_IRWXU) : mknodat(dir, name, S_IFREG | S_IRUSR | S_IWUSR, 0)) < 0 &&
                     errno != EEXIST))
        die_errno("cannot make %s in %s", place, own_dir);
}

static bool write_new(int dir, const char *name, const char *text)
{
    AUTO_CLOSE const int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

/* A running jail may be reading the earlier copy, so that is replaced in one step. */
static void make_file(int dir, const char *name, const char *text)
{
    const size_t size = strlen(text);
    if (write_new(dir, name, text) ||
        (errno == EEXIST && own_file_is_unchanged(dir, name, size, hash_bytes(HASH_START, text, size))))
        return;
    if (!replace_file(dir, name, text, size, S_IRUSR | S_IWUSR) &&
        !(errno == EISDIR && remove_tree(dir, name) && write_new(dir, name, text)))
        die_errno("cannot write %s for the jail; check that there is room", name);
}

/* A jail's file or directory stays, but not its link. An empty one is a mount point from another back end. */
static void make_link(int dir, const char *name, const char *target)
{
    struct stat info;
    if (symlinkat(target, dir, name) == 0)
        return;
    AUTO_FREE char *old = read_link(dir, name);
    if (fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        (old ? !equal(old, target) : S_ISDIR(info.st_mode) || !info.st_size))
        (void)unlinkat(dir, name, S_ISDIR(info.st_mode) ? AT_REMOVEDIR : 0);
    if (symlinkat(target, dir, name) < 0 && errno != EEXIST)
        die_errno("cannot make the link %s for the jail", name);
}

void fill_own_place(const Op *op)
{
    if (op->kind != OP_FILE && op->kind != OP_SYMLINK && !op->is_link) {
        make_mount_point(op->in_own_dir, op->own_place, op->is_dir);
        return;
    }
    AUTO_CLOSE const int dir = open_place_parent(op->in_own_dir, op->own_place);
    (op->kind == OP_FILE ? make_file : make_link)(dir, path_name(op->own_place), op->source);
    if (op_is_script(op) && fchmodat(dir, path_name(op->own_place), S_IRWXU, 0) < 0)
        die_errno("cannot make the jail's copy of %s executable", op->path);
}
