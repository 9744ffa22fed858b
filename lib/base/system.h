/* Time, randomness and where our own files are. */
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include "base/memory.h"

/* Milliseconds on the monotonic clock. Deadlines use the same clock. */
int64_t now_ms(void);
#define NO_DEADLINE INT64_MAX

uint64_t nanoseconds(struct timespec time);
/* In nanoseconds. Dies on failure. */
uint64_t read_clock(clockid_t clock);

typedef LIST(struct pollfd) PollList;
/* What poll() should be given to wake at `deadline`. */
int poll_timeout(int64_t deadline);

/* False with ETIMEDOUT once the deadline has passed. */
bool wait_ready(int fd, short events, int64_t deadline);

/* Now, in UTC, as 2026-01-31T12:00:00.000Z. The caller frees. */
char *time_text(void);

void random_bytes(void *out, size_t size);
char *random_hex(size_t bytes);

const char *host_name(void);

/* The installation that this program belongs to, with symlinks resolved. */
const char *prefix_dir(void);
/* What to tell a user whose helper has died. */
#define HELPER_ADVICE "If nobody killed it, the installation is damaged or was built wrongly; reinstall agent-sandbox"
/* PREFIX/libexec/agent-sandbox/NAME and PREFIX/share/agent-sandbox/NAME; the caller frees. */
char *helper_path(const char *name);
char *share_path(const char *name);
/* Reads PREFIX/share/agent-sandbox/NAME. Dies if it is missing. */
char *shipped_text(const char *name);
