/* The steps of `enter`. Each dies rather than let the command run less confined than planned. */
#pragma once

#include "jail/protocol.h"

void check_confinement(const JailSpec *spec);
void finish_confinement(const JailSpec *spec);

typedef struct {
    int number; /* in the command */
    int fd;
    int original; /* if `fd` was opened afresh: the caller's, whose offset is brought up to date at the end */
} Passed;
typedef LIST(Passed) PassedList;

pid_t start_command(const JailSpec *spec, const Strings *env, const PassedList *passed);

/* Reaps, and passes on signals and stops, until the command ends. Returns its wait status. */
int act_as_init(const JailSpec *spec, pid_t command);

/* Forgets signals that came before there was a command to get them. */
void drop_pending_signals(void);
