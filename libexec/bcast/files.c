#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "bcast.h"

bool source_from(int fd, Source *source)
{
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return false;
    *source = (Source){fd, (uint64_t)info.st_size, info.st_mode & ACCESSPERMS, {info.st_atim, info.st_mtim}};
    return true;
}

bool source_open(const char *path, Source *source)
{
    return source_from(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), source);
}

bool source_copy(Source *source, int to)
{
    static char chunk[128 * 1024];
    while (source->size) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(source->fd, chunk, MIN(source->size, sizeof chunk)));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 || !write_all(to, chunk, (size_t)got))
            return false;
        source->size -= (uint64_t)got;
    }
    return true;
}

/* Takes over `fd`. The mode is set last, so that no part of a file can be run. NFS reports a full quota at the close.
 */
static bool fill(Source *source, int fd)
{
    AUTO_CLOSE int file = fd;
    struct stat info;
    return file >= 0 && source_copy(source, file) && fstat(file, &info) == 0 &&
           (!S_ISREG(info.st_mode) || (fchmod(file, source->mode) == 0 && futimens(file, source->times) == 0)) &&
           close(take_fd(&file)) == 0;
}

static bool undo(const char *path)
{
    const int cause = errno;
    (void)unlink(path);
    errno = cause;
    return false;
}

/* A file is replaced by a rename where that can be done, as it may be the very file that is being sent. */
static bool replace(Source *source, const char *path)
{
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *dir = path_parent(real ? real : path), *unfinished = path_join(dir, ".sbcast-XXXXXX");
    struct stat info;
    const bool is_plain = lstat(real ? real : path, &info) < 0 || (S_ISREG(info.st_mode) && access(path, W_OK) == 0);
    const int fd = is_plain ? mkostemp(unfinished, O_CLOEXEC) : -1;
    if (fd < 0)
        return fill(source, open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
    return (fill(source, fd) && rename(unfinished, real ? real : path) == 0) || undo(unfinished);
}

bool source_place(Source *source, const char *path, bool replaces)
{
    if (replaces)
        return replace(source, path);
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd >= 0 && (fill(source, fd) || undo(path));
}
