/* Asks the `guard` helper, and passes on what it reports to the user and the run's log. */
#pragma once

#include "base/helper.h"
#include "guard/protocol.h"

/* STATE without symlinks. It lives as long as the process. */
const char *guard_state_dir(void);

Buf guard_request(GuardRequest request);

typedef struct {
    bool copies_done, snapshot_done;
    bool has_set_aside;
    bool must_retry;
    Error why; /* if it must */
} GuardOutcome;

/* Hears the answer to its end, and ends the helper. `run_id` is for the advice on what was set aside. */
GuardOutcome guard_hear(Helper *helper, const char *run_id, int log_fd);
/* Both steps, for a request that sets nothing aside. Frees the request. */
GuardOutcome guard_call(Buf *request);
