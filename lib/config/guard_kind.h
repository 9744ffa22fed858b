/* How the auto-run guard treats a path. docs/guard.md describes the kinds that AUTORUN_FILES can name. */
#pragma once

#include "base/text.h"

typedef enum {
    GUARDED_FILE,   /* any change is set aside; read-only unless git tracks it */
    GUARDED_DIR,    /* like GUARDED_FILE for each file beneath it, but never read-only */
    GUARDED_FIXED,  /* like GUARDED_DIR, and read-only unless it is among the project's own files */
    GUARDED_REPORT, /* a change is only reported */
    GUARDED_GIT,    /* git's configuration, compared key by key */
    GUARDED_JSON,   /* these three are compared by the keys that the entry names */
    GUARDED_TOML,
    GUARDED_ENV,
    /* The remaining kinds are internal, and cannot be configured. */
    GUARDED_GIT_DIRECTORY, /* must remain a directory; it is checked for new hooks and settings */
    GUARDED_USUAL,         /* a worktree's commondir file that has git's standard content */
    GUARDED_PART,          /* a file beneath a guarded directory */
    GUARDED_DENIED,        /* must not be written, but did not exist, so no mount could protect it */
    GUARD_KIND_COUNT
} GuardKind;

typedef struct {
    const char *path;
    GuardKind kind;
    const char *keys; /* patterns separated by '|', for the kinds that have keys; else NULL */
} Guarded;
typedef LIST(Guarded) GuardedList;

bool guard_kind_has_keys(GuardKind kind);

/*
 * Parses a kind, such as "file" or "json=KEYS", from the first `length` bytes. `keys` gets a new copy. Returns false
 * for an unknown kind.
 */
bool guard_kind_parse(const char *text, size_t length, GuardKind *kind, const char **keys);
/* The inverse of guard_kind_parse. The caller frees. */
char *guard_kind_text(GuardKind kind, const char *keys);

/* Reads KIND:PATH, as in AUTORUN_FILES. The path is as written there. False if the text is not of that form. */
bool guarded_parse(const char *text, Guarded *guarded);
