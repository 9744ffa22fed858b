/* What the verbs diff and apply share. Each step gives false with a reason and errno, and can be taken again. */
#pragma once

#include "draft/draft.h"
#include "guard/guard.h"
#include "verbs.h"

typedef struct {
    Options options;
    Draft draft;
    int real;
    Strings paths; /* relative to the project; empty for all */
    Changes changes;
    size_t held_back; /* conflicts, and whatever else stays in the draft */
    const Plan *plan;
    Guard guard;
} Task;

/* draft_task.c */
Task task_begin(int argc, char **argv, const char *usage);
bool find_changes(Task *task, Error *error);
/* Takes the step or dies. */
void insist(Task *task, bool (*step)(Task *task, Error *error));
/* Dies unless the draft has changed each of the paths. */
void require_paths(const Task *task);
/* The Plan of a launch in the project under today's policy. It is made when it is first needed. */
const Plan *task_plan(Task *task);
/* What a jail could do with that path of the project under today's policy. */
Verdict verdict_on(Task *task, const char *path);
/* Drops the changes for which `is_dropped` is true. */
void drop_changes(Task *task, bool (*is_dropped)(Task *task, const Change *change, void *state), void *state);

/* draft_merge.c: settles the conflicts that a comparison of content or a three-way merge can settle. */
bool merge_conflicts(Task *task, Error *error);

/* draft_git.c: has git bring the draft's commits, and leaves only the changes that are to be written as plain files. */
bool apply_repositories(Task *task, Error *error);
