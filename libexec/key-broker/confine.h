#pragma once

/* Installs the seccomp filter. Call it before any thread starts, and before reading anything from the jail. */
void confine(void);
