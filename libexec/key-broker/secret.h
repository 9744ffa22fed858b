/* The real key in one request: where it replaces the stand-in, and its removal from the answer. */
#pragma once

#include "credential/route.h"
#include "request.h"

/* The header of the request that bears the route's stand-in, or NULL. */
const char *stand_in_header(const Route *route, const Request *request);

/* All zero for a request that gets no key. */
typedef struct {
    const Route *route;
    char *key;
    Strings headers; /* each replaces the request's own of that name */
    Strings spellings;
} Secret;

/* Takes over `key`. Fails if it is not known how to send the key in place of this request's stand-in. */
bool secret_make(const Route *route, char *key, const Request *request, Secret *secret, Error *error);
void secret_free(Secret *secret);
#define AUTO_SECRET __attribute__((cleanup(secret_free)))

/* Whether that header of the request gives way to the secret's. */
bool secret_replaces(const Secret *secret, const char *line);

/*
 * Overwrites every spelling of the secret with '*'. Returns how many bytes at the end must be held back, because they
 * could be the start of a secret that continues in the next read.
 */
size_t secret_scrub(const Secret *secret, char *bytes, size_t size);
