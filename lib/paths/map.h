/*
 * What is known about the host's paths. While a map is open, each new question goes to the file system and the answer
 * is recorded. Once it is sealed it only repeats those answers, so code that is given a sealed map does no I/O.
 */
#pragma once

#include <sys/stat.h>

#include "base/text.h"
#include "paths/mounts.h"

typedef enum {
    PATH_INFO,          /* lstat; for a link, `found` has its target */
    PATH_NAMES,         /* a directory's entries */
    PATH_MATCHES,       /* what a pattern matches */
    PATH_BLOCK_MATCHES, /* the same, as a block must take it: see expand_block */
} PathQuestion;

typedef struct PathRecord {
    struct PathRecord *next;
    PathQuestion question;
    int problem; /* 0 or an errno */
    struct stat info;
    Strings found;
    char path[];
} PathRecord;

typedef struct {
    PathRecord **slots;
    void (*read)(PathRecord *record); /* answers a new question; NULL once the map is sealed */
    Mounts mounts;
    uid_t uid;               /* whose rights the answers reflect */
    Strings tainted;         /* directories that this jail or an earlier one could write */
    Strings tainted_for_now; /* a home, or more, that this jail can write; later launches trust it again */
    Strings own_links;       /* "LINK\nTARGET" for those links in tainted directories that the user made */
} PathMap;

/* An open map. Tests give a `read` that makes its answers up. It lives as long as the process. */
PathMap path_map(void (*read)(PathRecord *record));
/* Records a path without symlinks as absent, whatever is there. */
void path_map_omit(const PathMap *map, const char *path);
/* A copy of a sealed map in which a path that was never looked up is absent. For paths that decide no access. */
const PathMap *path_map_lenient(const PathMap *sealed);

/* Dies if the map is sealed and lacks the answer, which is a bug in the Survey. */
const PathRecord *path_ask(const PathMap *map, PathQuestion question, const char *path);

typedef struct {
    char *path;       /* without symlinks; what is absent is kept as written */
    int problem;      /* 0 if it exists, else an errno */
    size_t reached;   /* the length of the part of `path` that exists */
    struct stat info; /* if it exists */
    Strings links;    /* where each symlink on the way is */
} Resolved;

/* Follows an absolute path one name at a time, and tells which symlinks it crossed. */
Resolved resolve(const PathMap *map, const char *path);
void resolved_free(Resolved *resolved);
#define AUTO_RESOLVED __attribute__((cleanup(resolved_free)))

/* The path without symlinks, whether or not it exists. The caller frees. */
char *resolve_path(const PathMap *map, const char *path);
/* The same, but NULL if it does not exist. */
char *resolve_real(const PathMap *map, const char *path);

/* Its file type, such as S_IFDIR, or 0 if it is absent. A final symlink is followed. */
mode_t path_type(const PathMap *map, const char *path);
/* The same, but a final symlink gives S_IFLNK. */
mode_t path_own_type(const PathMap *map, const char *path);

/* The path itself if it is no pattern. See base/glob.h for `for_block`. The caller frees. */
Strings path_matches(const PathMap *map, const char *pattern, bool for_block);
