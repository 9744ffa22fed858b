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

static char *aside_dir_of_version(const char *state, const char *run_id, int version)
{
    return format("%s/runs/%s/aside-v%d", state, run_id, version);
}

char *aside_dir(const char *state, const char *run_id)
{
    return aside_dir_of_version(state, run_id, ASIDE_FORMAT);
}

static char *project_prefix(const char *project)
{
    return format("%016" PRIx64 "-", hash_text(HASH_START, project));
}

char *waiting_slot(const char *state, const char *project, const char *path)
{
    AUTO_FREE char *prefix = project_prefix(project);
    return format("%s/" WAITING "/%s%016" PRIx64, state, prefix, hash_text(HASH_START, path));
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

bool slot_read(const char *dir, Slot *slot)
{
    Guarded what = {.path = read_part(dir, "path"), .kind = GUARDED_FILE};
    AUTO_FREE char *kind = read_part(dir, "kind");
    AUTO_FREE char *removed = read_part(dir, "removed");
    AUTO_FREE char *parent = path_parent(dir);
    if (!what.path || (kind && !guard_kind_parse(kind, strlen(kind), &what.kind, &what.keys)))
        return false;
    *slot = (Slot){xstrdup(dir),
                   read_part(dir, "project"),
                   read_part(dir, "run"),
                   read_version(dir, "ours", what),
                   read_version(dir, "theirs", what),
                   equal(path_name(parent), WAITING)};
    return slot->project && (slot->run_id || !slot->is_waiting) && (slot->theirs.found != FOUND_NOTHING || removed);
}

/* A name with a dot is a slot that is being written. */
static void add_slots(const char *dir, const char *prefix, Slots *slots)
{
    AUTO_STRINGS Strings names = {0};
    list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        Slot slot;
        if (starts_with(*name, prefix) && !strchr(*name, '.') && slot_read(path, &slot))
            PUSH(slots, slot);
    }
}

void slots_set_aside(const char *state, const char *run_id, Slots *slots)
{
    for (int version = 1; version <= ASIDE_FORMAT; version++) {
        AUTO_FREE char *dir = aside_dir_of_version(state, run_id, version);
        add_slots(dir, "", slots);
    }
}

void slots_waiting(const char *state, const char *project, Slots *slots)
{
    AUTO_FREE char *dir = path_join(state, WAITING);
    AUTO_FREE char *prefix = project ? project_prefix(project) : xstrdup("");
    add_slots(dir, prefix, slots);
}

char *slot_new(const char *state, const char *run_id)
{
    AUTO_FREE char *dir = aside_dir(state, run_id);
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
    AUTO_FREE char *place = slot_new(state, slot->run_id);
    return place && rename(slot->dir, place) == 0;
}
