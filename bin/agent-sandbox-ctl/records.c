#include "records.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "state/log.h"
#include "state/places.h"

enum { HEAD_MAX = 256 * 1024, TAIL_MAX = 4096, SKIM_MAX = 64 * 1024 };

int log_try(const char *id)
{
    AUTO_FREE char *path = run_log_path(id);
    return open(path, O_RDONLY | O_CLOEXEC);
}

int log_open(const char *id)
{
    const int log = log_try(id);
    if (log < 0)
        die_errno("the run %s has no log; AUDIT was off, or it has been pruned", id);
    return log;
}

/* Appends the complete lines, and returns the number of bytes after the last. */
static size_t parse_records(const char *text, size_t size, json_t *records)
{
    const char *next = text, *stop = text + size;
    for (const char *end; (end = memchr(next, '\n', (size_t)(stop - next))); next = end + 1) {
        json_t *record = json_loadb(next, (size_t)(end - next), 0, NULL);
        if (json_is_object(record))
            json_array_append(records, record);
        json_decref(record);
    }
    return (size_t)(stop - next);
}

json_t *records_read(int log)
{
    AUTO_BUF Buf text = {0};
    json_t *records = json_array();
    if (!records || !read_all(log, 2 * (size_t)LOG_SIZE_MAX, &text) ||
        lseek(log, -(off_t)parse_records(text.data, text.size, records), SEEK_CUR) < 0)
        die_errno("cannot read the log");
    return records;
}

json_t *records_skim(const char *id, bool *is_whole)
{
    AUTO_CLOSE const int log = log_try(id);
    AUTO_FREE char *text = xrealloc(NULL, SKIM_MAX);
    const ssize_t size = log < 0 ? -1 : read(log, text, SKIM_MAX);
    json_t *records = json_array();
    *is_whole = size >= 0 && size < SKIM_MAX;
    if (size > 0)
        parse_records(text, (size_t)size, records);
    return records;
}

void records_ends(const char *id, json_t **first, json_t **last)
{
    AUTO_CLOSE const int log = log_try(id);
    AUTO_FREE char *text = xrealloc(NULL, HEAD_MAX);
    ssize_t size = pread(log, text, HEAD_MAX, 0);
    *first = size > 0 ? json_loadb(text, (size_t)size, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    size = pread(log, text, TAIL_MAX, MAX(lseek(log, 0, SEEK_END) - TAIL_MAX, 0));
    const char *exit = size > 0 ? memmem(text, (size_t)size, "\"event\":\"exit\"", strlen("\"event\":\"exit\"")) : NULL;
    const char *line = exit ? memrchr(text, '\n', (size_t)(exit - text)) : NULL;
    *last = line ? json_loadb(line, (size_t)(text + size - line), JSON_DISABLE_EOF_CHECK, NULL) : NULL;
}

const char *field(const json_t *record, const char *name)
{
    const char *text = json_string_value(json_object_get(record, name));
    return text ? text : "";
}

int64_t number_field(const json_t *record, const char *name)
{
    return json_integer_value(json_object_get(record, name));
}

bool is_event(const json_t *record, const char *event)
{
    return equal(field(record, "event"), event);
}

int64_t record_time(const json_t *record)
{
    struct tm parts = {0};
    const char *rest = strptime(field(record, "time"), "%Y-%m-%dT%H:%M:%S.", &parts);
    return rest ? timegm(&parts) * 1000 + strtol(rest, NULL, 10) : 0;
}

char *list_field(const json_t *record, const char *name, const char *separator)
{
    AUTO_STRINGS Strings texts = {0};
    const json_t *list = json_object_get(record, name);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            strings_add(&texts, json_string_value(json_array_get(list, i)));
    return strings_join(&texts, separator);
}

char *size_text(int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB"};
    size_t unit = 0;
    while (unit + 1 < COUNT(units) && bytes >> (10 * (unit + 2)))
        unit++;
    return bytes < 1024 ? format("%" PRId64 " B", bytes)
                        : format("%.1f %s", (double)bytes / (double)(INT64_C(1024) << (10 * unit)), units[unit]);
}

char *record_subject(const json_t *record)
{
    static const char *const naming[] = {"path", "program", "command", "rule", "limit", "of"};
    const char *host = *field(record, "host") ? field(record, "host") : field(record, "address");
    if (is_event(record, "start"))
        return list_field(record, "command", " ");
    if (is_event(record, "network"))
        return number_field(record, "port")
                   ? format(strchr(host, ':') ? "[%s]:%" PRId64 : "%s:%" PRId64, host, number_field(record, "port"))
                   : xstrdup(host);
    if (is_event(record, "credential"))
        return format("%s %s%s", field(record, "method"), field(record, "upstream"), field(record, "path"));
    if (is_event(record, "refused"))
        return xstrdup("the launch");
    if (is_event(record, "overruled"))
        return format("%s%s%s", field(record, "key"), *field(record, "asked") ? " = " : "", field(record, "asked"));
    if (is_event(record, "sign"))
        return format("signing %s", field(record, "object"));
    if (is_event(record, "git"))
        return format("git %s %s%s%s", field(record, "operation"), field(record, "remote"),
                      *field(record, "refs") ? " " : "", field(record, "refs"));
    for (size_t i = 0; i < COUNT(naming); i++)
        if (*field(record, naming[i]))
            return xstrdup(field(record, naming[i]));
    return xstrdup("");
}

char *record_text(const json_t *record)
{
    static const char *const told[] = {
        "backend", "credential", "job", "status", "signal",      "rule",           "origin",   "reason",  "detail",
        "sent",    "received",   "ms",  "cpu_ms", "peak_memory", "peak_processes", "left_out", "dropped", "session"};
    AUTO_FREE char *subject = record_subject(record);
    const char *verdict = *field(record, "decision") ? field(record, "decision") : field(record, "action");
    Buf text = {0};
    buf_format(&text, "%s%s%s", verdict, *verdict ? " " : "", subject);
    for (size_t i = 0, count = 0; i < COUNT(told); i++) {
        const json_t *value = json_object_get(record, told[i]);
        const char *before = count ? ", " : text.size ? "; " : "";
        if (json_is_integer(value))
            buf_format(&text, "%s%s %" PRId64, before, told[i], number_field(record, told[i]));
        else if (json_is_string(value) && !equal(json_string_value(value), subject))
            buf_format(&text, "%s%s %s", before, told[i], json_string_value(value));
        else
            continue;
        count++;
    }
    return buf_take(&text);
}
