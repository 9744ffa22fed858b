/*
 * STATE/runs/ID/looked-v1: what a run with LEARN looked for and was not shown. Each entry is a letter, an absolute path
 * that the jail chose, and a NUL. Nobody has yet checked whether these paths exist.
 */
#pragma once

#define LOOKED_NAME "looked-v1"

enum { LOOKED_SIZE_MAX = 4 * 1024 * 1024 };

typedef enum {
    LOOKED_READ = 'r',
    LOOKED_WRITE = 'w',
    LOOKED_HIDDEN = 'h',    /* a rule hides it */
    LOOKED_FORBIDDEN = 'f', /* no grant could allow it */
    LOOKED_OWN = 'o',       /* the jail made its own in its home or /tmp, and a read-only grant would be in its way */
    LOOKED_FULL = 'x',      /* the last entry of a file that has reached its size */
} LookedKind;
