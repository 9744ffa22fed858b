/* A route's real key, and keeping it out of what the jail is sent. */
#pragma once

#include "credential/route.h"

typedef struct {
    char *header;
    Strings spellings;
} Secret;

/* Runs the route's command the first time. NULL with the reason. Any thread may call it. */
const Secret *secret_of(const Routes *routes, const Route *route, Error *error);

/* Overwrites each spelling, and gives the number of bytes at the end that could be the start of another. */
size_t secret_scrub(const Secret *secret, Buf *bytes);
