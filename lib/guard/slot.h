/*
 * A slot is a directory with one change that the guard has kept from the outside. `project`, `path`, `kind` and `run`
 * name the file, `theirs` is the file as the run left it, and `ours`, if anything stayed in its place, is a copy of
 * that. If the run removed the file, there is an empty `removed` in place of `theirs`. Version 1 lacks `kind`, `run`
 * and `removed`.
 *
 * The slots in STATE/runs/ID/aside-v2 are in effect nowhere. Those in STATE/waiting-v1, one for each project and path,
 * are in effect in that project's jails.
 */
#pragma once

#include "guard/sample.h"

typedef struct {
    const char *dir; /* without symlinks */
    const char *project, *run_id;
    Sample ours, theirs; /* both name the guarded file */
    bool is_waiting;
} Slot;
typedef LIST(Slot) Slots;

/* `state` is STATE without symlinks. The caller frees each result. */
char *aside_dir(const char *state, const char *run_id);
char *waiting_slot(const char *state, const char *project, const char *path);

/* False if it is absent or was not written to its end. */
bool slot_read(const char *dir, Slot *slot);
/* These add to `slots`. What they read lives as long as the process. */
void slots_set_aside(const char *state, const char *run_id, Slots *slots);
/* Of all projects if `project` is NULL. */
void slots_waiting(const char *state, const char *project, Slots *slots);

/* Makes an empty slot among those that the run has set aside, and gives its path. NULL with errno. */
char *slot_new(const char *state, const char *run_id);
/* Moves a waiting slot among those that its run has set aside. False with errno. */
bool slot_retire(const char *state, const Slot *slot);
