/* The processes below this one, found in /proc. A subreaper keeps orphans among them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

typedef LIST(pid_t) Pids;

/* Parents first; the caller frees the items. The trees of `spared`, which may be NULL, are left out. */
Pids descendants(const Pids *spared);
/* Also takes the id of a thread. */
bool is_descendant(pid_t pid);

/* Goes on until a round finds no process that is new. */
void descendants_signal(int number, const Pids *spared);
/* Kills and reaps them all. */
void descendants_end(const Pids *spared);
