#include "guard/slot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"

#define WAITING "waiting-v1"

enum { ASIDE_FORMAT = 2 };

static char *aside_dir(const char *state, const char *run_id, int version)
{
    return format("%s/runs/%s/aside-v%d", state, run_id, version);
}

static char *project_prefix(const char *project)
{
    return format("%016" PRIx64 "-", hash_text(HASH_START, project));
}

char *waiting_slot(const char *state, const char *owner, FileId id, const char *path)
{
    AUTO_FREE char *prefix = project_prefix(owner);
    return format("%s/" WAITING "/%s%016" PRIx64 "-%" PRIu64, state, prefix, hash_text(HASH_START, path), id.inode);
}

bool slot_put_text(int slot, const char *name, const char *text)
{
    return replace_file(slot, name, text, strlen(text), S_IRUSR | S_IWUSR);
}

static char *read_part(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    return read_text(AT_FDCWD, path);
}

static Sample read_version(const char *dir, const char *name, Guarded what)
{
    AUTO_FREE char *path = path_join(dir, name);
    Sample sample = sample_take(path, true);
    free((char *)sample.what.path);
    sample.what = what;
    return sample;
}

static bool has_part(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    return exists(path);
}

static FileId read_id(const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "id");
    AUTO_BUF Buf bytes = {0};
    Reader in = read_file(AT_FDCWD, path, sizeof(FileId), &bytes) ? reader_of(bytes.data, bytes.size) : (Reader){0};
    return get_file_id(&in);
}

bool slot_read(const char *dir, Slot *slot)
{
    Guarded what = {.path = read_part(dir, "path"), .kind = GUARDED_FILE};
    AUTO_FREE char *kind = read_part(dir, "kind");
    AUTO_FREE char *runs = read_part(dir, "runs");
    AUTO_FREE char *parent = path_parent(dir);
    if (!what.path || (kind && !guard_kind_parse(kind, strlen(kind), &what.kind, &what.keys)))
        return false;
    *slot = (Slot){.dir = xstrdup(dir),
                   .project = read_part(dir, "project"),
                   .id = read_id(dir),
                   .runs = split(runs, " "),
                   .ours = read_version(dir, "ours", what),
                   .theirs = read_version(dir, "theirs", what),
                   .is_waiting = equal(path_name(parent), WAITING),
                   .is_retired = has_part(dir, "retired")};
    return slot->project && (slot->runs.count || !slot->is_waiting) &&
           (slot->theirs.found != FOUND_NOTHING || has_part(dir, "removed"));
}

/* A name with a dot is a slot that is being written. */
static void add_slots(const char *dir, const char *pattern, FileId id, Slots *slots)
{
    AUTO_STRINGS Strings names = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        Slot slot;
        if (name_matches(pattern, *name) && !strchr(*name, '.') && slot_read(path, &slot) &&
            (!id.inode || same_id(id, slot.id)))
            PUSH(slots, slot);
    }
}

void slots_set_aside(const char *state, const char *run_id, Slots *slots)
{
    for (int version = 1; version <= ASIDE_FORMAT; version++) {
        AUTO_FREE char *dir = aside_dir(state, run_id, version);
        add_slots(dir, "*", (FileId){0}, slots);
    }
}

void slots_waiting(const char *state, const char *owner, FileId id, Slots *slots)
{
    AUTO_FREE char *dir = path_join(state, WAITING);
    AUTO_FREE char *prefix = owner ? project_prefix(owner) : xstrdup("");
    AUTO_FREE char *pattern = format("%s*", prefix);
    add_slots(dir, pattern, id, slots);
}

static bool move_to_owner(const char *state, const Slot *slot, const char *owner)
{
    const char *old = slot->theirs.what.path;
    AUTO_FREE char *path =
        path_beneath(old, slot->project) ? path_join(owner, path_relative(old, slot->project)) : xstrdup(old);
    AUTO_FREE char *place = waiting_slot(state, owner, slot->id, path);
    AUTO_CLOSE const int dir = open(slot->dir, OPEN_DIR);
    return dir >= 0 && slot_put_text(dir, "path", path) && slot_put_text(dir, "project", owner) &&
           rename(slot->dir, place) == 0;
}

void slots_follow_rename(const char *state, const char *owner, FileId id)
{
    AUTO_FREE char *dir = path_join(state, WAITING);
    AUTO_FREE char *pattern = format("*-%" PRIu64, id.inode);
    AUTO_FREE char *prefix = project_prefix(owner);
    Slots slots = {0};
    if (id.inode)
        add_slots(dir, pattern, id, &slots);
    FOR_EACH (slot, &slots)
        if (!starts_with(path_name(slot->dir), prefix))
            (void)move_to_owner(state, slot, owner);
    free(slots.items);
}

char *slot_new(const char *state, const char *run_id)
{
    AUTO_FREE char *dir = aside_dir(state, run_id, ASIDE_FORMAT);
    for (unsigned number = 1; make_dirs(dir, S_IRWXU); number++) {
        AUTO_FREE char *slot = format("%s/%04u", dir, number);
        if (mkdir(slot, S_IRWXU) == 0)
            return take_pointer(&slot);
        if (errno != EEXIST)
            break;
    }
    return NULL;
}

bool slot_retire(const char *state, const Slot *slot)
{
    AUTO_FREE char *place = slot_new(state, slot->runs.items[0]);
    AUTO_CLOSE const int dir = open(slot->dir, OPEN_DIR);
    return place && dir >= 0 && slot_put_text(dir, "retired", "") && rename(slot->dir, place) == 0;
}
