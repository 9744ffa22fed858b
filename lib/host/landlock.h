/* Landlock's scopes. The numbers are the kernel's, written here because older headers lack them. */
#pragma once

#include <stdbool.h>

enum { LANDLOCK_ABI_SCOPES = 6 };

/* 0 where there is no Landlock. */
int landlock_abi(void);

/* From now on this process and its children can signal, and reach abstract sockets of, only each other. */
bool landlock_scope_self(void);
