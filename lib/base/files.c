#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/path.h"
#include "base/system.h"

enum { CHUNK = 64 * 1024, TEXT_MAX = 16 * 1024 * 1024, DEEPEST_OPEN = 64 };

bool write_all(int fd, const void *bytes, size_t size)
{
    for (const char *next = bytes; size;) {
        const ssize_t written = write(fd, next, size);
        if (written >= 0) {
            next += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN ? !wait_ready(fd, POLLOUT, NO_DEADLINE) : errno != EINTR) {
            return false;
        }
    }
    return true;
}

void print_out(const Buf *text)
{
    if (!write_all(STDOUT_FILENO, text->data, text->size))
        die_errno("cannot write to standard output");
}

bool read_all(int fd, size_t max, Buf *out)
{
    char chunk[CHUNK];
    for (size_t total = 0;;) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk));
        if (got < 0)
            return false;
        total += (size_t)got;
        if (total > max) {
            errno = EFBIG;
            return false;
        }
        buf_add(out, chunk, (size_t)got);
        if (got == 0)
            return true;
    }
}

bool read_back(int fd, size_t max, Buf *out)
{
    return lseek(fd, 0, SEEK_SET) == 0 && read_all(fd, max, out);
}

bool read_file(int dir_fd, const char *path, size_t max, Buf *out)
{
    AUTO_CLOSE const int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    if (!S_ISREG(info.st_mode)) {
        errno = S_ISDIR(info.st_mode) ? EISDIR : EINVAL;
        return false;
    }
    return read_all(fd, max, out);
}

char *read_text(int dir_fd, const char *path)
{
    AUTO_BUF Buf text = {0};
    return read_file(dir_fd, path, TEXT_MAX, &text) ? buf_take(&text) : NULL;
}

bool replace_file(int dir_fd, const char *path, const void *bytes, size_t size, mode_t mode)
{
    AUTO_FREE char *tag = random_hex(4);
    AUTO_FREE char *temporary = format("%s.%s.tmp", path, tag);
    const int fd = openat(dir_fd, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return false;
    const bool written = write_all(fd, bytes, size) && fchmod(fd, mode) == 0;
    if (close(fd) == 0 && written && renameat(dir_fd, temporary, dir_fd, path) == 0)
        return true;
    const int cause = errno;
    unlinkat(dir_fd, temporary, 0);
    errno = cause;
    return false;
}

bool copy_bytes(int from, int to)
{
    char chunk[CHUNK];
    for (;;) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(from, chunk, sizeof chunk));
        if (got <= 0)
            return got == 0;
        if (!write_all(to, chunk, (size_t)got))
            return false;
    }
}

bool clone_bytes(int from, int to)
{
    const unsigned long ficlone = _IOW(0x94, 9, int); /* <linux/fs.h> clashes with <sys/mount.h> */
    return ioctl(to, ficlone, from) == 0;
}

static bool copy_range(int from, int to, off_t start, off_t end)
{
    char chunk[CHUNK];
    bool copied = lseek(to, start, SEEK_SET) == start;
    for (ssize_t got = 1; copied && got && start < end; start += got) {
        got = TEMP_FAILURE_RETRY(pread(from, chunk, end - start < CHUNK ? (size_t)(end - start) : CHUNK, start));
        copied = got >= 0 && write_all(to, chunk, (size_t)got);
    }
    return copied;
}

bool copy_sparsely(int from, int to)
{
    struct stat info;
    if (fstat(from, &info) < 0)
        return false;
    if (info.st_blocks * S_BLKSIZE >= info.st_size)
        return copy_bytes(from, to);
    for (off_t at = 0, data; at < info.st_size;) {
        if ((data = lseek(from, at, SEEK_DATA)) < 0 && errno == ENXIO)
            break;
        if (data < 0 && !at)
            return copy_bytes(from, to);
        if (data < 0 || (at = lseek(from, data, SEEK_HOLE)) < 0 || !copy_range(from, to, data, at))
            return false;
    }
    /* A last byte is written rather than the size set, because confined helpers cannot call ftruncate. */
    return copy_range(from, to, info.st_size - 1, info.st_size);
}

bool is_special(mode_t mode)
{
    return mode && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode);
}

int memory_file(const void *bytes, size_t size)
{
    const int fd = memfd_create("agent-sandbox", MFD_CLOEXEC);
    if (fd < 0 || !write_all(fd, bytes, size) || lseek(fd, 0, SEEK_SET) < 0)
        die_errno("cannot make a file in memory");
    return fd;
}

/* Linux 5.6's openat2, which older headers lack. */
static int open_in_one_call(int dir_fd, const char *path, int flags, mode_t mode)
{
    enum { OPENAT2 = 437, NO_SYMLINKS = 4 };
    const uint64_t how[] = {(unsigned)(flags | O_NOFOLLOW | O_CLOEXEC), flags & O_CREAT ? mode : 0, NO_SYMLINKS};
    return (int)syscall(OPENAT2, dir_fd, path, how, sizeof how);
}

static int open_name_by_name(int dir_fd, const char *path, int flags, mode_t mode)
{
    AUTO_STRINGS Strings parts = split(path, "/");
    if (strings_have(&parts, "..")) {
        errno = EXDEV;
        return -1;
    }
    const int step_flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int dir = openat(dir_fd, *path == '/' ? "/" : ".", step_flags);
    for (size_t i = 0; dir >= 0 && i + 1 < parts.count; i++) {
        AUTO_CLOSE const int parent = dir;
        dir = openat(parent, parts.items[i], step_flags);
    }
    if (dir < 0)
        return -1;
    return openat(dir, parts.count ? parts.items[parts.count - 1] : ".", flags | O_NOFOLLOW | O_CLOEXEC, mode);
}

int open_no_links(int dir_fd, const char *path, int flags, mode_t mode)
{
    if (*path && !strstr(path, "..")) {
        const int fd = open_in_one_call(dir_fd, path, flags, mode);
        if (fd >= 0 || errno == ENOENT)
            return fd;
    }
    return open_name_by_name(dir_fd, path, flags, mode);
}

bool make_dirs(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    AUTO_FREE char *parent = path_parent(path);
    if (errno != ENOENT || equal(parent, path) || !make_dirs(parent, mode))
        return false;
    return mkdir(path, mode) == 0 || errno == EEXIST;
}

int make_dirs_no_links(const char *path)
{
    const int found = open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
    if (found >= 0 || errno != ENOENT)
        return found;
    AUTO_FREE char *above = path_parent(path);
    AUTO_CLOSE const int parent = make_dirs_no_links(above);
    if (parent < 0 || (mkdirat(parent, path_name(path), S_IRWXU) < 0 && errno != EEXIST))
        return -1;
    return open_no_links(parent, path_name(path), O_PATH | O_DIRECTORY, 0);
}

DIR *open_dir_stream(int fd)
{
    AUTO_CLOSE int owned = fd;
    DIR *dir = owned < 0 ? NULL : fdopendir(owned);
    if (dir)
        take_fd(&owned);
    return dir;
}

const struct dirent *next_entry(DIR *dir)
{
    const struct dirent *entry = readdir(dir);
    while (entry && (equal(entry->d_name, ".") || equal(entry->d_name, "..")))
        entry = readdir(dir);
    return entry;
}

static DIR *open_to_empty(int dir_fd, const char *name)
{
    AUTO_CLOSE const int handle = openat(dir_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat info;
    if (handle < 0 || fstat(handle, &info) < 0)
        return NULL;
    if ((info.st_mode & S_IRWXU) != S_IRWXU) {
        AUTO_FREE char *by_descriptor = fd_link(handle);
        if (chmod(by_descriptor, S_IRWXU) < 0)
            return NULL;
    }
    return open_dir_stream(openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

/* To limit open descriptors, a directory at DEEPEST_OPEN levels is moved up to `top_fd` and removed in a later pass. */
static bool remove_below(int top_fd, int dir_fd, const char *name, int depth, bool *moved)
{
    if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT || unlinkat(dir_fd, name, AT_REMOVEDIR) == 0)
        return true;
    AUTO_CLOSEDIR DIR *dir = open_to_empty(dir_fd, name);
    if (!dir)
        return false;
    if (depth == DEEPEST_OPEN) {
        AUTO_FREE char *fresh = random_hex(8);
        const bool renamed = renameat(dir_fd, name, top_fd, fresh) == 0;
        *moved |= renamed;
        return renamed;
    }
    for (const struct dirent *entry; (entry = next_entry(dir));)
        remove_below(depth ? top_fd : dirfd(dir), dirfd(dir), entry->d_name, depth + 1, moved);
    return unlinkat(dir_fd, name, AT_REMOVEDIR) == 0;
}

bool remove_tree(int dir_fd, const char *name)
{
    for (bool moved = true; moved;) {
        moved = false;
        if (remove_below(-1, dir_fd, name, 0, &moved))
            return true;
    }
    return false;
}

bool list_dir(int dir_fd, const char *path, Strings *names)
{
    AUTO_CLOSEDIR DIR *dir = open_dir_stream(openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!dir)
        return false;
    for (const struct dirent *entry; (entry = next_entry(dir));)
        strings_add(names, entry->d_name);
    strings_sort(names);
    return true;
}

char *absolute_path(const char *path)
{
    AUTO_FREE char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    AUTO_FREE char *whole = path_from(here ? here : ".", path);
    return path_tidy(whole);
}

char *read_link(int dir_fd, const char *path)
{
    char target[PATH_MAX];
    const ssize_t length = readlinkat(dir_fd, path, target, sizeof target);
    return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

char *fd_link(int fd)
{
    return format("/proc/self/fd/%d", fd);
}

char *fd_path(int fd)
{
    AUTO_FREE char *link = fd_link(fd);
    return read_link(AT_FDCWD, link);
}

bool exists(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0;
}

bool is_dir(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
