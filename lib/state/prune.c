#include "state/prune.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/policy.h"
#include "state/find.h"
#include "state/heartbeat.h"
#include "state/job_index.h"
#include "state/live.h"
#include "state/looked.h"
#include "state/places.h"
#include "state/run_changes.h"

enum { DAY = 24 * 60 * 60, TOTAL_MAX = 1024 * 1024 * 1024 };

typedef struct {
    const char *id, *session; /* the two are the same, except in a job */
    off_t size;
    time_t written, session_written; /* the second is 0 until the sessions are known */
    bool is_kept;
} Log;
typedef LIST(Log) Logs;

static int by_id(const void *a, const void *b)
{
    return strcmp(((const Log *)a)->id, ((const Log *)b)->id);
}

/* The newest session first, and its own log before its jobs', so that a job cannot push that out by filling its own. */
static int by_worth(const void *a, const void *b)
{
    const Log *first = a, *second = b;
    if (first->session_written != second->session_written)
        return first->session_written < second->session_written ? 1 : -1;
    const int sessions = strcmp(second->session, first->session);
    const int kinds = is_job_run(first->id) - is_job_run(second->id);
    return sessions ? sessions : kinds ? kinds : by_id(second, first);
}

static Log *log_of(const Logs *logs, const char *id)
{
    return logs->count ? bsearch(&(Log){.id = id}, logs->items, logs->count, sizeof(Log), by_id) : NULL;
}

static Logs existing_logs(const Strings *ids)
{
    Logs logs = {0};
    FOR_EACH (id, ids) {
        AUTO_FREE char *path = run_log_path(*id);
        struct stat info;
        if (lstat(path, &info) == 0)
            PUSH(&logs, (Log){*id, *id, info.st_size, info.st_mtime, 0, true});
    }
    return logs;
}

static bool remove_log(const char *id)
{
    AUTO_FREE char *dir = run_state_dir(id);
    AUTO_FREE char *log = run_log_path(id);
    AUTO_FREE char *changes = path_join(dir, RUN_CHANGES_NAME);
    AUTO_FREE char *looked = path_join(dir, LOOKED_NAME);
    (void)unlink(changes);
    (void)unlink(looked);
    const bool is_removed = unlink(log) == 0;
    (void)rmdir(dir);
    return is_removed;
}

/* A session and its jobs are as old as the newest of their logs, which must be together. */
static void date_sessions(const Logs *logs)
{
    for (size_t first = 0, end = 0; first < logs->count; first = end) {
        time_t written = 0;
        for (; end < logs->count && equal(logs->items[end].session, logs->items[first].session); end++)
            written = MAX(written, logs->items[end].written);
        for (size_t i = first; i < end; i++)
            logs->items[i].session_written = written;
    }
}

static size_t remove_unwanted(Logs *logs, uint64_t days)
{
    size_t removed = 0;
    off_t total = 0;
    FOR_EACH (log, logs) {
        total += log->size;
        log->is_kept = (total <= TOTAL_MAX && (time(NULL) - log->session_written) / DAY < (time_t)days) ||
                       run_is_live(log->id) || has_heartbeat(log->id) || !remove_log(log->id);
        removed += !log->is_kept;
    }
    return removed;
}

static void sort_logs(Logs *logs, int (*order)(const void *, const void *))
{
    if (logs->count)
        qsort(logs->items, logs->count, sizeof(Log), order);
}

static void note_sessions(const JobRuns *runs, const Logs *logs)
{
    FOR_EACH (run, runs) {
        Log *log = log_of(logs, run->run);
        if (log)
            log->session = run->session;
    }
}

/* The file is read again, because a job may have added a run since the logs were listed. */
static void remove_index_if_unused(const char *path, const Logs *logs)
{
    JobRuns runs = {0};
    job_index_read(path, &runs);
    AUTO_FREE const JobRun *items = runs.items;
    FOR_EACH (run, &runs) {
        const Log *log = log_of(logs, run->run);
        AUTO_FREE char *log_path = run_log_path(run->run);
        if (log ? log->is_kept : exists(log_path))
            return;
    }
    if (runs.count)
        (void)unlink(path);
}

size_t logs_prune(uint64_t days)
{
    AUTO_STRINGS Strings ids = run_ids();
    AUTO_STRINGS Strings index = job_index_files(NULL, NULL);
    Logs logs = existing_logs(&ids);
    JobRuns runs = {0};
    FOR_EACH (path, &index)
        job_index_read(*path, &runs);
    note_sessions(&runs, &logs);
    sort_logs(&logs, by_worth);
    date_sessions(&logs);
    sort_logs(&logs, by_worth);
    const size_t removed = remove_unwanted(&logs, days);
    sort_logs(&logs, by_id);
    FOR_EACH (path, &index)
        remove_index_if_unused(*path, &logs);
    free(runs.items);
    free(logs.items);
    return removed;
}

void logs_prune_if_due(uint64_t days)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *stamp = path_join(state, "pruned");
    struct stat info;
    if ((lstat(stamp, &info) < 0 || time(NULL) - info.st_mtime > DAY) &&
        replace_file(AT_FDCWD, stamp, "", 0, S_IRUSR | S_IWUSR))
        logs_prune(days);
}
