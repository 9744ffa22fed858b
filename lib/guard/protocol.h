/* What the launcher and the `guard` helper say to each other. Both are of one installation, so there is no version. */
#pragma once

/* A request starts with one of these. It ends with a snapshot, in the stored format. */
typedef enum {
    /*
     * Then the repository's git directory or "", and the files of other runs' snapshots. The snapshot names the paths
     * to guard. The answer is that snapshot with its samples taken.
     */
    GUARD_TAKE,
    /* Then the directory for what is set aside, and whether the run was on this host. The answers are reports. */
    GUARD_REVIEW,
} GuardRequest;

/* Each report is one of these, a path and a text. */
typedef enum {
    GUARD_SET_ASIDE,
    GUARD_FAILED,
    GUARD_REPORTED,
    GUARD_ADVISES,  /* a text for the user, with no path */
    GUARD_FINISHED, /* the last report */
    GUARD_DECLINES, /* the only report: this node cannot see the project, so the review is left to another */
} GuardNews;
