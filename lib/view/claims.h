/* The first half of settling a view: each rule is tied to the real path that it means, and one wins at each path. */
#pragma once

#include "paths/map.h"
#include "view/view.h"

typedef struct {
    const Rule *rule;
    Resolved place;
    bool to_be_made; /* the launch makes it; place.info has its type */
} Claim;

typedef struct {
    LIST(Claim) list; /* sorted by path, and at each path the winner first */
} Claims;

Claims claims_gather(View *view, Strings *warnings);

bool rule_grants(const Rule *rule);
bool rule_hides(const Rule *rule);
/* "KEY (FILE:LINE)"; the caller frees. */
char *rule_text(const Rule *rule);
