/* STATE/pointers.v1 is a sorted list of NUL-terminated entries. The first letter of each says what it is. */
#include "pointers/record.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "state/stored.h"

#define WATCHED "w%s" /* every run that could write this watch has reviewed it since */
#define OWN "o%s\n%s" /* a watch and a sighting's text */
#define PLANTED "p%s" /* a sighting's mark */

static char *record_path(const char *state)
{
    return path_join(state, "pointers.v1");
}

char *writers_dir(const char *state)
{
    return path_join(state, "writers-v1");
}

static Strings stored_strings(const char *path)
{
    AUTO_BUF Buf bytes = {0};
    return stored_read(path, &bytes) ? strings_from(&bytes) : (Strings){0};
}

Record record_open(const char *state, const Strings *was_writable, CommandReader *reader)
{
    AUTO_FREE char *path = record_path(state);
    return (Record){.state = state, .was_writable = was_writable, .reader = reader, .entries = stored_strings(path)};
}

/* A review stores its marks before it removes its run's file, so the runs are read first. */
static void read_afresh(Record *record)
{
    AUTO_FREE char *dir = writers_dir(record->state);
    AUTO_STRINGS Strings runs = {0};
    record->periods.count = 0;
    if (!list_dir(AT_FDCWD, dir, &runs) && errno != ENOENT && errno != ENOTDIR)
        strings_add(&record->busy, "/");
    FOR_EACH (run, &runs) {
        AUTO_FREE char *path = path_join(dir, *run);
        AUTO_STRINGS Strings dirs = stored_strings(path);
        struct stat info;
        strings_add_all(&record->busy, dirs.items);
        if (stat(path, &info) == 0)
            PUSH(&record->periods, (Period){nanoseconds(info.st_mtim), UINT64_MAX});
    }
    periods_recall(record->state, &record->periods);
    strings_free(&record->entries);
    record->entries = record_open(record->state, NULL, NULL).entries;
}

/* A writable directory may lie inside a watched one. */
static bool overlaps(const char *watch, const Strings *dirs)
{
    FOR_EACH (dir, dirs)
        if (path_within(watch_path(watch), *dir) ||
            (watch_kind(watch) == WATCH_STATE_TREE && path_within(*dir, watch_path(watch))))
            return true;
    return false;
}

Strings record_watches(const Record *record, const Strings *dirs)
{
    Strings watches = {0};
    FOR_EACH (entry, &record->entries)
        if (**entry == *WATCHED && overlaps(*entry + 1, dirs))
            strings_add(&watches, *entry + 1);
    return watches;
}

/* These two take over the entry. */
static bool has(const Record *record, char *entry)
{
    AUTO_FREE const char *owned = entry;
    return sorted_have(&record->entries, entry);
}

static void set(Record *record, bool is_there, char *entry)
{
    AUTO_FREE const char *owned = entry;
    if (sorted_have(&record->entries, entry) != is_there)
        strings_take(&record->changes, format("%c%s", is_there ? '+' : '-', entry));
}

static bool is_sighted(const Sightings *found, const char *text)
{
    FOR_EACH (sighting, found)
        if (equal(sighting->text, text))
            return true;
    return false;
}

/* Otherwise a jail could bring back a pointer that the user has removed. */
static void forget_removed(Record *record, const char *watch, const Sightings *found)
{
    AUTO_FREE char *start = format(OWN, watch, "");
    FOR_EACH (entry, &record->entries)
        if (starts_with(*entry, start) && !is_sighted(found, *entry + strlen(start)))
            set(record, false, xstrdup(*entry));
}

/* Returns whether any is neither the user's nor planted. */
static bool recognise(const Record *record, const char *watch, Sightings *found)
{
    bool has_new = false;
    FOR_EACH (sighting, found) {
        sighting->is_own = has(record, format(OWN, watch, sighting->text));
        has_new |= !sighting->is_own && !has(record, format(PLANTED, sighting->mark));
    }
    return has_new;
}

/* A project may be swapped for another under the same name. Other places are doubted only when first watched. */
static bool may_be_moved_in(const Record *record, const char *watch, const Sighting *sighting)
{
    AUTO_FREE char *path = watch_kind(watch) <= WATCH_LINKS ? sighted_link(sighting) : xstrdup(watch_path(watch));
    AUTO_FREE char *dir = path_parent(path);
    if (record->top && path_within(path, record->top))
        return may_come_from_jail(&record->periods, path, record->top);
    return !has(record, format(WATCHED, watch)) && may_come_from_jail(&record->periods, path, dir);
}

/* A new pointer must be there before and after the record is read, or a run that ended meanwhile could have made it. */
static void judge_new(Record *record, const char *watch, bool is_foreign, Sightings *found)
{
    AUTO_SIGHTINGS Sightings again = {0};
    read_afresh(record);
    recognise(record, watch, found);
    const bool is_unreviewed = !has(record, format(WATCHED, watch)) && overlaps(watch, record->was_writable);
    const bool is_quiet = !overlaps(watch, &record->busy) && watch_scan(watch, record->reader, &again);
    FOR_EACH (sighting, found) {
        if (sighting->is_own || has(record, format(PLANTED, sighting->mark)))
            continue;
        sighting->is_own = !is_foreign && !is_unreviewed && is_quiet && is_sighted(&again, sighting->text) &&
                           !may_be_moved_in(record, watch, sighting);
        set(record, true, sighting->is_own ? format(OWN, watch, sighting->text) : format(PLANTED, sighting->mark));
    }
}

Sightings record_judge(Record *record, const char *watch, bool is_foreign)
{
    Sightings found = {0};
    const bool is_whole = watch_scan(watch, record->reader, &found);
    strings_add(&record->judged, watch);
    if (record->unwanted && path_within(watch_path(watch), record->unwanted) && !has(record, format(WATCHED, watch)))
        return found;
    if (recognise(record, watch, &found))
        judge_new(record, watch, is_foreign, &found);
    if (!is_whole)
        return found;
    forget_removed(record, watch, &found);
    set(record, true, format(WATCHED, watch));
    return found;
}

/* What cannot be read may hide a pointer, so that place is no longer counted as watched. */
void record_review(Record *record, const char *watch)
{
    AUTO_SIGHTINGS Sightings found = {0};
    if (!watch_scan(watch, record->reader, &found))
        set(record, false, format(WATCHED, watch));
    recognise(record, watch, &found);
    FOR_EACH (sighting, &found)
        if (!sighting->is_own)
            set(record, true, format(PLANTED, sighting->mark));
}

Sightings record_trust(Record *record, const char *watch, const Strings *places)
{
    AUTO_SIGHTINGS Sightings found = {0};
    Sightings trusted = {0};
    const bool is_links = watch_kind(watch) <= WATCH_LINKS;
    if (is_links || within_any(watch_path(watch), places))
        (void)watch_scan(watch, record->reader, &found);
    recognise(record, watch, &found);
    FOR_EACH (sighting, &found) {
        AUTO_FREE char *link = is_links ? sighted_link(sighting) : NULL;
        if (sighting->is_own || (link && !within_any(link, places)))
            continue;
        set(record, true, format(OWN, watch, sighting->text));
        PUSH(&trusted, (Sighting){.text = xstrdup(sighting->text)});
    }
    return trusted;
}

bool change_is_inspects(const char *change)
{
    return strlen(change) > 2 && (*change == '+' || (*change == '-' && change[1] != *PLANTED)) &&
           (change[1] == *PLANTED || !watch_is_of_state(change + 2));
}

static void apply_changes(const Buf *old, Buf *new, const void *context)
{
    AUTO_STRINGS Strings entries = old ? strings_from(old) : (Strings){0};
    AUTO_STRINGS Strings removed = {0};
    FOR_EACH (change, (const Strings *)context)
        strings_add(**change == '+' ? &entries : &removed, *change + 1);
    strings_sort(&entries);
    strings_sort(&removed);
    FOR_EACH (entry, &entries)
        if ((entry == entries.items || !equal(entry[-1], *entry)) && !sorted_have(&removed, *entry))
            buf_add_string(new, *entry);
}

bool record_store(const char *state, const Strings *changes)
{
    AUTO_FREE char *path = record_path(state);
    return !changes->count || stored_update(path, apply_changes, changes);
}

bool record_forget(const char *state)
{
    AUTO_FREE char *path = record_path(state);
    return unlink(path) == 0 || errno == ENOENT || errno == ENOTDIR;
}
