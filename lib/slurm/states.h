/* Reads what squeue and sacct say about jobs' states, for `runs` and `report`. A jail chooses the jobs' names. */
#pragma once

#include "base/text.h"

/* A job, a task or several tasks of an array, or a component of a heterogeneous job. */
typedef struct {
    uint32_t job, raw; /* as in a JobRun */
    const char *tasks; /* "3" or "[4-9:2,20%5]"; NULL if it is no array */
    bool is_follower;  /* a component other than the first */
    const char *cluster, *state, *nodes, *name;
} StateRow;
typedef LIST(StateRow) StateRows;

/*
 * The arguments with which squeue or sacct prints rows. Each field ends with `mark`, which must be random, so that a
 * name cannot pass for further rows.
 */
void states_squeue_arguments(const char *mark, Strings *argv);
void states_sacct_arguments(const char *mark, Strings *argv);
/* Appends rows that point into `text`. */
void states_parse(char *text, const char *mark, StateRows *rows);

/* Whether a job in that state has yet to end, and whether it has processes. */
bool state_is_unfinished(const char *state);
bool state_has_processes(const char *state);

typedef LIST(int64_t) TaskList;
/* Appends the numbers in a row's `tasks`, until the list has `max`. */
void tasks_parse(const char *tasks, size_t max, TaskList *list);
/* Writes ascending numbers as "1-3,7". The caller frees. */
char *tasks_text(const TaskList *list);
