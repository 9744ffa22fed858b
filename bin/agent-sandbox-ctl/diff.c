/* The verb diff. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "draft/git_state.h"
#include "draft_task.h"
#include "ignored.h"
#include "patch.h"
#include "paths/host.h"

enum { KIND_COUNT = 4 };
static const struct {
    const char *word, *colour;
} kinds[KIND_COUNT] = {{"added", "32"}, {"deleted", "31"}, {"replaced", "35"}, {"changed", "33"}};

static size_t kind_of(const Change *change)
{
    return !change->real.st_mode                                       ? 0
           : !change->drafted.st_mode                                  ? 1
           : (change->real.st_mode ^ change->drafted.st_mode) & S_IFMT ? 2
                                                                       : 3;
}

static bool is_directory(const Change *change)
{
    return S_ISDIR(change->drafted.st_mode ? change->drafted.st_mode : change->real.st_mode);
}

/*
 * Files that git writes during an ordinary commit are summarised in one line. Every other change in .git is listed by
 * name, because the patch does not show it. The patterns are for a repository that the draft made.
 */
static bool is_bookkeeping(const Task *task, const Change *change)
{
    static const char *const trees[] = {"/objects/[0-9a-f][0-9a-f]", "/objects/pack", "/refs", "/logs"};
    static const char *const files[] = {"/objects", "/index", "/HEAD", "/*_HEAD", "/packed-refs", "/COMMIT_EDITMSG"};
    const size_t length = git_dir_length(change->path);
    const char *rest = change->path + length;
    bool is_usual = !*rest && S_ISDIR(change->drafted.st_mode);
    for (size_t i = 0; i < COUNT(trees); i++)
        is_usual |= fnmatch(trees[i], rest, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    for (size_t i = 0; i < COUNT(files); i++)
        is_usual |= fnmatch(files[i], rest, FNM_PATHNAME) == 0;
    return (length && is_usual && !change->conflicts) || repository_owning(task->real, change->path);
}

static char *spelled(const Change *change)
{
    return format("%s%s", change->path, is_directory(change) ? "/" : "");
}

/* A conflict is always listed. So is a new .gitignore, which could otherwise hide itself with all that it names. */
static bool is_folded(const Change *change, const Strings *ignored)
{
    AUTO_FREE char *path = spelled(change);
    AUTO_FREE char *dir = xstrndup(change->path, (size_t)(path_name(change->path) - change->path));
    return !change->conflicts && sorted_have(ignored, path) &&
           (!equal(path_name(change->path), ".gitignore") || sorted_have(ignored, dir));
}

static Strings ignored_changes(const Task *task)
{
    AUTO_CLOSE const int tree = open(task->draft.tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_STRINGS Strings paths = {0};
    FOR_EACH (change, &task->changes)
        if (!git_dir_length(change->path))
            strings_take(&paths, spelled(change));
    return find_ignored(&(IgnoreRules){&task->options.input, task->draft.dir, task->real, tree}, &paths);
}

static void add_change(const Change *change, Buf *out)
{
    const mode_t before = change->real.st_mode, after = change->drafted.st_mode;
    AUTO_FREE char *path = spelled(change);
    AUTO_FREE char *safe = escaped(path);
    buf_format(out, wants_colour(STDOUT_FILENO) ? "\033[%sm%-9s\033[m%s" : "%.0s%-9s%s", kinds[kind_of(change)].colour,
               kinds[kind_of(change)].word, safe);
    if (before && after && (before ^ after) & ACCESSPERMS && !((before ^ after) & S_IFMT))
        buf_format(out, "  (mode %o to %o)", before & ACCESSPERMS, after & ACCESSPERMS);
    buf_text(out, change->conflicts ? "  CONFLICT: changed in the project too\n"
                  : change->merged  ? "  (merges with the project's changes)\n"
                                    : "\n");
}

static void add_ignored_line(const size_t counts[KIND_COUNT], const Strings *ignored, Buf *out)
{
    AUTO_BUF Buf figures = {0};
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        if (counts[kind])
            buf_format(&figures, "%s%zu %s", figures.size ? ", " : "", counts[kind], kinds[kind].word);
    AUTO_FREE char *places = ignored_places(ignored);
    AUTO_FREE char *safe = escaped(places);
    if (figures.size)
        buf_format(out, "and files that git ignores (%s) in %s: apply brings them, --ignored shows them\n",
                   figures.data, safe);
}

static void print_summary(const Task *task, const Strings *ignored)
{
    AUTO_BUF Buf out = {0};
    size_t in_git = 0, folded[KIND_COUNT] = {0};
    FOR_EACH (change, &task->changes) {
        if (is_bookkeeping(task, change))
            in_git++;
        else if (is_folded(change, ignored))
            folded[kind_of(change)]++;
        else
            add_change(change, &out);
    }
    add_ignored_line(folded, ignored, &out);
    if (in_git)
        buf_format(&out, "and %zu of git's own files, such as commits: apply brings them, a patch does not\n", in_git);
    buf_text(&out, task->changes.count ? "" : "no changes\n");
    print_out(&out);
}

static void print_json(const Task *task, const Strings *ignored)
{
    AUTO_BUF Buf out = {0};
    json_open(&out, NULL, '[');
    FOR_EACH (change, &task->changes) {
        const mode_t mode = change->drafted.st_mode ? change->drafted.st_mode : change->real.st_mode;
        json_open(&out, NULL, '{');
        json_text(&out, "path", change->path);
        json_text(&out, "change", kinds[kind_of(change)].word);
        json_text(&out, "type", S_ISDIR(mode) ? "directory" : S_ISLNK(mode) ? "link" : "file");
        json_bool(&out, "conflict", change->conflicts && !repository_owning(task->real, change->path));
        if (change->merged)
            json_bool(&out, "merged", true);
        if (is_folded(change, ignored))
            json_bool(&out, "ignored", true);
        json_close(&out, '}');
    }
    buf_text(&out, "]\n");
    print_out(&out);
}

/* The patch would show the real file, and people paste patches to agents. */
static bool is_hidden(Task *task, const Change *change, void *unused)
{
    (void)unused;
    if (verdict_on(task, change->path).access != ACCESS_MASKED)
        return false;
    AUTO_FREE char *safe = escaped(change->path);
    warn("%s is hidden from jails, so the patch leaves it out", safe);
    return true;
}

static bool show_patch(Task *task, Error *error)
{
    drop_changes(task, is_hidden, NULL);
    Survey survey = *task_plan(task)->survey;
    survey.paths = host_path_map_like(&survey.paths);
    AUTO_FREE char *git = find_program(&survey, "git");
    if (!git)
        die("the patch is made by git, which is not installed; --stat lists the changes without it");
    return print_patch(&task->draft, task->real, &task->changes, git, error);
}

static bool is_left_out(Task *task, const Change *change, void *ignored)
{
    (void)task;
    return is_folded(change, ignored);
}

int verb_diff(int argc, char **argv)
{
    const bool only_summary = take_flag(&argc, argv, "--stat");
    const bool shows_ignored = take_flag(&argc, argv, "--ignored");
    Task task = task_begin(argc, argv, "diff [RUN] [PATH...] [--stat] [--ignored]");
    /* A program that reads the JSON may read our messages with it. */
    if (!task.options.json || isatty(STDERR_FILENO))
        say("the draft %s of %s", task.draft.id, task.draft.project);
    insist(&task, find_changes);
    require_paths(&task);
    insist(&task, merge_conflicts);
    AUTO_STRINGS Strings ignored = shows_ignored ? (Strings){0} : ignored_changes(&task);
    (task.options.json ? print_json : print_summary)(&task, &ignored);
    drop_changes(&task, is_left_out, &ignored);
    if (!task.options.json && !only_summary && task.changes.count)
        insist(&task, show_patch);
    return 0;
}
