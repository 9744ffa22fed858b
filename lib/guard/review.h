#pragma once

#include "guard/snapshot.h"

/* Compares the files with the snapshot, sets aside what would run a program, and tells the user. */
void review(const Snapshot *snapshot, int log_fd);

/* history.c: whether the file is as a checkout, merge or pull during the run left it. */
bool came_with_checkout(const Snapshot *snapshot, const Repository *repository, const char *path);

/* history.c: the work trees that the index names as submodules, if it changed during the run. */
Strings changed_gitlinks(const Snapshot *snapshot, const Repository *repository);

bool checked_out_since(const Snapshot *snapshot, const Repository *repository);
