/* A cache file is its content and then a checksum. It needs no version, as only the program that wrote it reads it. */
#include "base/cache.h"

#include <inttypes.h>
#include <string.h>

#include "base/files.h"
#include "base/system.h"

enum { CACHE_MAX = 1024 * 1024 };

uint64_t hash_file_identity(uint64_t hash, const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return hash_text(hash, "");
    const uint64_t identity[] = {info.st_dev, info.st_ino, (uint64_t)info.st_size, nanoseconds(info.st_mtim),
                                 nanoseconds(info.st_ctim)};
    return hash_bytes(hash, identity, sizeof identity);
}

char *cache_path(const char *dir, const char *name, uint64_t key)
{
    return format("%s/%s-%016" PRIx64, dir, name, hash_file_identity(key, "/proc/self/exe"));
}

/* The checksum covers the path, so that a cache file is not valid under another name. */
static uint64_t checksum(const char *path, uint64_t context, const char *bytes, size_t size)
{
    return hash_bytes(hash_bytes(hash_text(HASH_START, path), &context, sizeof context), bytes, size);
}

bool cache_read(const char *path, uint64_t context, Buf *out)
{
    AUTO_BUF Buf stored = {0};
    if (!read_file(AT_FDCWD, path, CACHE_MAX, &stored) || stored.size < sizeof(uint64_t))
        return false;
    const size_t size = stored.size - sizeof(uint64_t);
    const uint64_t sum = checksum(path, context, stored.data, size);
    if (memcmp(stored.data + size, &sum, sizeof sum) != 0)
        return false;
    buf_add(out, stored.data, size);
    return true;
}

/*
 * Writes in place, so that a killed writer leaves no temporary file. A reader detects a partial file by its checksum.
 */
void cache_write(const char *path, uint64_t context, const Buf *bytes)
{
    const uint64_t sum = checksum(path, context, bytes->data, bytes->size);
    AUTO_CLOSE const int fd =
        remove_tree(AT_FDCWD, path) ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    (void)(fd >= 0 && write_all(fd, bytes->data, bytes->size) && write_all(fd, &sum, sizeof sum));
}
