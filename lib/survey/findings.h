/*
 * What the front end and the `inspect` helper say to each other. Both are of one installation, so there is no version.
 *
 * The helper answers in two stages. It sends the first before it reads the content of any file that a jail could have
 * written, so a hostile file cannot have influenced it. inspection.c says what the front end accepts from each. The
 * ScanReport comes between them.
 */
#pragma once

#include "base/inspect_request.h"
#include "base/text.h"

/* Each is a list of texts. The helper has no environment, so ~ and variables have been expanded. */
typedef enum {
    INPUT_TAINTED, /* these two are as in the PathMap */
    INPUT_TAINTED_FOR_NOW,
    INPUT_WAS_WRITABLE,     /* the directories that earlier jails could write */
    INPUT_SEARCH_PATHS,     /* NAME=VALUE for PATH and its like */
    INPUT_PROGRAM,          /* the command's path, if it was given as one */
    INPUT_BROKERED_NAMES,   /* variables whose values in shell settings would undo the key broker's work */
    INPUT_SUBMODULES,       /* from the project's memory */
    INPUT_GUARDED_FILES,    /* patterns; is each match tracked? */
    INPUT_GRANTED_SETTINGS, /* does each hold a secret? */
    INPUT_JSON_FILES,       /* is each valid? */
    INPUT_TOML_FILES,
    INPUT_ENDPOINTS,     /* AGENT_OWN_ENDPOINT */
    INPUT_COMMAND,       /* only if it starts an agent that has a sandbox of its own */
    INPUT_SANDBOX_FILES, /* that agent's inner_sandbox_files */
    INPUT_WRITABLE,      /* the directories that this jail can write */
    INPUT_STATE_DIR,
    INPUT_CACHE,            /* how the paths of the helper's cache files begin */
    INPUT_PATH_VARIABLES,   /* NAME=VALUE for those that go into the jail and hold absolute paths */
    INPUT_OWN_LINKS,        /* as in the PathMap */
    INPUT_STATE_LINKS,      /* the links in the active agents' state that are to be followed */
    INPUT_HOOK_FILES,       /* the active agents' settings files, */
    INPUT_OTHER_HOOK_FILES, /* and the other agents' */
    INPUT_INTERCEPTS,       /* not empty if HTTPS may be intercepted */
    INPUT_COUNT
} InspectInput;

/* The comments give the subject, the text and the number, as far as they are used. */
typedef enum {
    FINDING_TOOLCHAIN,      /* a path to show */
    FINDING_USERS_HOOKS,    /* core.hooksPath in the user's own configuration */
    FINDING_PLAIN_SEED,     /* a path; its content; 1 + its entry in HOME_SEEDED_FILES, or 0 */
    FINDING_CLEANED_SEED,   /* the same, with secrets taken out */
    FINDING_AUTHORITY,      /* a file of certificates that the user's settings name */
    FINDING_REPOSITORY,     /* the common directory; the git directory; the length of the work tree's path */
    FINDING_OTHER_WORKTREE, /* its directory in the repository; where it says its work tree is */
    FINDING_GIT_LIST,       /* a file; "core/excludesfile" or a like key that names it; 1 in the user's own file */
    FINDING_GIT_FILTER,     /* a directory; a pattern for which its attributes file sets a filter */
    FINDING_GUARDED,        /* a path; ; a GuardKind */
    FINDING_TRACKED,        /* a path without symlinks; ; a Tracking other than UNTRACKED */
    FINDING_SECRET,         /* a path; ; its entry in PROJECT_SECRETS */
    FINDING_FIRST_TRACKED,  /* these two are for the project's memory */
    FINDING_SUBMODULE,
    FINDING_SCANNED_DIR,     /* a directory; ; 1 if it was read to the end */
    FINDING_SIGNS_COMMITS,   /* a configuration file that has commits or tags signed by default */
    FINDING_SIGNING_SETTING, /* "gpg/format" or "user/signingkey"; its value in the repository's configuration */
    FINDING_HOLDS_SECRET,    /* one of INPUT_GRANTED_SETTINGS */
    FINDING_OWN_ENDPOINT,    /* a word of AGENT_OWN_ENDPOINT; the file that has it */
    FINDING_ENDPOINT_URL,    /* that word; a URL on its line, from the last letter of the scheme on */
    FINDING_SANDBOX_MODE,    /* these three make up an InnerSandbox */
    FINDING_SANDBOX_UNSUPPORTED,
    FINDING_SANDBOX_FAULT,
    FINDING_POINTED,       /* a pointer's target; what holds the pointer; a Showing */
    FINDING_NEEDED,        /* a path that should be visible; a sentence's start, a newline and its holder; a Need */
    FINDING_NEEDED_PORT,   /* ; a sentence's start; a port on the host's loopback */
    FINDING_RECORD_CHANGE, /* ; one of a Record's changes */
    FINDING_CACHE,         /* the end of a cache file's path; its new content */
    FINDING_WARNING,       /* ; a text for the user */
    FINDING_KIND_COUNT
} FindingKind;

/* For a copy, the finding's text goes on with a newline and the content. */
typedef enum {
    SHOW_ITSELF,
    SHOW_COPY,
    SHOW_CLEANED,        /* a copy without secrets, which also covers the real file */
    SHOW_CLEANED_SCRIPT, /* the same, but only where the real file does not show */
    SHOW_NOTHING,        /* a secret in a directory that is shown */
    SHOW_SCRATCH,        /* an empty writable directory in its place */
    SHOWING_COUNT
} Showing;

typedef enum {
    NEED_PLAIN,
    NEED_PLANTED, /* a jail could have written the pointer */
    NEED_LISTING, /* a directory that only has to be listed */
} Need;

typedef struct {
    const char *subject, *text;
    uint32_t number;
} Finding;
typedef LIST(Finding) Findings;
