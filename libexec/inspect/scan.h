/* What the parts of the scan for project secrets share. */
#pragma once

#include "survey/scan.h"

typedef struct {
    const Policy *policy;
    const char *top;  /* names count only in here */
    const char *tree; /* what is being gone through: `top`, or a directory above it from which a jail was started */
    FileId top_id;
    ScanRequest request; /* its known secrets are sorted by inode */
    ScanReport report;
    int64_t slow_at; /* when to say that this is taking long */
} Scan;

/* judge.c: which files are secrets. */
Scan scan_begin(const Policy *policy, const char *top, ScanRequest request);
/* The entry that makes a name secret, or NULL. */
const Entry *secret_entry(const Policy *policy, const char *name);
bool may_hold_key(const char *path);
bool is_known_inode(const Scan *scan, uint64_t inode);
/* Adds the file to the report if it is a known secret or, with `by_name`, has the name of one. */
void judge_file(Scan *scan, const char *path, bool by_name);
/* Adds what is at the path, if it has that type, as the secret that was first found at `origin`. */
void add_as(Scan *scan, const char *path, const char *origin, mode_t type);

/* walk.c: going through directories. */
typedef struct {
    char *path;
    uint64_t inode, changed;
    bool is_busy; /* it was read again, or is new */
} Listed;

typedef struct {
    bool is_search;   /* for a missing secret: installed packages count too, and the lists below are kept */
    Strings pending;  /* the last is next */
    const char *from; /* what comes before this directory is left out */
    Strings closed;   /* directories that the jail could get into, and we cannot */
    LIST(Listed) listed;
    bool is_repeat;
} Walk;

/* Judges at most `*entries_left` entries, and adds the directories among them to `subdirs`. */
void scan_directory(Scan *scan, const char *path, Strings *subdirs, size_t *entries_left);
Walk walk_begin(const char *top, const char *from, bool is_search);
/* Scans the next directory. False if there was none. */
bool walk_on(Scan *scan, Walk *walk);
/* For a finished search: queues directories that have changed since they were read. False if none has. */
bool walk_again(Walk *walk);
void walk_free(Walk *walk);

/* locate.c: adds the known secrets of this project, wherever they are now. */
void locate_known(Scan *scan);
