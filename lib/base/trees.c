#include "base/trees.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

enum { DEPTH_MAX = 512 };

static bool copy_file(int from_dir, const char *from, int to_dir, const char *to, mode_t mode, bool lasts)
{
    AUTO_CLOSE const int in = openat(from_dir, from, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE const int out = in < 0 ? -1
                                      : openat(to_dir, to, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC,
                                               (mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    return out >= 0 && (clone_bytes(in, out) || copy_sparsely(in, out)) && (!lasts || fsync(out) == 0);
}

static bool copy_any(int from_dir, const char *from, int to_dir, const char *to, bool lasts, int depth);

static bool copy_directory(int from_dir, const char *from, int to_dir, const char *to, int depth)
{
    if (depth == DEPTH_MAX) {
        errno = ELOOP;
        return false;
    }
    AUTO_CLOSEDIR DIR *source = open_dir_stream(openat(from_dir, from, OPEN_DIR));
    AUTO_CLOSE const int target =
        source && (mkdirat(to_dir, to, S_IRWXU) == 0 || errno == EEXIST) ? openat(to_dir, to, OPEN_DIR) : -1;
    if (target < 0)
        return false;
    int problem = 0;
    for (const struct dirent *entry; (entry = next_entry(source));)
        if (!copy_any(dirfd(source), entry->d_name, target, entry->d_name, true, depth + 1))
            problem = errno;
    errno = problem;
    return !problem;
}

static bool copy_any(int from_dir, const char *from, int to_dir, const char *to, bool lasts, int depth)
{
    struct stat info;
    if (fstatat(from_dir, from, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    if (S_ISDIR(info.st_mode))
        return copy_directory(from_dir, from, to_dir, to, depth);
    if (S_ISREG(info.st_mode))
        return copy_file(from_dir, from, to_dir, to, info.st_mode, lasts);
    AUTO_FREE char *target = S_ISLNK(info.st_mode) ? read_link(from_dir, from) : NULL;
    return !S_ISLNK(info.st_mode) || (target && (symlinkat(target, to_dir, to) == 0 || errno == EEXIST));
}

bool copy_tree(int from_dir, const char *from, int to_dir, const char *to)
{
    return copy_any(from_dir, from, to_dir, to, true, 0);
}

bool copy_loosely(int from_dir, const char *from, int to_dir, const char *to)
{
    return copy_any(from_dir, from, to_dir, to, false, 0);
}

bool copy_out(int root, const char *path, const char *to)
{
    AUTO_FREE char *parent = xstrndup(path, (size_t)(path_name(path) - path));
    AUTO_FREE char *target = path_parent(to);
    AUTO_CLOSE const int from_dir = open_no_links(root, *parent ? parent : ".", O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE const int to_dir = from_dir < 0 ? -1 : make_dirs_no_links(target);
    return to_dir >= 0 && copy_loosely(from_dir, path_name(path), to_dir, path_name(to));
}

bool move_tree(int from_dir, const char *from, int to_dir, const char *to)
{
    if (renameat(from_dir, from, to_dir, to) == 0)
        return true;
    return (errno == EXDEV || errno == ENOTEMPTY) && copy_tree(from_dir, from, to_dir, to) &&
           remove_tree(from_dir, from);
}

static void open_up(int dir, const char *name, int depth)
{
    AUTO_CLOSE int handle = openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (handle < 0 || fstat(handle, &info) < 0 || !(S_ISDIR(info.st_mode) || S_ISREG(info.st_mode)))
        return;
    const mode_t needed = S_ISDIR(info.st_mode) ? S_IRWXU : S_IRUSR;
    AUTO_FREE char *opened = fd_link(handle);
    if ((info.st_mode & needed) != needed && chmod(opened, (info.st_mode & ACCESSPERMS) | needed) < 0)
        return;
    AUTO_CLOSEDIR DIR *stream =
        S_ISDIR(info.st_mode) && depth < DEPTH_MAX ? open_dir_stream(openat(handle, ".", OPEN_DIR)) : NULL;
    close(take_fd(&handle));
    for (const struct dirent *entry; stream && (entry = next_entry(stream));)
        open_up(dirfd(stream), entry->d_name, depth + 1);
}

void open_up_tree(int dir, const char *name)
{
    open_up(dir, name, 0);
}

static uint64_t size_below(int dir, const char *name, int depth)
{
    struct stat info;
    if (fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t size = (uint64_t)info.st_blocks * S_BLKSIZE;
    AUTO_CLOSEDIR DIR *stream =
        S_ISDIR(info.st_mode) && depth < DEPTH_MAX ? open_dir_stream(openat(dir, name, OPEN_DIR)) : NULL;
    for (const struct dirent *entry; stream && (entry = next_entry(stream));)
        size += size_below(dirfd(stream), entry->d_name, depth + 1);
    return size;
}

uint64_t tree_size(int dir, const char *name)
{
    return size_below(dir, name, 0);
}
