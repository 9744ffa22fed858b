/* The first half of building a view: each rule is tied to the real paths that it means. */
#pragma once

#include "view/view.h"

typedef struct {
    const Rule *rule;
    Resolved place;
    bool to_be_made; /* the launch makes it; place.info has its type */
} Claim;
typedef LIST(Claim) Claims;

/* Sorted by path, and at each path the winner first. Adds to the rules' `hidden_links`. */
Claims claims_gather(Rules *rules, Strings *warnings);

/* build.c: once the operations are sorted, notes which lie in a directory of ours, and watches the covers. */
void view_relate_ops(View *view);
