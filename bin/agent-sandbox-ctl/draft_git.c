/* Hands a draft's objects, references and index to git, in a jail. The helper jailed-git decides the rest. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/git_state.h"
#include "draft_task.h"
#include "jailed_git.h"
#include "state/find.h"
#include "state/lock.h"

typedef struct {
    Strings changed; /* git directories */
    Strings spared;  /* git directories that the draft deletes, or that policy protects */
} Repositories;

/* Files that the draft committed on a branch which is not checked out. */
typedef struct {
    Strings paths; /* sorted */
    const char *committed;
    int tree;
} Held;

static void spare_deleted(Task *task, Repositories *repositories)
{
    FOR_EACH (change, &task->changes) {
        if (!S_ISDIR(change->real.st_mode) || S_ISDIR(change->drafted.st_mode) ||
            within_any(change->path, &repositories->spared) || !is_repository(task->real, change->path))
            continue;
        strings_add(&repositories->spared, change->path);
        warn("conflict: the draft deletes the repository %s. Apply never removes commits, so delete it yourself if you "
             "no longer need it",
             change->path);
        task->held_back++;
    }
}

/* These hold commits or content that may exist nowhere else. Git removes them itself when they are no longer needed. */
static bool deletes_stored_work(const Change *change)
{
    static const char *const stores[] = {"*/worktrees", "*/lfs/objects", "*/annex/objects"};
    const size_t length = change->drafted.st_mode ? 0 : git_dir_length(change->path);
    for (size_t i = 0; i < COUNT(stores) && length; i++)
        if (fnmatch(stores[i], change->path + length, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

static bool is_left_to_git(Task *task, const Change *change, void *state)
{
    Repositories *repositories = state;
    if (within_any(change->path, &repositories->spared) || deletes_stored_work(change))
        return true;
    AUTO_FREE char *dir = xstrndup(change->path, repository_owning(task->real, change->path));
    if (!*dir || verdict_on(task, dir).access != ACCESS_WRITE)
        return false;
    strings_add_once(&repositories->changed, dir);
    return true;
}

static int text_order(const void *a, const void *b)
{
    return path_compare(*(char *const *)a, *(char *const *)b);
}

static int text_beneath(const void *dir, const void *item)
{
    return path_beneath(*(char *const *)item, *(char *const *)dir) ? 0 : text_order(dir, item);
}

static bool is_held(Task *task, const Change *change, void *state)
{
    (void)task;
    const Held *held = state;
    const bool is_dir = S_ISDIR(change->drafted.st_mode ? change->drafted.st_mode : change->real.st_mode);
    if (!bsearch(&change->path, held->paths.items, held->paths.count, sizeof(char *),
                 is_dir ? text_beneath : text_order))
        return false;
    AUTO_FREE char *committed = path_join(held->committed, change->path);
    if (is_dir)
        return !change->drafted.st_mode;
    AUTO_FREE char *safe = escaped(change->path);
    if (change->drafted.st_mode ? !same_content(held->tree, change->path, AT_FDCWD, committed) : exists(committed))
        warn("the draft changed %s again after committing it. To bring that too, apply again after the merge", safe);
    return true;
}

static void take_answers(Task *task, const Strings *answers, const Workshop *workshop)
{
    AUTO_CLOSE const int tree = open(task->draft.tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *committed = path_join(workshop->work, "committed");
    Held held = {.committed = committed, .tree = tree};
    for (size_t i = 0; i + 1 < answers->count; i += 2) {
        const char *kind = answers->items[i], *text = answers->items[i + 1];
        if (equal(kind, "held"))
            strings_add(&held.paths, text + (*text == '/'));
        else if (equal(kind, "done"))
            say("%s", text);
        else if (++task->held_back)
            warn("conflict: %s", text);
    }
    if (held.paths.count) {
        qsort(held.paths.items, held.paths.count, sizeof(char *), text_order);
        drop_changes(task, is_held, &held);
        task->held_back += !task->held_back;
    }
    strings_free(&held.paths);
}

/* The jail of an apply that was killed may still be at work. Only this host can tell, so it needs no claim. */
static int await_earlier_git(const Draft *draft)
{
    AUTO_FREE char *path = path_join(draft->dir, "git-lock");
    const int lock = lock_open(path, path, HOLD_FOR_COMMAND, true);
    if (lock >= 0)
        lock_release(path);
    return lock;
}

static bool run_git(Task *task, const Strings *repositories, Buf input, Error *error)
{
    AUTO_CLOSE const int lock = await_earlier_git(&task->draft);
    AUTO_STRINGS Strings arguments = {0};
    AUTO_STRINGS Strings answers = {0};
    Workshop workshop;
    bool is_ready = lock > 0 && workshop_make(task->draft.dir, &workshop);
    strings_add(&arguments, short_run_id(task->draft.id));
    for (size_t i = 0; i < repositories->count && is_ready; i++) {
        AUTO_FREE char *dir = format("%s/%zu", workshop.work, i);
        strings_add(&arguments, repositories->items[i]);
        is_ready = export_repository(&task->draft, task->real, repositories->items[i], dir);
    }
    if (!is_ready)
        return fail(error, "cannot prepare the draft's commits in %s: %s", task->draft.dir, strerror(errno));
    const GitJob job = {"apply", &task->options.input, &workshop, arguments, input, lock};
    const bool is_done = run_jailed_git(&job, &answers, error);
    take_answers(task, &answers, &workshop);
    errno = is_done ? 0 : EIO;
    return is_done;
}

bool apply_repositories(Task *task, Error *error)
{
    Repositories repositories = {0};
    AUTO_BUF Buf input = {0};
    FOR_EACH (change, &task->changes) {
        buf_add_string(&input, change->conflicts ? "conflict" : "quiet");
        buf_add_string(&input, change->path);
    }
    spare_deleted(task, &repositories);
    drop_changes(task, is_left_to_git, &repositories);
    const bool is_done = !repositories.changed.count || run_git(task, &repositories.changed, input, error);
    strings_free(&repositories.changed);
    strings_free(&repositories.spared);
    return is_done;
}
