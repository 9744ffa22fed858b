/*
 * Exclusive locks on files that several hosts may share. They are flock locks where the file system has those. Where
 * it has none, the holder also leaves a claim beside the file, which lock_release removes.
 */
#pragma once

#include <stdbool.h>

/* How long a lock is held. It decides when other hosts may take the claim of a killed holder for stale. */
typedef enum {
    HOLD_BRIEFLY,      /* for a few system calls */
    HOLD_UNAIDED,      /* the same, where there is no runtime directory, as in a jail. It leaves no trace */
    HOLD_FOR_COMMAND,  /* while another program runs */
    HOLD_WHILE_ALIVE,  /* briefly, or else with lock_keep_alive */
    HOLD_INDEFINITELY, /* for as long as a run can take, also by other processes */
} Hold;

/*
 * Locks the open file `fd`. All who contend for it give the same `name`, usually its path. Returns a new descriptor,
 * which holds the lock and can be passed on, or -1 with errno. That is EWOULDBLOCK if the lock is another's.
 */
int lock_take(int fd, const char *name, Hold hold, bool waits);
/* The same for a file that serves only as a lock. It is made if it is absent. */
int lock_open(const char *path, const char *name, Hold hold, bool waits);
/* If the lock has a claim, starts a thread that renews it. */
void lock_keep_alive(const char *name);
/* Only the holder may call this, before it closes the descriptor. Without it, other hosts wait for the claim to age. */
void lock_release(const char *name);
/* Has exit() call lock_release. A process can ask this for one lock. */
void lock_release_at_exit(const char *name);
/* Releases that lock, for a process that ends with _exit. */
void lock_release_now(void);

/* The path of the claim, if there is one; else NULL. The caller frees. */
char *lock_claim(const char *name);

/* Whether that error from flock says that the file system has no locks. */
bool means_no_flock(int cause);
