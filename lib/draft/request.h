/*
 * What the front end asks of the `draft` helper. The helper answers with the draft's directory and tree and the
 * descriptors below. It then waits for one byte, which the launcher sends as it takes over; without it, it undoes its
 * work.
 */
#pragma once

#include "base/wire.h"
#include "draft/draft.h"

enum { DRAFT_USER_FD, DRAFT_MOUNTS_FD, DRAFT_LOCK_FD, DRAFT_FD_COUNT };

typedef struct {
    DraftStore store;
    const char *run_id;
    const char *resumed; /* names the run whose draft is to be used again, or is NULL */
    bool wants_copy;
} DraftRequest;

void draft_request_put(Buf *out, const DraftRequest *request);
bool draft_request_get(Reader in, DraftRequest *request);
