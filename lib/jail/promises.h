/* What a jail promises. A Plan says which of them its back end cannot keep, and `verify` tries them all. */
#pragma once

typedef enum {
    PROMISE_NONE,
#define PROMISE(id, ...) PROMISE_##id,
#include "jail/promises.def"
#undef PROMISE
    PROMISE_COUNT
} PromiseId;

typedef struct {
    const char *name, *text, *lack;
} Promise;

extern const Promise promises[PROMISE_COUNT];
