/* Terminals, as a program in the jail finds them. */
#pragma once

#include <fcntl.h>

/* Opens it for writing, even if an agent has started us without it. -1 if there is none. */
int open_users_terminal(void);

#define OPEN_TERMINAL_MASTER (O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)
/* Opens the slave of a new pseudo-terminal. -1 with errno, also if `master` is -1 or the jail has replaced ptmx. */
int open_terminal_slave(int master);
