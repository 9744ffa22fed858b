/* Chooses the draft and the changes that diff or apply acts on. */
#include "draft_task.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "kernel/namespaces.h"
#include "state/find.h"

static char *in_project(const Draft *draft, const char *word)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *base = here && path_within(here, draft->project) ? here : draft->project;
    AUTO_FREE char *whole = path_from(base, word);
    AUTO_FREE char *tidy = path_tidy(whole);
    if (!path_within(tidy, draft->project) || strstr(tidy, "/../") || ends_with(tidy, "/.."))
        die("%s is not in %s; name paths in the project, without ..", word, draft->project);
    return xstrdup(path_relative(tidy, draft->project));
}

static bool is_path_in(const Draft *draft, const char *word)
{
    AUTO_FREE char *path = in_project(draft, word);
    AUTO_FREE char *real = path_join(draft->project, path);
    AUTO_FREE char *drafted = path_join(draft->tree, path);
    return exists(real) || exists(drafted);
}

/* A word that names a draft may also be a path in it, or in the draft that would be the default. */
static void refuse_ambiguous(DraftStore store, const Draft *named, const char *word)
{
    const Draft usual = draft_exists(store, NULL) ? draft_choose(store, NULL) : *named;
    if (exists(word) || is_path_in(named, word) || is_path_in(&usual, word))
        die("%s is both a path and the name of a draft. For the path, write ./%s; for the draft, write %s", word, word,
            equal(word, named->id) ? short_run_id(named->id) : named->id);
}

/* A project that was moved to another file system, or whose draft is from 0.1.0, is not recognised by itself. */
static void open_project(Task *task, const char *here)
{
    Draft *draft = &task->draft;
    if (task->options.input.project_dir && !exists(draft->project))
        draft->project = here;
    task->options.input.project_dir = draft->project;
    task->options.input.any_project = false;
    task->real = open_no_links(AT_FDCWD, draft->project, O_RDONLY | O_DIRECTORY, 0);
    if (task->real < 0)
        die("the project %s of the draft %s cannot be opened: %s. If it has moved, add --project-dir with its new path",
            draft->project, draft->id, strerror(errno));
}

Task task_begin(int argc, char **argv, const char *usage)
{
    Strings operands;
    Task task = {.options = verb_options(argc, argv, SIZE_MAX, &operands, usage)};
    const DraftStore store = draft_store(policy_anywhere(&task.options));
    const bool names_run = operands.count && draft_exists(store, operands.items[0]);
    task.draft = draft_find(store, names_run ? operands.items[0] : NULL);
    if (names_run)
        refuse_ambiguous(store, &task.draft, operands.items[0]);
    open_project(&task, store.project);
    for (size_t i = names_run; i < operands.count; i++)
        strings_take(&task.paths, in_project(&task.draft, operands.items[i]));
    return task;
}

const Plan *task_plan(Task *task)
{
    if (!task->plan)
        task->plan = plan_to_judge(&task->options, NULL);
    return task->plan;
}

Verdict verdict_on(Task *task, const char *path)
{
    AUTO_FREE char *whole = path_join(task->draft.project, path);
    return view_verdict(&task_plan(task)->view, whole);
}

void drop_changes(Task *task, bool (*is_dropped)(Task *task, const Change *change, void *state), void *state)
{
    size_t kept = 0;
    FOR_EACH (change, &task->changes)
        if (!is_dropped(task, change, state))
            task->changes.items[kept++] = *change;
    task->changes.count = kept;
}

/* Choosing a path also chooses the new directories above it. */
static bool is_chosen(const Change *change, const char *path)
{
    return !*path || path_within(change->path, path) ||
           (path_within(path, change->path) && S_ISDIR(change->drafted.st_mode) && !S_ISDIR(change->real.st_mode));
}

bool find_changes(Task *task, Error *error)
{
    Changes all = {0};
    const bool found = draft_changes(&task->draft, task->real, &all, error);
    task->changes.count = 0;
    FOR_EACH (change, &all) {
        bool chosen = !task->paths.count;
        FOR_EACH (path, &task->paths)
            chosen |= is_chosen(change, *path);
        if (chosen)
            PUSH(&task->changes, *change);
    }
    free(all.items);
    return found;
}

/*
 * The jail may have removed the owner's permissions from its files. On EACCES, retries in a user namespace, where the
 * owner can bypass them.
 */
void insist(Task *task, bool (*step)(Task *task, Error *error))
{
    Error error, unused;
    if (!step(task, &error) && !(errno == EACCES && user_namespace_enter(0, &unused) && step(task, &error))) {
        guard_end(&task->guard, -1);
        die("%s. The draft is as it was: fix that, and run this again", error.text);
    }
}

void require_paths(const Task *task)
{
    FOR_EACH (path, &task->paths) {
        bool is_changed = false;
        FOR_EACH (change, &task->changes)
            is_changed |= !**path || path_within(change->path, *path);
        if (!is_changed)
            die_with(1, "%s is neither a draft nor a path that %s has changed; see agent-sandbox-ctl diff --stat",
                     *path, task->draft.id);
    }
}
