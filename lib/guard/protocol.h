/* What the `guard` helper is asked, and what it answers. Both sides are of one installation, so there is no version. */
#pragma once

#include "guard/sample.h"

/* A request starts with one of these, and STATE without symlinks. */
typedef enum {
    GUARD_REVIEW, /* then a Circumstances, a snapshot and a list of copies. Either of the two may be empty */
    GUARD_FILL,   /* then a list of copies, to which the project's waiting changes are added */
    GUARD_ACCEPT, /* then a slot's directory, and the `theirs` that the user was shown */
} GuardRequest;

/* What is known about the run that is reviewed. */
typedef struct {
    const char *file;    /* where its snapshot is stored */
    const char *project; /* where its project is now; empty if that is not known */
    const char *here;    /* the current directory, where a moved project may be */
    bool was_killed;
    bool ran_here; /* on this host */
} Circumstances;

void put_circumstances(Buf *out, const Circumstances *known);
Circumstances get_circumstances(Reader *in);

/* Each answer is a report: one of these, a path and a text. */
typedef enum {
    GUARD_SET_ASIDE,   /* the text says what about the file */
    GUARD_KEPT_INSIDE, /* the same, for a change that stays in effect in the project's jails */
    GUARD_FAILED,
    GUARD_REPORTED,
    GUARD_ADVISES,       /* a text for the user, with no path */
    GUARD_COPIES_DONE,   /* the private copies are no longer needed */
    GUARD_SNAPSHOT_DONE, /* nor is the snapshot */
    GUARD_END,           /* the last report; it has a text if something must be tried again */
} GuardNews;
