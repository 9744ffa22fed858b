/* What the parts of this helper share. It ends after one request, so little is freed. */
#pragma once

#include "formats/git_repository.h"
#include "formats/merge.h"
#include "guard/copies.h"
#include "guard/protocol.h"
#include "guard/slot.h"
#include "guard/snapshot.h"

/* main.c: sends one report. */
void report(GuardNews news, const char *path, const char *text);

/* review.c: compares the files with the snapshot, and sets aside what would run a program. False to be tried again. */
bool review(const char *state, const Snapshot *snapshot, const Circumstances *known, bool has_project, Error *error);

/* copies.c */
/* Merges the harmless changes into the real files, and keeps the others for the user to accept. */
bool review_copies(const char *state, const Copies *copies, bool was_killed, Error *error);
bool fill_copies(const char *state, const Copies *copies, Error *error);

/* accept.c. `shown` is the version that the user saw. */
bool accept_slot(const char *state, const Slot *slot, const Sample *shown, Error *error);

/* locate.c */
typedef enum { PROJECT_FOUND, PROJECT_DELETED, PROJECT_REPLACED, PROJECT_LOST } Whereabouts;
/* Corrects the paths if the project has been renamed. */
Whereabouts locate_project(const Circumstances *known, Snapshot *snapshot);
/* The snapshot with only the files in the project, or only the others. */
Snapshot snapshot_part(const Snapshot *snapshot, bool in_project);

/* rights.c. The jail runs as the same user, so it can chmod a file or directory to hide a change. */
void open_up(const char *path, mode_t rights);
/* Restores our right to enter `dir` and the directories above it. */
void open_the_way(const char *dir);
/* Takes a sample, after restoring our right to read the file. */
Sample sample_forced(Guarded file);

/* edits.c: what is known about changes that no jail made. */
/* False for the kinds that are compared as a whole. */
bool risks_of(Guarded file, Risks *risks);
/* Adds the settings that the user has accepted for that file, and has not replaced since. */
void add_accepted(const char *state, const Sample *before, Risks *risks);
/* The same for the file as a whole. */
bool is_accepted(const char *state, const Sample *before, const Sample *now);
bool remember_accepted(const char *state, const Edit *edit);
/* Tells the runs that are under way of a change that we are about to make, so that they do not undo it. */
void announce_edit(const char *state, const Edit *edit);
/* The sample as those edits have changed it. */
Sample after_edits(const char *state, Sample sample, const Edits *edits);

/* aside.c. These give false with errno. `owner` has the project, the run and both versions. */
/* Moves the real file into a new slot, and puts `ours` in its place. */
bool set_aside(const char *state, const Slot *owner);
/* Stores both versions, and leaves the real file alone. A waiting slot replaces the earlier one for that file. */
bool store_slot(const char *state, const Slot *owner);
/* Replaces the real file in one step. */
bool write_real(const Sample *sample);

/* lock.c: the lock that agents take to change a settings file. Gives what to pass to unlock, or NULL with errno. */
char *lock_settings(const char *path);
void unlock_settings(char *const *lock);
#define AUTO_UNLOCK __attribute__((cleanup(unlock_settings)))

/* history.c */
/* Whether the file is as a checkout, merge or pull during the run left it. */
bool came_with_checkout(const Snapshot *snapshot, const Repository *repository, const char *path);
/* The work trees that the index names as submodules, if it changed during the run. */
Strings changed_gitlinks(const Snapshot *snapshot, const Repository *repository);
bool checked_out_since(const Snapshot *snapshot, const Repository *repository);
