#pragma once

#include "formats/git_repository.h"
#include "guard/protocol.h"
#include "guard/snapshot.h"

/* Compares the files with the snapshot, sets aside what would run a program, and reports each such file. */
void review(const Snapshot *snapshot, const char *aside_dir);

/* Sends one report to the launcher. */
void report(GuardNews news, const char *path, const char *text);

/* Restores our right to enter `dir` and the directories above it, which the jail may have taken away with chmod. */
void open_the_way(const char *dir);

/* history.c: whether the file is as a checkout, merge or pull during the run left it. */
bool came_with_checkout(const Snapshot *snapshot, const Repository *repository, const char *path);

/* history.c: the work trees that the index names as submodules, if it changed during the run. */
Strings changed_gitlinks(const Snapshot *snapshot, const Repository *repository);

bool checked_out_since(const Snapshot *snapshot, const Repository *repository);
