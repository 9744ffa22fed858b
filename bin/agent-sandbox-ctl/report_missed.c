/*
 * Turns what a run with LEARN looked for into configuration lines. The jail chose these names, and may have chosen them
 * to get the user to grant something.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "report.h"
#include "sensitive.h"
#include "state/looked.h"
#include "state/places.h"

/* So many paths beneath one directory share a line. */
enum { ALL_LOOKED_MAX = 8 * LOOKED_SIZE_MAX, GROUP_MIN = 3, EXAMPLES_MAX = 3 };

#define CREDENTIAL "credentials: not suggested"

typedef struct {
    Sensitive known;
    Strings reads, writes;
    Strings avoided; /* no line may take these in */
    LIST(Row) marks;
    json_t *marked;
} Missed;

/* A name that is only shown must not read as a configuration line, however the terminal wraps it. */
static char *shown(const char *path)
{
    return replaced(path, "=", "\\x3d");
}

static void mark(Missed *missed, const char *path, const char *why)
{
    if (json_object_get(missed->marked, path))
        return;
    json_object_set_new_nocheck(missed->marked, path, json_true());
    PUSH(&missed->marks, (Row){.subject = shown(path), .remark = why});
}

static const char *why_hidden(const Rule *rule)
{
    if (rule->origin.layer == LAYER_ADMIN)
        return "blocked by the admin: it cannot be granted";
    return rule->kind == RULE_SECRET ? CREDENTIAL : format("hidden by %s: not suggested", rule_text(rule));
}

/* Marks the path if it is not to be suggested. */
static bool is_withheld(Missed *missed, LookedKind kind, const char *path)
{
    const Hidden *hidden = hidden_by(&missed->known, path);
    if (hidden)
        mark(missed, hidden->path, why_hidden(hidden->rule));
    else if (looks_like_credential(&missed->known, path))
        mark(missed, path, "looks like " CREDENTIAL);
    else if (kind == LOOKED_FORBIDDEN)
        mark(missed, path, "blocked by the admin or by DENIED_WRITABLE_PATHS: it cannot be granted");
    else if (kind == LOOKED_HIDDEN)
        mark(missed, path, "hidden by this run's settings: not suggested");
    else
        return false;
    strings_add(&missed->avoided, path);
    return true;
}

/* The project is as the user asked for it. Python does without its caches. */
static bool would_help(const Missed *missed, LookedKind kind, const Resolved *found)
{
    return (S_ISREG(found->info.st_mode) || S_ISDIR(found->info.st_mode)) &&
           access(found->path, kind == LOOKED_WRITE ? W_OK : R_OK) == 0 &&
           !path_within(found->path, missed->known.plan->policy->project) && !strstr(found->path, "/__pycache__");
}

/* Paths that the jail could follow have no links left. For the others, a grant of the link shows both names. */
static void judge(Missed *missed, LookedKind kind, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(&missed->known.paths, path);
    if (found.problem || is_ancestor(&missed->known, found.path) || is_withheld(missed, kind, found.path) ||
        !would_help(missed, kind, &found))
        return;
    if (S_ISDIR(found.info.st_mode) && is_too_wide(&missed->known, found.path))
        mark(missed, path, "too wide to suggest, or holds credentials: grant the part that you need");
    else if (planted_link(&missed->known.paths, &found))
        mark(missed, path, "it leads through a link that a jail could have made: not suggested");
    else
        strings_add(kind == LOOKED_WRITE ? &missed->writes : &missed->reads, path);
}

/* A directory that the jail made in /tmp is a program's cache, such as Node's, which it also has outside. */
static bool is_jails_own(const Strings *own, const char *path)
{
    const size_t top = path_beneath(path, "/tmp") ? (size_t)(strchrnul(path + strlen("/tmp/"), '/') - path) : 0;
    AUTO_FREE char *dir = xstrndup(path, top);
    return sorted_have(own, path) || sorted_have(own, dir);
}

/* To make a new file, the command needs to write its directory. */
static void take_entry(Missed *missed, const char *entry, const Strings *own)
{
    const LookedKind kind = (LookedKind)*entry;
    const char *path = entry + 1;
    AUTO_FREE char *parent = path_parent(path);
    const bool is_new = kind == LOOKED_WRITE && !path_type(&missed->known.paths, path);
    if (kind == LOOKED_FULL)
        mark(missed, "/...", "the command looked for more paths than are recorded");
    else if (kind != LOOKED_OWN && !is_jails_own(own, path) && !(is_new && strstr(path, "/__pycache__")))
        judge(missed, kind, is_new ? parent : path);
}

static bool holds_any(const char *dir, const Strings *paths)
{
    FOR_EACH (path, paths)
        if (path_within(*path, dir))
            return true;
    return false;
}

static int by_path(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

static bool may_group(Missed *missed, const char *dir)
{
    AUTO_FREE char *real = resolve_path(&missed->known.paths, dir);
    if (holds_any(real, &missed->avoided))
        return false;
    const bool may = !hidden_by(&missed->known, real) && !is_too_wide(&missed->known, real);
    if (!may)
        strings_add(&missed->avoided, real);
    return may;
}

static char *common_dir(const char *first, const char *last)
{
    char *dir = path_parent(first);
    while (!path_within(last, dir)) {
        AUTO_FREE char *deeper = dir;
        dir = path_parent(deeper);
    }
    return dir;
}

/* Adds a path that sorts after all in `lines`, and replaces the last few by their directory for as long as it may. */
static void add_line(Missed *missed, Strings *lines, const char *path)
{
    if (lines->count && path_within(path, lines->items[lines->count - 1]))
        return;
    strings_add(lines, path);
    while (lines->count >= GROUP_MIN) {
        AUTO_FREE char *dir = common_dir(lines->items[lines->count - GROUP_MIN], lines->items[lines->count - 1]);
        if (!may_group(missed, dir))
            return;
        while (lines->count && path_within(lines->items[lines->count - 1], dir))
            free(take_pointer(&lines->items[--lines->count]));
        strings_add(lines, dir);
    }
}

/* NULL if the name has a character that the configuration, a shell or a terminal would take for more than itself. */
static char *line_for(KeyId key, const char *path)
{
    AUTO_FREE char *safe = escaped(path);
    bool is_plain = true;
    for (const unsigned char *letter = (const unsigned char *)path; *letter; letter++)
        is_plain &= isalnum(*letter) || strchr("/._-+@", *letter);
    if (!equal(safe, path) || strpbrk(path, "\"'`\\$*?[]{}=!"))
        return NULL;
    return format(is_plain ? "%s += %s" : "%s += \"%s\"", keys[key].name, path);
}

static char *examples(const char *dir, const Strings *paths)
{
    AUTO_STRINGS Strings names = {0};
    size_t count = 0;
    FOR_EACH (path, paths)
        if (path_beneath(*path, dir) && count++ < EXAMPLES_MAX)
            strings_take(&names, shown(path_relative(*path, dir)));
    AUTO_FREE char *list = strings_join(&names, ", ");
    return count > EXAMPLES_MAX ? format("for %s and %zu more", list, count - EXAMPLES_MAX)
                                : format("%s%s", count ? "for " : "", list);
}

static void add_row(Report *report, Missed *missed, KeyId key, const char *path, const Strings *paths)
{
    AUTO_FREE char *line = line_for(key, path);
    if (!line)
        mark(missed, path, "its name has characters that are not safe in a configuration file");
    else if (policy_lock_against(missed->known.plan->policy, key, &(Entry){path, {LAYER_USER, "your files", 0}}))
        mark(missed, path, "the admin has locked the key that would grant it");
    else
        PUSH(&report->sections[MISSED], (Row){.subject = take_pointer(&line), .remark = examples(path, paths)});
}

/* Paths to write are not grouped, as a writable directory lets the jail plant files. */
static void suggest(Report *report, Missed *missed)
{
    AUTO_STRINGS Strings reads = {0}, writes = {0};
    for (Strings **list = (Strings *[]){&missed->reads, &missed->writes, NULL}; *list; list++)
        if ((*list)->count)
            qsort((*list)->items, (*list)->count, sizeof(char *), by_path);
    FOR_EACH (path, &missed->writes)
        if (!writes.count || !path_within(*path, writes.items[writes.count - 1]))
            strings_add(&writes, *path);
    FOR_EACH (path, &missed->reads)
        if (!within_any(*path, &writes))
            add_line(missed, &reads, *path);
    FOR_EACH (path, &reads)
        add_row(report, missed, KEY_READONLY_MOUNTS, *path, &missed->reads);
    FOR_EACH (path, &writes)
        add_row(report, missed, KEY_EXTRA_WRITABLE_PATHS, *path, &missed->writes);
}

/* Appends what the run recorded. One that is under way may have written half of the last entry. */
static bool read_looked(const char *id, Buf *bytes)
{
    AUTO_FREE char *dir = run_state_dir(id);
    AUTO_FREE char *path = path_join(dir, LOOKED_NAME);
    const bool is_read = read_file(AT_FDCWD, path, 2 * (size_t)LOOKED_SIZE_MAX, bytes);
    if (!is_read && errno != ENOENT)
        warn("cannot read what --learn recorded in %s: %s", path, strerror(errno));
    while (bytes->size && bytes->data[bytes->size - 1])
        bytes->size--;
    return is_read;
}

/* Sorted, and each once. */
static Strings entries_in(const Buf *bytes)
{
    AUTO_STRINGS Strings all = strings_from(bytes);
    Strings entries = {0};
    strings_sort(&all);
    FOR_EACH (entry, &all)
        if (**entry && (*entry)[1] == '/' && (entry == all.items || !equal(*entry, entry[-1])))
            strings_add(&entries, *entry);
    return entries;
}

static void add_rows(Report *report, const Plan *plan, const Strings *entries)
{
    Missed missed = {.known = sensitive_paths(plan), .marked = json_object()};
    AUTO_STRINGS Strings own = {0};
    FOR_EACH (entry, entries)
        if (**entry == LOOKED_OWN)
            strings_add(&own, *entry + 1);
    strings_add_all(&missed.avoided, own.items);
    FOR_EACH (entry, entries)
        take_entry(&missed, *entry, &own);
    suggest(report, &missed);
    FOR_EACH (row, &missed.marks)
        PUSH(&report->sections[MISSED], *row);
}

/* The run may have had blocks that today's configuration lacks, from its options or its profile. */
static void add_blocks_of_run(const json_t *start, Config *settings)
{
    const json_t *entries = json_object_get(start, "policy");
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        KeyId key;
        Error error;
        if (key_find(field(entry, "key"), &key, NULL) &&
            (key == KEY_EXTRA_BLOCKED_PATHS || key == KEY_BLOCKED_FILES || key == KEY_SECRET_PATHS) &&
            !config_add_value(key, field(entry, "value"), (Origin){LAYER_OPTION, "this run", 0}, settings, &error))
            die("the run's log is damaged: %s", error.text);
    }
}

void report_add_missed(Report *report, Options *options, const char *project)
{
    AUTO_BUF Buf bytes = {0};
    /* Jobs learn if their session does. An array's tasks mostly look for the same names, so the first ones will do. */
    if (!(report->has_learnt = read_looked(report->id, &bytes)))
        return;
    FOR_EACH (run, &report->runs)
        if (!equal(*run, report->id) && bytes.size < ALL_LOOKED_MAX)
            read_looked(*run, &bytes);
    AUTO_STRINGS Strings entries = entries_in(&bytes);
    options->input.project_dir = is_dir(project) ? project : options->input.project_dir;
    add_blocks_of_run(report->start, &options->input.settings);
    if (entries.count)
        add_rows(report, plan_to_judge(options, NULL), &entries);
}
