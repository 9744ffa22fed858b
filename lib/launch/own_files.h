/* The list of the files and links that we put in a temporary home, which tells them from the command's work. */
#pragma once

#include "launch/spec.h"

/* In the run's directory. */
#define OWN_FILES_NAME "own-files-v1"

/* The list's content for this launch. */
void own_files_list(const LaunchSpec *spec, Buf *out);
/* Adds what a live grant puts at that place, if `own_dir` is the temporary home. Dies on failure. */
void own_files_add(const LaunchSpec *spec, const char *own_dir, const char *place, const Op *op);

/* Calls `visit` for each listed file or link that is still as we made it. False if the run has no list. */
bool own_files_visit(const char *run_dir, void (*visit)(int dir, const char *name));

/* What we put at an operation's place: a file's content, a link's target, or an empty text for a mount point. */
const char *own_content(const Op *op);
/* Whether the file's content, or the link's target, has that size and hash. */
bool own_file_is_unchanged(int dir, const char *name, uint64_t size, uint64_t hash);

/* own_places.c: makes the file, link or mount point of an operation that lies in a directory of ours. */
void fill_own_place(const Op *op);
