/* Guarded files as they were when a run began. */
#pragma once

#include "guard/sample.h"

/* A change that is known not to be the jail's. `to` names the file. */
typedef struct {
    Sample from, to;
} Edit;
typedef LIST(Edit) Edits;

/* An edit that was made while one jail slept. It counts once every run that could have made it has said the same. */
typedef struct {
    Edit edit;
    const char *run_id;
    uint32_t runs; /* how many could have */
} Alibi;

typedef struct {
    const char *run_id, *project;
    FileId project_id; /* no file if the project is known only by its path */
    uint64_t began;
    uint64_t reflog_size;
    uint64_t index_changed;
    Strings known_dirs;   /* the directories that the scan for secrets came across, */
    uint64_t listed_dirs; /* and how many of the first it read to the end */
    Strings unguarded;    /* would be guarded, but the jail cannot write them, or a person has granted them by name */
    Samples samples;
    /* These two are appended to the stored file during the run. */
    Edits edits;     /* oldest first */
    Strings exposed; /* at or beneath these, the jail could have replaced a shielded file */
} Snapshot;

void snapshot_encode(const Snapshot *snapshot, Buf *out);
/* An addition at the end that is cut short is left out. */
bool snapshot_decode(Reader in, Snapshot *snapshot);
bool snapshot_load(const char *file, Snapshot *snapshot);

void put_edit(Buf *out, const Edit *edit);
bool get_edit(Reader *in, Edit *edit);
/* Each adds to a stored snapshot, if that is still there. The last also adds to `encoded`. */
bool snapshot_add_edit(const char *file, const Edit *edit);
bool snapshot_add_alibi(const char *file, const Alibi *alibi);
bool snapshot_add_exposed(const char *file, Buf *encoded, const char *path);

/* Whether that run's jail could change the guarded file at that path. */
bool snapshot_can_change(const Snapshot *snapshot, const char *path);

/* take.c: adds a sample of that file and, for a directory, of the files in it. They are read from `source`. */
void samples_add(Samples *samples, const Sample *wanted, const char *source);
/*
 * take.c: samples the paths that `wanted` names. `git_dir` may be NULL. `others` are the snapshot files of runs that
 * have not been reviewed yet.
 */
Snapshot snapshot_take(const Snapshot *wanted, const char *git_dir, const Strings *others);

/* The snapshots in that directory, oldest first. */
Strings snapshot_files(const char *dir);

/* Directories of installed packages, which the scan for secrets and the search for new repositories leave out. */
bool is_not_scanned(const char *name);
