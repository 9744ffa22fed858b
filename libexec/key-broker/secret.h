/* A route's real key, and its removal from the answers that the jail receives. */
#pragma once

#include "credential/route.h"

typedef struct {
    char *header;
    Strings spellings;
} Secret;

/* Fetches the key on first use. On failure returns NULL and sets `error`. Any thread may call it. */
const Secret *secret_of(const Routes *routes, const Route *route, Error *error);

/*
 * Overwrites every spelling of the secret with '*'. Returns how many bytes at the end must be held back, because they
 * could be the start of a secret that continues in the next read.
 */
size_t secret_scrub(const Secret *secret, Buf *bytes);
