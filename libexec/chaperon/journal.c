#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "call.h"
#include "launch/service.h"
#include "state/log.h"

/* Pruning leaves room for the file in use, so that the total stays under 50 MiB. */
enum { FILE_MAX = 5 * 1024 * 1024, PRUNED_MAX = 45 * 1024 * 1024, DAY = 24 * 60 * 60 };

typedef struct {
    char *path;
    struct stat status;
} LogFile;

static char *log_dir(const Chaperon *chaperon)
{
    return path_join(chaperon->site.state_dir, "logs");
}

static int newest_first(const void *a, const void *b)
{
    const time_t first = ((const LogFile *)a)->status.st_mtime, second = ((const LogFile *)b)->status.st_mtime;
    return (first < second) - (first > second);
}

void journal_prune(const Chaperon *chaperon)
{
    AUTO_FREE char *dir = log_dir(chaperon);
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names) || !names.count)
        return;
    AUTO_FREE LogFile *files = xmalloc(names.count * sizeof *files);
    for (size_t i = 0; i < names.count; i++) {
        files[i].path = path_join(dir, names.items[i]);
        if (lstat(files[i].path, &files[i].status) < 0)
            files[i].status = (struct stat){0};
    }
    qsort(files, names.count, sizeof *files, newest_first);
    const time_t oldest = time(NULL) - (time_t)policy_number(chaperon->policy, KEY_CHAPERON_LOG_RETAIN_DAYS) * DAY;
    off_t total = 0;
    for (size_t i = 0; i < names.count; i++) {
        total += files[i].status.st_size;
        if (total > PRUNED_MAX || files[i].status.st_mtime < oldest)
            unlink(files[i].path);
        free(files[i].path);
    }
}

static int open_log(const Chaperon *chaperon)
{
    AUTO_FREE char *dir = log_dir(chaperon);
    AUTO_FREE char *path = format("%s/%s.%s.jsonl", dir, chaperon->site.session, host_name());
    struct stat status;
    if (lstat(path, &status) < 0) {
        make_dirs(dir, 0700);
    } else if (status.st_size >= FILE_MAX) {
        AUTO_FREE char *full = format("%s.%lld-%d", path, (long long)time(NULL), getpid());
        if (rename(path, full) == 0)
            journal_prune(chaperon);
    }
    return open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void write_record(int fd, const Call *call, int status, const char *refusal)
{
    Buf record = log_begin("slurm");
    AUTO_FREE char *command = format("%.40s", call->asked.command);
    json_text(&record, "command", command);
    json_strings(&record, "options", &call->option_names);
    json_text(&record, "decision", refusal ? "denied" : "allowed");
    if (refusal)
        json_text(&record, "reason", refusal);
    if (call->job)
        json_number(&record, "job", call->job);
    json_number(&record, "status", status);
    log_end(fd, &record);
}

void journal(const Call *call, int status, const char *refusal)
{
    write_record(SERVICE_LOG_FD, call, status, refusal);
    const int level = status == EXIT_OUR_FAILURE ? LEVEL_ERROR : refusal ? LEVEL_WARN : LEVEL_INFO;
    if (level < policy_choice(call->chaperon->policy, KEY_CHAPERON_LOG_LEVEL))
        return;
    AUTO_CLOSE const int fd = open_log(call->chaperon);
    write_record(fd, call, status, refusal);
}
