/* Landlock needs no other program, so the launcher runs `enter` directly. */
#include "kernel/landlock.h"

#include "backend/start/start.h"
#include "base/path.h"

static void start_landlock(BackendStart *start)
{
    if (start->terminal && path_beneath(start->terminal, "/dev"))
        PUSH(&start->spec->grants, (Grant){start->terminal, RIGHTS_TO_DEVICE});
}

static const char *landlock_fix(const char *output)
{
    (void)output;
    return "run agent-sandbox-ctl doctor";
}

const Starter landlock_starter = {&landlock_backend, start_landlock, NULL, landlock_fix};
