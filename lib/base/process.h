/* Starting and waiting for other programs. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

typedef struct {
    char *const *argv; /* argv[0] is a path: PATH is never searched */
    char *const *env;  /* NULL for an empty environment */
    const char *dir;   /* NULL for "/" */
    const int *fds;    /* fds[i] becomes descriptor i, -1 meaning /dev/null; all others are closed */
    size_t fd_count;   /* those of the standard three that are left out are /dev/null */
    bool own_session;  /* out of reach of the terminal's signals */
    bool outlives_us;  /* otherwise it is killed when the calling thread ends */
    bool is_shielded;  /* it starts with the signals of is_users_signal blocked */
} Spawn;

/*
 * The signals that people and schedulers send to end or to warn a program. Slurm sends them to every process of a job,
 * and our helpers must outlast the user's processes.
 */
bool is_users_signal(int number);

/* Whether SIGTERM has been sent to this process, which blocks it. */
bool was_terminated(void);

/* The child starts with no other signal blocked, and none ignored. -1 with errno if fork or exec failed. */
pid_t spawn(const Spawn *what);

/* The wait status, or -1. */
int wait_for(pid_t pid);

/* Without waiting for it or reaping it. */
bool child_has_ended(pid_t pid);

/* wait_for, for a child with its own session, which is killed at the deadline: -1, ETIMEDOUT. */
int wait_or_kill(pid_t pid, int64_t deadline);

/* Runs it with stdout and stderr appended to `output`; `fds` is not used. Killed at the deadline: -1, ETIMEDOUT. */
int run_captured(const Spawn *what, int64_t deadline, Buf *output);

/* Ends this process as a child with that wait status ended: by the same code or the same signal. */
_Noreturn void exit_like(int wait_status);

/* "was killed by signal 11 (Segmentation fault)" or "exited with status 1". The caller frees. */
char *ending_text(int wait_status);
/* The same, or why it did not run, for a result of run_captured and the errno that came with it. */
char *failure_text(int result);
#define NO_ANSWER_IN_TIME "did not answer in time"

/* bwrap and firejail exit with 128 + N when signal N kills their command. Gives N, or 0. */
int relayed_signal(int wait_status);

/* The status as a shell would give it. */
int shell_status(int wait_status);

typedef LIST(int) Descriptors;
/* Dies if /proc cannot list them. */
Descriptors open_descriptors(void);
/* Dies unless that many more can be opened. */
void require_free_descriptors(size_t count);
/* To the hard limit. False with errno. */
bool raise_descriptor_limit(void);
void close_from(int first);
/* Opens each closed one of 0, 1 and 2, close-on-exec, so that a file that we open later is not taken for it. */
void reserve_standard_descriptors(void);
bool set_inheritable(int fd, bool inheritable);

/* Makes fds[i] descriptor i, -1 meaning /dev/null, and closes all others. For a child about to exec. */
bool arrange_descriptors(const int *fds, size_t count);
