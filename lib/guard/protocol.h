/* What the launcher and the `guard` helper say to each other. Both are of one installation, so there is no version. */
#pragma once

/*
 * A request is the directory for what is set aside, whether the run was on this host, and a snapshot in the stored
 * format. Each answer is a report: one of these, a path and a text.
 */
typedef enum {
    GUARD_SET_ASIDE,
    GUARD_FAILED,
    GUARD_REPORTED,
    GUARD_ADVISES,  /* a text for the user, with no path */
    GUARD_FINISHED, /* the last report */
    GUARD_DECLINES, /* the only report: this node cannot see the project, so the review is left to another */
} GuardNews;
