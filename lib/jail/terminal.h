/* The user's terminal, as a program in the jail finds it. */
#pragma once

/* Opens it for writing, even if an agent has started us without it. -1 if there is none. */
int open_users_terminal(void);
