/* Carries out a launch spec: makes the run's directories, starts the jail and its helpers, waits, and cleans up. */
#pragma once

#include "launch/spec.h"

/*
 * Runs the command with our descriptors (those not close-on-exec), passes on the signals that we get, and returns its
 * wait status. Dies if the jail cannot be built. Call it once, before starting any thread.
 */
int launch(LaunchSpec *spec);

/* Clears what killed runs left on this node. */
void rundir_sweep(void);
/* Until we exit no launch does so. For trial jails, whose throw-away state must not receive a killed run's work. */
void rundir_hold_off_sweeps(void);
