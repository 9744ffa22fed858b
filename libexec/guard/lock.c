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

char *lock_settings(const char *path)
{
    AUTO_FREE char *lock = format("%s.lock", path);
    for (const int64_t deadline = now_ms() + PATIENCE_MS; mkdir(lock, S_IRWXU) < 0;) {
        struct stat info;
        if (errno != EEXIST)
            return NULL;
        const bool is_there = lstat(lock, &info) == 0;
        /* With a file of that name in the way, no agent can hold the lock either. */
        if (is_there && !S_ISDIR(info.st_mode))
            break;
        if (now_ms() > deadline) {
            errno = EBUSY;
            return NULL;
        }
        if (!is_there || labs(time(NULL) - info.st_mtime) <= STALE_S || rmdir(lock) < 0)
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
