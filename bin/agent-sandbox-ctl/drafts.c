/* The verbs diff, apply and discard. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "guard/guard.h"
#include "kernel/namespaces.h"
#include "patch.h"
#include "paths/host.h"
#include "state/places.h"
#include "verbs.h"

typedef struct {
    Options options;
    Draft draft;
    int real;
    Strings paths; /* relative to the project; empty for all */
    Changes changes;
    size_t held_back;
    const Plan *plan;
    Guard guard;
} Task;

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

static Task begin(int argc, char **argv, const char *usage)
{
    Strings operands;
    Task task = {.options = verb_options(argc, argv, SIZE_MAX, &operands, usage)};
    const Policy *policy = policy_anywhere(&task.options);
    const bool names_run = operands.count && draft_exists(draft_store(policy), operands.items[0]);
    task.draft = draft_find(draft_store(policy), names_run ? operands.items[0] : NULL);
    for (size_t i = names_run; i < operands.count; i++)
        strings_take(&task.paths, in_project(&task.draft, operands.items[i]));
    task.options.input.project_dir = task.draft.project;
    task.options.input.any_project = false;
    task.real = open_no_links(AT_FDCWD, task.draft.project, O_RDONLY | O_DIRECTORY, 0);
    if (task.real < 0)
        die_errno("the draft's files are in %s, but its project %s cannot be opened", task.draft.tree,
                  task.draft.project);
    return task;
}

/* Choosing a path also chooses the new directories above it. */
static bool is_chosen(const Change *change, const char *path)
{
    return !*path || path_within(change->path, path) ||
           (path_within(path, change->path) && S_ISDIR(change->drafted.st_mode) && !S_ISDIR(change->real.st_mode));
}

static bool find_changes(Task *task, Error *error)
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
static void insist(Task *task, bool (*work)(Task *task, Error *error))
{
    Error error, unused;
    if (!work(task, &error) && !(errno == EACCES && user_namespace_enter(0, &unused) && work(task, &error))) {
        guard_end(&task->guard, -1);
        die("%s. The draft is as it was: fix that, and run this again", error.text);
    }
}

static void require_paths(const Task *task)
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

static const struct {
    const char *word, *colour;
} kinds[] = {{"added", "32"}, {"deleted", "31"}, {"replaced", "35"}, {"changed", "33"}};

static size_t kind_of(const Change *change)
{
    return !change->real.st_mode                                       ? 0
           : !change->drafted.st_mode                                  ? 1
           : (change->real.st_mode ^ change->drafted.st_mode) & S_IFMT ? 2
                                                                       : 3;
}

/*
 * Files that git writes during an ordinary commit are summarised in one line. Every other change in .git is listed by
 * name, because the patch does not show it.
 */
static bool is_bookkeeping(const Change *change)
{
    static const char *const usual[] = {
        "",       "/objects", "/objects/?[0-9a-f]", "/objects/?[0-9a-f]/*", "/objects/pack*", "/refs*", "/logs*",
        "/index", "/*HEAD",   "/packed-refs",       "/COMMIT_EDITMSG"};
    const size_t length = git_dir_length(change->path);
    for (size_t i = 0; i < COUNT(usual) && length && !change->conflicts; i++)
        if (name_matches(usual[i], change->path + length) && (i || S_ISDIR(change->drafted.st_mode)))
            return true;
    return false;
}

static void print_summary(const Changes *changes)
{
    const bool coloured = wants_colour(STDOUT_FILENO);
    AUTO_BUF Buf out = {0};
    size_t in_git = 0;
    FOR_EACH (change, changes) {
        const mode_t before = change->real.st_mode, after = change->drafted.st_mode;
        AUTO_FREE char *safe = escaped(change->path);
        in_git += is_bookkeeping(change);
        if (is_bookkeeping(change))
            continue;
        buf_format(&out, coloured ? "\033[%sm%-9s\033[m%s%s" : "%.0s%-9s%s%s", kinds[kind_of(change)].colour,
                   kinds[kind_of(change)].word, safe, S_ISDIR(after ? after : before) ? "/" : "");
        if (before && after && (before ^ after) & ACCESSPERMS && !((before ^ after) & S_IFMT))
            buf_format(&out, "  (mode %o to %o)", before & ACCESSPERMS, after & ACCESSPERMS);
        buf_text(&out, change->conflicts ? "  CONFLICT: changed in the project too\n" : "\n");
    }
    if (in_git)
        buf_format(&out, "and %zu of git's own files, such as commits: apply brings them, a patch does not\n", in_git);
    buf_text(&out, changes->count ? "" : "no changes\n");
    print_out(&out);
}

static void print_json(const Changes *changes)
{
    AUTO_BUF Buf out = {0};
    json_open(&out, NULL, '[');
    FOR_EACH (change, changes) {
        const mode_t mode = change->drafted.st_mode ? change->drafted.st_mode : change->real.st_mode;
        json_open(&out, NULL, '{');
        json_text(&out, "path", change->path);
        json_text(&out, "change", kinds[kind_of(change)].word);
        json_text(&out, "type", S_ISDIR(mode) ? "directory" : S_ISLNK(mode) ? "link" : "file");
        json_bool(&out, "conflict", change->conflicts);
        json_close(&out, '}');
    }
    buf_text(&out, "]\n");
    print_out(&out);
}

static bool show_patch(Task *task, Error *error)
{
    Survey survey = *plan_to_judge(&task->options, NULL)->survey;
    survey.paths = host_path_map_like(&survey.paths);
    AUTO_FREE char *git = find_program(&survey, "git");
    if (!git)
        die("the patch is made by git, which is not installed; --stat lists the changes without it");
    return print_patch(&task->draft, task->real, &task->changes, git, error);
}

int verb_diff(int argc, char **argv)
{
    const bool only_summary = take_flag(&argc, argv, "--stat");
    Task task = begin(argc, argv, "diff [RUN] [PATH...] [--stat]");
    insist(&task, find_changes);
    require_paths(&task);
    (task.options.json ? print_json : print_summary)(&task.changes);
    if (!task.options.json && !only_summary && task.changes.count)
        insist(&task, show_patch);
    return 0;
}

/* The draft may have been made under a looser policy, so only paths that a jail could write now are applied. */
static void hold_back_forbidden(Task *task)
{
    size_t kept = 0;
    task->held_back = 0;
    FOR_EACH (change, &task->changes) {
        AUTO_FREE char *path = path_join(task->draft.project, change->path);
        const Verdict verdict = view_verdict(&task->plan->view, path);
        AUTO_FREE char *rule = verdict.rule ? rule_text(verdict.rule) : xstrdup("policy");
        if (verdict.access == ACCESS_WRITE)
            task->changes.items[kept++] = *change;
        else if (++task->held_back)
            warn("%s stays in the draft, because of %s; to bring it over, add --rw %s", change->path, rule,
                 verdict.path);
    }
    task->changes.count = kept;
}

static bool apply_changes(Task *task, Error *error)
{
    size_t conflicts = 0;
    if (!find_changes(task, error))
        return false;
    hold_back_forbidden(task);
    const bool applied = draft_apply(&task->draft, task->real, &task->changes, &conflicts, error);
    task->held_back += conflicts;
    return applied;
}

int verb_apply(int argc, char **argv)
{
    Task task = begin(argc, argv, "apply [RUN] [PATH...]");
    draft_lock(&task.draft);
    guard_sweep();
    task.plan = plan_to_judge(&task.options, NULL);
    GuardPlan guarded = task.plan->guard;
    guarded.wanted.run_id = task.draft.id;
    if (task.paths.count) {
        insist(&task, find_changes);
        require_paths(&task);
    }
    guard_begin(&task.guard, &guarded);
    insist(&task, apply_changes);
    AUTO_FREE char *run = run_state_dir(task.draft.id);
    AUTO_FREE char *log_path = path_join(run, "log.jsonl");
    AUTO_CLOSE const int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    guard_end(&task.guard, log);
    const bool is_done = !task.paths.count && !task.held_back;
    if (is_done && syncfs(task.real) < 0)
        die_errno("the draft is kept, as %s may not have been written", task.draft.project);
    if (is_done)
        draft_remove(&task.draft);
    else if (!draft_save(&task.draft))
        warn("cannot update %s (%s), so what was applied may later show as a conflict", task.draft.dir,
             strerror(errno));
    if (task.held_back)
        say("applied all but %zu of the changes; the draft %s is kept until you discard it", task.held_back,
            task.draft.id);
    else
        say("applied %zu change%s; the draft %s is %s", task.changes.count, task.changes.count == 1 ? "" : "s",
            task.draft.id, is_done ? "removed" : "kept");
    return task.held_back ? 1 : 0;
}

int verb_discard(int argc, char **argv)
{
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "discard [RUN]");
    if (operands.count > 1)
        die("usage: agent-sandbox-ctl discard [RUN]");
    const Draft draft = draft_find(draft_store(policy_anywhere(&options)), operands.count ? operands.items[0] : NULL);
    draft_lock(&draft);
    draft_remove(&draft);
    say("discarded the draft %s", draft.id);
    return 0;
}
