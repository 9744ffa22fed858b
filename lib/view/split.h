/*
 * A mask on a file is dropped when the file is replaced from outside, and the new version is first written beside it.
 * To keep such a file from the jail at every moment, its directory is split: one of ours takes its place, and the other
 * entries are mounted in that one by one.
 */
#pragma once

#include "view/view.h"

typedef struct {
    const Rule *own;       /* a RULE_OWN for the directory */
    const char *secret;    /* the file; the view must hide it */
    const Strings *shared; /* the entries that keep their access, beside those that have an operation of their own */
    const NewFile *copies;
    size_t copy_count;
} Split;

/* Does nothing if the view does not show the host's directory. */
void view_split(View *view, const Split *split);
