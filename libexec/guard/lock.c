/*
 * Agents lock FILE by making the directory FILE.lock. They renew its time while they hold it, and take over one that is
 * more than ten seconds old.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"
#include "guard.h"

enum { STALE_S = 10, PATIENCE_MS = 15000, RETRY_MS = 20 };

static bool is_stale(const char *lock)
{
    struct stat info;
    return lstat(lock, &info) == 0 && labs(time(NULL) - info.st_mtime) > STALE_S;
}

char *lock_settings(const char *path)
{
    AUTO_FREE char *lock = format("%s.lock", path);
    for (const int64_t deadline = now_ms() + PATIENCE_MS; mkdir(lock, S_IRWXU) < 0;) {
        if (errno != EEXIST)
            return NULL;
        if (now_ms() > deadline) {
            errno = EBUSY;
            return NULL;
        }
        if (!is_stale(lock) || rmdir(lock) < 0)
            (void)poll(NULL, 0, RETRY_MS);
    }
    return take_pointer(&lock);
}

/* If this fails, the lock goes stale. */
void unlock_settings(char *const *lock)
{
    if (*lock)
        (void)rmdir(*lock);
    free(*lock);
}
