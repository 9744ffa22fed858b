#include "slurm/ledger.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"

enum { LEDGER_FILE_MAX = 256 * 1024 * 1024 };

static int compare_ids(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

void ids_sort(Ids *ids)
{
    if (ids->count)
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
}

bool ids_have(const Ids *ids, uint32_t id)
{
    return ids->count && bsearch(&id, ids->items, ids->count, sizeof id, compare_ids);
}

uint32_t leading_id(const char *text)
{
    const unsigned long long id = isdigit((unsigned char)*text) ? strtoull(text, NULL, 10) : 0;
    return id > INT32_MAX ? 0 : (uint32_t)id;
}

bool job_ledger_add(const char *dir, const char *session, uint32_t id, const char *cluster)
{
    AUTO_FREE char *path = format("%s/%s.%s", dir, session, host_name());
    AUTO_FREE char *line = format("%u %s\n", id, cluster);
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = open(path, flags, 0600);
    if (fd < 0 && errno == ENOENT && make_dirs(dir, 0700))
        fd = open(path, flags, 0600);
    return fd >= 0 && write_all(fd, line, strlen(line));
}

/* A line that is still being written has no newline yet. */
static void read_lines(char *text, const char *session, LedgerEntries *entries)
{
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        *end = '\0';
        const char *space = strchr(text, ' ');
        if (space)
            PUSH(entries, (LedgerEntry){session, space + 1, leading_id(text)});
    }
}

static void add_ids(char *text, const char *cluster, Ids *ids)
{
    LedgerEntries entries = {0};
    read_lines(text, NULL, &entries);
    FOR_EACH (entry, &entries)
        if (!cluster || equal(entry->cluster, cluster))
            PUSH(ids, entry->id);
    free(entries.items);
}

Ids job_ledger_read(const char *dir, const char *session, const char *cluster)
{
    Ids ids = {0};
    AUTO_STRINGS Strings names = {0};
    AUTO_FREE char *prefix = session ? format("%s.", session) : xstrdup("");
    if (!list_dir(AT_FDCWD, dir, &names))
        return ids;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        AUTO_BUF Buf text = {0};
        if (starts_with(*name, prefix) && read_file(AT_FDCWD, path, LEDGER_FILE_MAX, &text) && text.size)
            add_ids(text.data, cluster, &ids);
    }
    ids_sort(&ids);
    return ids;
}

void job_ledger_list(const char *dir, const Strings *sessions, LedgerEntries *entries)
{
    AUTO_STRINGS Strings names = {0};
    if (!list_dir(AT_FDCWD, dir, &names))
        return;
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name), *session = xstrndup(*name, strcspn(*name, "."));
        AUTO_BUF Buf text = {0};
        if (sorted_have(sessions, session) && read_file(AT_FDCWD, path, LEDGER_FILE_MAX, &text) && text.size)
            read_lines(buf_take(&text), take_pointer(&session), entries);
    }
}

bool is_numbered_step(const char *text)
{
    const char *dot = strchr(text, '.');
    return dot && dot[1] >= '0' && dot[1] <= '9';
}

char *exact_job_id(const Strings *env)
{
    const char *array = env_get(env, "SLURM_ARRAY_JOB_ID"), *task = env_get(env, "SLURM_ARRAY_TASK_ID");
    const char *id = env_get(env, "SLURM_JOB_ID");
    return array && task ? format("%u_%u", leading_id(array), leading_id(task))
           : id          ? format("%u", leading_id(id))
                         : NULL;
}
