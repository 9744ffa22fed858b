/* The steps of `enter`. Each dies rather than let the command run less confined than planned. */
#pragma once

#include "base/descendants.h"
#include "base/system.h"
#include "jail/protocol.h"

void check_confinement(const JailSpec *spec);
/* Applies to `enter` itself and to everything that it starts. */
void give_up_privileges(const JailSpec *spec);
/* Returns a Landlock ruleset, or -1 if this jail does not use Landlock. */
int make_ruleset(const JailSpec *spec);
/* Applies only to the command. Returns the seccomp listener for the syscall supervisor, or -1 if there is none. */
int confine_command(const JailSpec *spec, int ruleset);

bool supervisor_start(const JailSpec *spec, int listener);

typedef struct {
    int number; /* the descriptor's number in the command */
    int fd;
    int original; /* if `fd` was reopened: the inherited descriptor, whose offset is updated at the end; else -1 */
} Passed;
typedef LIST(Passed) PassedList;

pid_t start_command(const JailSpec *spec, int ruleset, const Strings *env, const PassedList *passed);
/* The last steps of a process that is confined and has its descriptors. */
_Noreturn void run_command(const JailSpec *spec, const Strings *env);

/* spawner.c. For the command's process, once it is confined. Takes over the socket, on which each Birth is written. */
void spawner_start(const JailSpec *spec, const Strings *env, int socket);
enum { SPAWNER_ITSELF };
typedef struct {
    int session; /* or SPAWNER_ITSELF */
    pid_t pid;   /* or -errno */
} Birth;

/* sessions.c. The first two take over their socket. */
void sessions_prepare(int spawner_socket);
void session_add(int number, int socket);
/* Returns when sessions_tend is due. */
int64_t sessions_poll_list(PollList *list);
void sessions_tend(void);
void sessions_note_exit(pid_t pid, int status);
/* Ends the spawner, and returns the commands that still run. The caller frees the items. */
Pids sessions_close(void);

/* leftovers.c: tells the launcher of the work that is still running, other than those sessions. */
void report_leftovers(const JailSpec *spec, const Pids *sessions);

/* Reaps orphans, forwards signals and reports stops until the command ends. Returns its wait status. */
int act_as_init(const JailSpec *spec, pid_t command);

/* Tells the launcher the command's wait status, and what our children have used. */
bool report_end(int status);

/* Kills every other process in the jail, and returns when they have all exited. */
void end_the_others(const JailSpec *spec);

/* join.c. Returns in a child, which is in the jail and has no capabilities. Its result is for the next. */
int join_jail(void);
/* Has the first process exit as the command does, and stays until all that the command started has ended. */
_Noreturn void attend_joined(pid_t command, int parent);

/* Blocks all signals, and discards those that arrived before the command existed. */
void drop_pending_signals(void);
