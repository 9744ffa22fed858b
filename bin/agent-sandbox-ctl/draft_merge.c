/* Three-way merges of files that changed on both sides. Git gets copies, so it never opens the project's files. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/trees.h"
#include "draft/git_state.h"
#include "draft_task.h"
#include "jailed_git.h"

enum { MERGES_MAX = 5000 };

static bool may_be_settled(Task *task, const Change *change)
{
    const struct stat *real = &change->real, *drafted = &change->drafted;
    return change->conflicts && S_ISREG(real->st_mode) && real->st_size <= MERGED_SIZE_MAX &&
           (!drafted->st_mode || (drafted->st_mode == real->st_mode && drafted->st_size <= MERGED_SIZE_MAX)) &&
           !repository_owning(task->real, change->path) && verdict_on(task, change->path).access == ACCESS_WRITE;
}

static char *side_of(const Workshop *workshop, size_t number, const char *side)
{
    return format("%s/%zu.%s", workshop->work, number, side);
}

static bool export_sides(const Task *task, size_t number, const Workshop *workshop)
{
    const Change *change = &task->changes.items[number];
    AUTO_CLOSE const int tree = open(task->draft.tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *kept = draft_base(&task->draft, change->path);
    AUTO_FREE char *real = side_of(workshop, number, "real");
    AUTO_FREE char *drafted = side_of(workshop, number, "draft");
    AUTO_FREE char *base = side_of(workshop, number, "base");
    return copy_out(task->real, change->path, real) &&
           (!change->drafted.st_mode || copy_out(tree, change->path, drafted)) &&
           (!exists(kept) || copy_out(AT_FDCWD, kept, base));
}

static bool export_views(const Draft *draft, const Strings *repositories, const Workshop *workshop)
{
    bool is_done = true;
    for (size_t i = 0; i < repositories->count && is_done; i++) {
        AUTO_FREE char *view = format("%s/view-%zu", workshop->work, i);
        is_done = export_base_view(draft, repositories->items[i], view);
    }
    return is_done;
}

/* A real file that still has the base's content was only touched. */
static void take_result(Change *change, size_t number, const Workshop *workshop)
{
    AUTO_FREE char *real = side_of(workshop, number, "real");
    AUTO_FREE char *base = side_of(workshop, number, "base");
    AUTO_FREE char *merged = side_of(workshop, number, "merged");
    struct stat info;
    if (same_content(AT_FDCWD, real, AT_FDCWD, base)) {
        change->conflicts = false;
    } else if (lstat(merged, &info) == 0 && S_ISREG(info.st_mode)) {
        change->conflicts = false;
        change->merged = take_pointer(&merged);
    }
}

bool merge_conflicts(Task *task, Error *error)
{
    LIST(size_t) numbers = {0};
    for (size_t i = 0; i < task->changes.count && numbers.count < MERGES_MAX; i++)
        if (may_be_settled(task, &task->changes.items[i]))
            PUSH(&numbers, i);
    if (!numbers.count)
        return true;
    AUTO_FREE size_t *owned = numbers.items;
    AUTO_STRINGS Strings repositories = recorded_repositories(&task->draft);
    AUTO_STRINGS Strings answers = {0};
    AUTO_BUF Buf input = {0};
    Workshop workshop;
    bool is_ready = workshop_make(task->draft.dir, &workshop) && export_views(&task->draft, &repositories, &workshop);
    FOR_EACH (number, &numbers) {
        is_ready = is_ready && export_sides(task, *number, &workshop);
        AUTO_FREE char *name = format("%zu", *number);
        buf_add_string(&input, name);
        buf_add_string(&input, task->changes.items[*number].path);
    }
    if (!is_ready)
        return fail(error, "cannot copy the files to be merged into %s: %s", task->draft.dir, strerror(errno));
    const GitJob job = {"merge", &task->options.input, &workshop, repositories, input, 0};
    if (!run_jailed_git(&job, &answers, error))
        warn("files that changed on both sides are not merged, as %s", error->text);
    else
        FOR_EACH (number, &numbers)
            take_result(&task->changes.items[*number], *number, &workshop);
    return true;
}
