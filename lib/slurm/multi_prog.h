/* The file of `srun --multi-prog`: lines of "RANKS PROGRAM ARGUMENT...". The reasons are worded as srun's are. */
#pragma once

#include "base/text.h"

typedef struct {
    uint32_t count;
    bool is_set; /* by an option or by the file. Otherwise Slurm chooses, and `count` is 1 */
} TaskCount;

/* Checks that each task has one program. Unless the count is set, the file may set it. */
bool multi_prog_check(const char *text, TaskCount *tasks, Error *error);

/* Appends the program and arguments of that task. */
bool multi_prog_command(const char *text, uint32_t rank, Strings *command, Error *error);
