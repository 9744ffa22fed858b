/* bubblewrap can carry out every operation of a view, so nothing needs to be translated for it. */
#include "backend/backend.h"

const Backend bwrap_backend = {.name = "bwrap",
                               .works = FACT_BWRAP,
                               .can_remap = true,
                               .can_mask = true,
                               .can_share_tmp = true,
                               .has_user_namespace = true,
                               .isolates = FACT_BWRAP_NET,
                               .pids = PIDS_AS_INIT};
