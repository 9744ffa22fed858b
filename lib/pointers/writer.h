/* A writer is a run, or the applying of a draft, from before it can write until its pointers have been reviewed. */
#pragma once

#include "base/text.h"

/* All zero until writer_begin. */
typedef struct {
    char *file;     /* locked for as long as it lives */
    Strings dirs;   /* that it can write */
    Strings stamps; /* of the settings files, which need no parsing at the end if they are as they were */
} PointerWriter;

void writer_begin(PointerWriter *writer, const char *run_id, const Strings *dirs);
/* Before a running jail is given another directory to write. False with errno. */
bool writer_add_dir(const char *run_id, const char *dir);
/* After the last write. Does nothing unless it has begun. */
void writer_end(PointerWriter *writer);
/* Reviews for the writers that were killed. */
void writers_sweep(void);
