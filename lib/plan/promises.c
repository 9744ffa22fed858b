#include "plan/promises.h"

const Promise promises[PROMISE_COUNT] = {
#define PROMISE(id, ...) [PROMISE_##id] = {__VA_ARGS__},
#include "plan/promises.def"
};
