/*
 * A slot is a directory with one change that the guard has kept from the outside. `project`, `path` and `kind` name the
 * file, and `runs` lists the runs that made the change, the latest first. `theirs` is the file as that run left it, and
 * `ours`, if anything stayed in its place, is a copy of that. If the run removed the file, there is an empty `removed`
 * in place of `theirs`. Version 1 has only `project`, `path`, `theirs` and `ours`.
 *
 * The slots in STATE/runs/ID/aside-v2 are in effect nowhere. Those in STATE/waiting-v1, one for each owner and path,
 * are in effect in the owner's jails. The owner, which `project` names and `id` identifies, is the repository's git
 * directory, or else the project. An empty `retired` marks a slot that has stopped waiting.
 */
#pragma once

#include "guard/sample.h"

typedef struct {
    const char *dir; /* without symlinks */
    const char *project;
    FileId id;
    Strings runs;
    Sample ours, theirs; /* both name the guarded file */
    bool is_waiting, is_retired;
} Slot;
typedef LIST(Slot) Slots;

/* `state` is STATE without symlinks. The caller frees each result. */
char *waiting_slot(const char *state, const char *owner, FileId id, const char *path);

/* False if it is absent or was not written to its end. */
bool slot_read(const char *dir, Slot *slot);
/* These add to `slots`. What they read lives as long as the process. */
void slots_set_aside(const char *state, const char *run_id, Slots *slots);
/* Of all owners if `owner` is NULL. If `id` is no file, the path alone decides. */
void slots_waiting(const char *state, const char *owner, FileId id, Slots *slots);
/* Corrects the waiting slots of an owner that has been renamed. One that cannot be corrected is left as it is. */
void slots_follow_rename(const char *state, const char *owner, FileId id);
/* Writes one of a slot's small files. False with errno. */
bool slot_put_text(int slot, const char *name, const char *text);

/* Makes an empty slot among those that the run has set aside, and gives its path. NULL with errno. */
char *slot_new(const char *state, const char *run_id);
/* Moves a waiting slot among those that its run has set aside. False with errno. */
bool slot_retire(const char *state, const Slot *slot);
