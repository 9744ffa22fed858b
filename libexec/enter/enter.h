/* The steps of `enter`. Each dies rather than let the command run less confined than planned. */
#pragma once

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

/* Reaps orphans, forwards signals and reports stops until the command ends. Returns its wait status. */
int act_as_init(const JailSpec *spec, pid_t command);

/* Kills every other process in the jail, and returns when they have all exited. */
void end_the_others(const JailSpec *spec);

/* Blocks all signals, and discards those that arrived before the command existed. */
void drop_pending_signals(void);
