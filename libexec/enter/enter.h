/* The steps of `enter`. Each dies rather than let the command run less confined than planned. */
#pragma once

#include "jail/protocol.h"

void check_confinement(const JailSpec *spec);
/* For `enter` itself, and all that it starts. */
void give_up_privileges(const JailSpec *spec);
/* -1 if Landlock has nothing to do. */
int make_ruleset(const JailSpec *spec);
/* For the command alone. Returns the descriptor on which the broker hears of its calls, or -1. */
int confine_command(const JailSpec *spec, int ruleset);

bool supervisor_start(const JailSpec *spec, int listener);

typedef struct {
    int number; /* in the command */
    int fd;
    int original; /* if `fd` was opened afresh: the caller's, whose offset is brought up to date at the end */
} Passed;
typedef LIST(Passed) PassedList;

pid_t start_command(const JailSpec *spec, int ruleset, const Strings *env, const PassedList *passed);

/* Reaps, and passes on signals and stops, until the command ends. Returns its wait status. */
int act_as_init(const JailSpec *spec, pid_t command);

/* Returns when they have gone. */
void end_the_others(const JailSpec *spec);

/* Forgets signals that came before there was a command to get them. */
void drop_pending_signals(void);
