/*
 * Every jail's seccomp filter answers one made-up ioctl with an error of its own. Unlike a variable, that reaches
 * exactly the processes that are confined, and cannot leak into a tmux server or a job.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/ioctl.h>

enum { JAIL_MARK_REQUEST = 0x6a61696c, JAIL_MARK_ANSWER = ENOTUNIQ };

/* Without the filter, the kernel answers EBADF. */
static inline bool is_in_our_jail(void)
{
    return ioctl(-1, JAIL_MARK_REQUEST, 0) < 0 && errno == JAIL_MARK_ANSWER;
}
