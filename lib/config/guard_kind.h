/* How the auto-run guard treats a path. docs/guard.md describes the kinds that AUTORUN_FILES can name. */
#pragma once

#include "base/text.h"

typedef enum {
    GUARDED_FILE,   /* any change is set aside; read-only unless git tracks it */
    GUARDED_DIR,    /* the same for each file beneath it, but never read-only */
    GUARDED_FIXED,  /* like GUARDED_DIR, and read-only unless it is among the project's own files */
    GUARDED_REPORT, /* a change is only reported */
    GUARDED_GIT,    /* git's configuration, compared key by key */
    GUARDED_JSON,   /* these three are compared by the keys that the entry names */
    GUARDED_TOML,
    GUARDED_ENV,
    /* The rest are ours, and cannot be configured. */
    GUARDED_GIT_DIRECTORY, /* the directory must stay one, and new hooks or settings in it are looked for */
    GUARDED_USUAL,         /* a worktree's commondir, with the content that git itself gives it */
    GUARDED_PART,          /* a file beneath a guarded directory */
    GUARDED_DENIED,        /* may not be written, but was absent, so no mount could protect it */
    GUARD_KIND_COUNT
} GuardKind;

typedef struct {
    const char *path;
    GuardKind kind;
    const char *keys; /* patterns between '|', for the kinds that have keys; else NULL */
} Guarded;
typedef LIST(Guarded) GuardedList;

bool guard_kind_has_keys(GuardKind kind);

/* Reads "file" or "json=KEYS" from the first `length` bytes. False if that is no kind. The keys are a new copy. */
bool guard_kind_parse(const char *text, size_t length, GuardKind *kind, const char **keys);
/* The opposite. The caller frees. */
char *guard_kind_text(GuardKind kind, const char *keys);

/* Reads KIND:PATH, as in AUTORUN_FILES. The path is as written there. False if the text is not of that form. */
bool guarded_parse(const char *text, Guarded *guarded);
