/* Guarded files as they were when a run began. */
#pragma once

#include "formats/git_repository.h"
#include "plan/plan.h"

typedef enum { FOUND_NOTHING, FOUND_FILE, FOUND_LINK, FOUND_DIRECTORY, FOUND_OTHER } Found;

typedef struct {
    const char *path, *kind;
    Found found;
    uint32_t mode;
    uint64_t changed; /* its ctime, in nanoseconds */
    bool whole;       /* `content` is all of it; for a directory, all its files are in the snapshot */
    Buf content;      /* a link's is its target */
} Sample;

typedef struct {
    const char *run_id, *project;
    uint64_t began;
    uint64_t reflog_size;
    uint64_t index_changed;
    Strings known_dirs; /* as in the Plan */
    uint64_t listed_dirs;
    Strings unguarded; /* out of the jail's reach, or granted by name */
    LIST(Sample) samples;
} Snapshot;

/* Follows no symlink on the way. */
Sample sample_take(const char *path, const char *kind);
/* Whether the files in a directory of that kind are guarded. */
bool covers_contents(const char *kind);
bool samples_equal(const Sample *a, const Sample *b);

/* The files and links beneath a directory, but git's sample hooks. False if there are too many to list. */
bool files_beneath(const char *dir, Strings *paths);

Snapshot snapshot_take(const Plan *plan);
const Sample *snapshot_find(const Snapshot *snapshot, const char *path);
void snapshot_encode(const Snapshot *snapshot, Buf *out);
bool snapshot_decode(const Buf *bytes, Snapshot *snapshot);

/* 0 if it is absent. */
uint64_t change_time(const char *dir, const char *name);

/* Those of the scanned directories that changed during the run, and new ones beneath them, up to a bound. */
Strings changed_dirs(const Snapshot *snapshot);
