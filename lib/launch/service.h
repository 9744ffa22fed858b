/* What a helper that the launch starts finds on its descriptors. */
#pragma once

enum { SERVICE_SETTINGS_FD = 3, SERVICE_LOG_FD = 4, SERVICE_FIRST_FD = 5 };
