/* The launcher's work on the directories that a project keeps. */
#pragma once

#include "launch/spec.h"

/* In the run's directory: the LaunchSpec's `idle_kept`, so that a killed run's installations are kept too. */
#define IDLE_KEPT_NAME "idle-kept-v1"

/* Removes what earlier launches placed for installations and settings that the user no longer has. */
void kept_tidy(const LaunchSpec *spec);
