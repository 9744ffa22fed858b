/* The list of the files and links that we put in a temporary home, which tells them from the command's work. */
#pragma once

#include "launch/spec.h"

/* In the run's directory. */
#define OWN_FILES_NAME "own-files-v1"

/* The list's content for this launch. */
void own_files_list(const LaunchSpec *spec, Buf *out);

/* Calls `visit` for each listed file or link that is still as we made it. False if the run has no list. */
bool own_files_visit(const char *run_dir, void (*visit)(int dir, const char *name));
