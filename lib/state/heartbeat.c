#include "state/heartbeat.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "base/thread.h"
#include "state/places.h"

/* The silence allows for a late beat, NFS's cache of attributes, and clocks that differ a little. */
enum { BEAT_MS = 50000, SILENCE_S = 300, TAIL_MAX = 4096 };

static void *renew(void *argument)
{
    AUTO_FREE char *id = argument;
    AUTO_FREE char *dir = run_state_dir(id);
    (void)utimensat(AT_FDCWD, dir, NULL, 0); /* the run then shows as unfinished on other nodes */
    return NULL;
}

/* Making the directory was the first beat. A stalled file server must not hold up the launcher's loop. */
void heartbeat_send(const char *run_id)
{
    static int64_t last;
    last = last ? last : now_ms();
    if (now_ms() - last < BEAT_MS)
        return;
    last = now_ms();
    char *id = xstrdup(run_id);
    if (!thread_start(NULL, renew, id))
        renew(id);
}

static bool log_is_open(const char *run_id)
{
    static const char end[] = "\"event\":\"exit\"";
    AUTO_FREE char *path = run_log_path(run_id);
    AUTO_CLOSE const int log = open(path, O_RDONLY | O_CLOEXEC);
    char tail[TAIL_MAX];
    const ssize_t size = log < 0 ? -1 : pread(log, tail, sizeof tail, MAX(lseek(log, 0, SEEK_END) - TAIL_MAX, 0));
    return size >= 0 && !memmem(tail, (size_t)size, end, strlen(end));
}

bool has_heartbeat(const char *run_id)
{
    AUTO_FREE char *dir = run_state_dir(run_id);
    struct stat info;
    return stat(dir, &info) == 0 && time(NULL) - info.st_mtime < SILENCE_S && log_is_open(run_id);
}
