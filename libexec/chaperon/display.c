/*
 * Slurm knows only the names of our own script and log files for a batch job. Listings show the user's names instead.
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/json.h"
#include "call.h"
#include "slurm/old_labels.h"
#include "slurm/pattern.h"
#include "slurm/records.h"
#include "slurm/ticket.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzA0123456789.%-"
#define PLAIN_YAML "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.%-_/() "

enum { IDS_MAX = 128 };

static const Chaperon *ours;

void display_start(const Chaperon *chaperon)
{
    ours = chaperon;
}

/* `parts` is TOKEN, %j, %A, %a and a suffix. Slurm has filled in the patterns, or none of them. */
static char *log_name(const Label *label, const Strings *parts, const char *pattern)
{
    if (parts->items[2][0] == '%')
        return xstrdup(pattern);
    AUTO_STRINGS Strings env = {0};
    env_set(&env, "SLURM_JOB_ID", parts->items[1]);
    env_set(&env, "SLURM_ARRAY_JOB_ID", parts->items[2]);
    env_set(&env, "SLURM_ARRAY_TASK_ID", parts->items[3]);
    env_set(&env, "SLURM_JOB_NAME", label->job_name);
    env_set(&env, "SLURM_JOB_USER", ours->policy->user.name);
    env_set(&env, "SLURMD_NODENAME", "%N");
    return pattern_expand(pattern, &env);
}

static const Label *old_label(const char *token)
{
    static OldLabels labels;
    static bool is_read;
    if (!is_read)
        labels = old_labels_read(ours->ticket_dir);
    is_read = true;
    return old_labels_find(&labels, token);
}

/* Returns the user's name for one of a ticket's files, or NULL if `name` belongs to no ticket. */
static char *users_name(const char *name)
{
    AUTO_STRINGS Strings parts = split(name, ".");
    if (parts.count < 2)
        return NULL;
    AUTO_FREE char *path = format("%s/%s", ours->ticket_dir, parts.items[0]);
    Label read = {0};
    const Label *label = ticket_read_label(path, &read) ? &read : old_label(parts.items[0]);
    const int stream = ends_with(name, TICKET_ERROR) ? STDERR_FILENO : STDOUT_FILENO;
    char *found = !label             ? NULL
                  : parts.count == 5 ? log_name(label, &parts, label->streams[stream])
                                     : xstrdup(label->command);
    label_free(&read);
    return found;
}

/* In scontrol's records an array task's ids come before its files. Returns them as "%j.%A.%a" gives, or NULL. */
static char *ids_before(const char *text, const char *at)
{
    while (at > text && !starts_with(at, " ArrayJobId="))
        at--;
    while (at > text && at[-1] >= '0' && at[-1] <= '9')
        at--;
    AUTO_FREE char *head = xstrndup(at, strnlen(at, IDS_MAX));
    AUTO_STRINGS Strings words = split(head, " =\n");
    uint64_t task;
    if (words.count < 5 || !equal(words.items[3], "ArrayTaskId"))
        return NULL;
    return format("%s.%s.%s", words.items[0], words.items[2],
                  parse_unsigned(words.items[4], UINT32_MAX, &task) ? words.items[4] : NO_ARRAY_TASK);
}

/* A first job's file has no ids in its name. Returns the name that any other job's would have, or NULL. */
static char *as_usual_name(const char *text, const char *start, size_t *length)
{
    AUTO_FREE char *token = xstrndup(start, strspn(start, NAME_CHARACTERS));
    token[strcspn(token, ".")] = '\0';
    const char *suffix = start + strlen(token), *name = ours->policy->user.name;
    const bool is_error = starts_with(suffix, TICKET_FIRST_ERROR);
    if (!is_error && !starts_with(suffix, TICKET_FIRST_OUTPUT))
        return NULL;
    const char *user = suffix + strlen(TICKET_FIRST_OUTPUT);
    const bool is_filled_in = starts_with(user, name);
    if (!is_filled_in && !starts_with(user, "%u"))
        return NULL;
    AUTO_FREE char *link = format("%s/%s" TICKET_ID, ours->ticket_dir, token);
    AUTO_FREE char *ids = is_filled_in ? read_link(AT_FDCWD, link) : NULL;
    AUTO_FREE char *of_task = ids && *ids == '%' ? ids_before(text, start) : NULL;
    *length = (size_t)(user - start) + strlen(is_filled_in ? name : "%u");
    return format("%s.%s%s", token,
                  of_task ? of_task
                  : ids   ? ids
                          : "%j.%A.%a",
                  is_error ? TICKET_ERROR : TICKET_OUTPUT);
}

static void add_in_notation(Buf *out, const char *text, Notation notation)
{
    if (notation == AS_TEXT || (notation == AS_YAML && !text[strspn(text, PLAIN_YAML)])) {
        buf_text(out, text);
        return;
    }
    AUTO_BUF Buf quoted = {0};
    json_text(&quoted, NULL, text);
    AUTO_FREE char *inner = xstrndup(quoted.data + 1, quoted.size - 2);
    AUTO_FREE char *as_slurm = replaced(inner, "/", "\\/");
    buf_text(out, notation == AS_JSON ? as_slurm : quoted.data);
}

char *displayed(const char *text, Notation notation)
{
    AUTO_FREE char *dir = format("%s/", ours->ticket_dir);
    AUTO_FREE char *needle = replaced(dir, "/", notation == AS_JSON ? "\\/" : "/");
    Buf out = {0};
    for (const char *whole = text, *found; (found = strstr(text, needle));) {
        const char *start = found + strlen(needle);
        size_t length = strspn(start, NAME_CHARACTERS);
        AUTO_FREE char *usual = as_usual_name(whole, start, &length);
        AUTO_FREE char *name = usual ? take_pointer(&usual) : xstrndup(start, length);
        AUTO_FREE char *own = users_name(name);
        buf_add(&out, text, (size_t)((own ? found : start) - text));
        if (own)
            add_in_notation(&out, own, notation);
        text = start + (own ? length : 0);
    }
    buf_text(&out, text);
    return buf_take(&out);
}

Notation notation_of(const Options *options)
{
    Notation notation = AS_TEXT;
    FOR_EACH (option, options)
        if (equal(option->rule->name, "json") || equal(option->rule->name, "yaml"))
            notation = option->rule->name[0] == 'j' ? AS_JSON : AS_YAML;
    return notation;
}

void show_document(Call *call, Command *command, Notation notation, const Ids *ids)
{
    AUTO_BUF Buf document = {0};
    AUTO_BUF Buf kept = {0};
    const int status = run_into(call, command, &document);
    if (!document.size)
        finish(call, status);
    if (!(notation == AS_JSON ? records_filter_json : records_filter_yaml)(document.data, ids, &kept))
        refuse(call, "Slurm's answer has no list of jobs that can be limited to this jail's; ask for text instead");
    AUTO_FREE char *shown = displayed(kept.data, notation);
    emit(call, shown, strlen(shown));
    finish(call, status);
}
