/* For the helpers that run inside a jail. */
#pragma once

#include "plan/sandbox_info.h"

/* Reads the jail's copy. Dies outside a jail. */
SandboxInfo sandbox_info_load(void);
