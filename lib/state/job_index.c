#include "state/job_index.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "state/places.h"

enum { FILE_MAX = 256 * 1024 * 1024, STATUS_MAX = 255 };
enum { KIND, RUN, JOB, RAW, TASK, RESTARTS, ROLE, CLUSTER, NODE, NAME, START_FIELDS };
enum { STATUS = RUN + 1, CONTENT, END_FIELDS };

static const char *const contents[] = {[LOG_QUIET] = "quiet", [LOG_BUSY] = "busy", [LOG_REFUSED] = "refused"};

char *job_run_label(const JobRun *run)
{
    return run->task == NO_TASK ? format("%u", run->job) : format("%u_%" PRId64, run->job, run->task);
}

static bool append(const char *project, const char *session, const char *line)
{
    AUTO_FREE char *top = job_index_dir();
    AUTO_FREE char *key = project_key(project);
    AUTO_FREE char *dir = path_join(top, key);
    AUTO_FREE char *path = format("%s/%s.%s", dir, session, host_name());
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC;
    AUTO_CLOSE int fd = open(path, flags, S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == ENOENT && make_dirs(dir, S_IRWXU))
        fd = open(path, flags, S_IRUSR | S_IWUSR);
    return fd >= 0 && write_all(fd, line, strlen(line));
}

bool job_index_start(const char *project, const JobRun *run)
{
    AUTO_FREE char *task = run->task == NO_TASK ? xstrdup("") : format("%" PRId64, run->task);
    AUTO_FREE char *cluster = escaped(run->cluster), *node = escaped(run->node), *name = escaped(run->name);
    const char *role = run->is_batch ? "batch" : run->is_holder ? "holder" : "step";
    AUTO_FREE char *line = format("start\t%s\t%u\t%u\t%s\t%u\t%s\t%s\t%s\t%s\n", run->run, run->job, run->raw, task,
                                  run->restarts, role, cluster, node, name);
    return append(project, run->session, line);
}

/* Quotes inside a JSON string are escaped, so these can match only real fields. An unreadable log may hold anything. */
static LogContent content_of(const char *log_path)
{
    FILE *log = fopen(log_path, "re");
    AUTO_FREE char *line = NULL;
    size_t capacity = 0, lines = 0;
    bool is_refused = false;
    if (!log)
        return LOG_BUSY;
    for (; !is_refused && getline(&line, &capacity, log) > 0; lines++)
        is_refused = strstr(line, "\"decision\":\"denied\"") || strstr(line, "\"event\":\"mail\"");
    (void)fclose(log);
    return is_refused ? LOG_REFUSED : lines == 2 ? LOG_QUIET : LOG_BUSY;
}

bool job_index_end(const char *project, const JobRun *run, int status, const char *log_path)
{
    AUTO_FREE char *line = format("end\t%s\t%d\t%s\n", run->run, status, contents[content_of(log_path)]);
    return append(project, run->session, line);
}

static void add_files(const char *top, const char *key, const char *session, Strings *paths)
{
    AUTO_FREE char *dir = path_join(top, key);
    AUTO_FREE char *prefix = session ? format("%s.", session) : xstrdup("");
    AUTO_STRINGS Strings names = {0};
    if (list_dir(AT_FDCWD, dir, &names))
        FOR_EACH (name, &names)
            if (starts_with(*name, prefix))
                strings_take(paths, path_join(dir, *name));
}

Strings job_index_files(const char *project, const char *session)
{
    AUTO_FREE char *top = job_index_dir();
    AUTO_STRINGS Strings projects = project_keys_in(top, project);
    Strings paths = {0};
    FOR_EACH (key, &projects)
        add_files(top, *key, session, &paths);
    return paths;
}

void job_index_read(const char *path, JobRuns *runs)
{
    const char *name = path_name(path);
    Buf text = {0};
    if (read_file(AT_FDCWD, path, FILE_MAX, &text) && text.size)
        job_index_parse(text.data, xstrndup(name, strcspn(name, ".")), runs);
}

static bool read_number(const char *text, uint32_t *number)
{
    uint64_t value = 0;
    const bool is_number = parse_unsigned(text, UINT32_MAX, &value);
    *number = (uint32_t)value;
    return is_number;
}

/* A run's id becomes part of a path. */
static bool is_run_id(const char *text)
{
    return *text && !strpbrk(text, "/.");
}

static void read_start(char *const *fields, const char *session, JobRuns *runs)
{
    JobRun run = {.run = fields[RUN],
                  .session = session,
                  .is_batch = equal(fields[ROLE], "batch"),
                  .is_holder = equal(fields[ROLE], "holder"),
                  .cluster = fields[CLUSTER],
                  .node = fields[NODE],
                  .name = fields[NAME],
                  .content = LOG_BUSY};
    uint32_t task;
    run.task = read_number(fields[TASK], &task) ? (int64_t)task : NO_TASK;
    if (is_run_id(run.run) && read_number(fields[JOB], &run.job) && read_number(fields[RAW], &run.raw) &&
        read_number(fields[RESTARTS], &run.restarts))
        PUSH(runs, run);
}

/* The run's start is in the same file, and seldom far back. */
static void read_end(char *const *fields, size_t first, JobRuns *runs)
{
    uint64_t status;
    size_t at = runs->count;
    while (at > first && !equal(runs->items[at - 1].run, fields[RUN]))
        at--;
    if (at == first || !parse_unsigned(fields[STATUS], STATUS_MAX, &status))
        return;
    JobRun *run = &runs->items[at - 1];
    run->has_ended = true;
    run->status = (int)status;
    for (LogContent content = LOG_QUIET; content < COUNT(contents); content++)
        if (equal(fields[CONTENT], contents[content]))
            run->content = content;
}

void job_index_parse(char *text, const char *session, JobRuns *runs)
{
    const size_t first = runs->count;
    for (char *end; (end = strchr(text, '\n')); text = end + 1) {
        char *fields[START_FIELDS];
        size_t count = 0;
        *end = '\0';
        for (char *rest = text; rest && count < COUNT(fields);)
            fields[count++] = strsep(&rest, "\t");
        if (count >= START_FIELDS && equal(fields[KIND], "start"))
            read_start(fields, session, runs);
        else if (count >= END_FIELDS && equal(fields[KIND], "end"))
            read_end(fields, first, runs);
    }
}
