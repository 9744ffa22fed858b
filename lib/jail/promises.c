#include "jail/promises.h"

const Promise promises[PROMISE_COUNT] = {
#define PROMISE(id, ...) [PROMISE_##id] = {__VA_ARGS__},
#include "jail/promises.def"
};
