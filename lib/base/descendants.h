/* Finds this process's descendants in /proc. Orphans are included only if this process is a subreaper. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

typedef LIST(pid_t) Pids;

/* Every process in /proc but this one. The caller frees the items. */
Pids other_processes(void);
/* Parents first; the caller frees the items. The trees of `spared`, which may be NULL, are left out. */
Pids descendants(const Pids *spared);
/* `pid` may also be a thread id. */
bool is_descendant(pid_t pid);

/* Repeats until a pass finds no new process, to catch children that were forked meanwhile. */
void descendants_signal(int number, const Pids *spared);
/* Kills and reaps them all. */
void descendants_end(const Pids *spared);
