/* Guarded files as they were when a run began. */
#pragma once

#include "base/wire.h"
#include "config/guard_kind.h"

typedef enum { FOUND_NOTHING, FOUND_FILE, FOUND_LINK, FOUND_DIRECTORY, FOUND_OTHER } Found;

typedef struct {
    Guarded what;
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
    Strings known_dirs;   /* the directories that the scan for secrets came across, */
    uint64_t listed_dirs; /* and how many of the first it read to the end */
    Strings unguarded;    /* would be guarded, but the jail cannot write them, or a person has granted them by name */
    LIST(Sample) samples;
} Snapshot;

/* Follows no symlink on the way. The kind is left for the caller to set. */
Sample sample_take(const char *path, bool with_content);
/* Whether the files in a directory of that kind are guarded. */
bool covers_contents(GuardKind kind);
bool samples_equal(const Sample *a, const Sample *b);

/* The files and links beneath a directory, but git's sample hooks. False if there are too many to list. */
bool files_beneath(const char *dir, Strings *paths);

/*
 * take.c: samples the paths that `wanted` names. `git_dir` may be NULL. `others` are the snapshot files of runs that
 * have not been reviewed yet.
 */
Snapshot snapshot_take(const Snapshot *wanted, const char *git_dir, const Strings *others);

const Sample *snapshot_find(const Snapshot *snapshot, const char *path);
void snapshot_encode(const Snapshot *snapshot, Buf *out);
bool snapshot_decode(Reader in, Snapshot *snapshot);

/* 0 if it is absent. */
uint64_t change_time(const char *dir, const char *name);

/* Directories of installed packages, which the scan for secrets and the search for new repositories leave out. */
bool is_not_scanned(const char *name);
