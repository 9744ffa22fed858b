/* What a helper that the launch starts finds on its descriptors. */
#pragma once

#include <signal.h>

enum { SERVICE_SETTINGS_FD = 3, SERVICE_LOG_FD = 4, SERVICE_FIRST_FD = 5 };

/* The launcher's request to finish and exit. SIGTERM stays blocked, as Slurm sends that to all of a job's processes. */
#define SERVICE_END_SIGNAL SIGRTMAX
