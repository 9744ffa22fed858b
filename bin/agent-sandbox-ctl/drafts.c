/* The verbs apply, discard and restore. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/jobs.h"
#include "draft_task.h"
#include "pointers/record.h"
#include "pointers/writer.h"
#include "state/find.h"
#include "state/lock.h"
#include "state/places.h"

/* The draft may have been made under a looser policy, so only paths that a jail could write now are applied. */
static bool is_forbidden(Task *task, const Change *change, void *unused)
{
    (void)unused;
    const Verdict verdict = verdict_on(task, change->path);
    if (verdict.access == ACCESS_WRITE)
        return false;
    AUTO_FREE char *rule = verdict.rule ? rule_text(verdict.rule) : xstrdup("policy");
    warn("%s stays in the draft, because of %s; to bring it over, add --rw %s", change->path, rule, verdict.path);
    task->held_back++;
    return true;
}

/* Git goes first, as it decides which committed files belong in the work tree. */
static bool apply_changes(Task *task, Error *error)
{
    size_t conflicts = 0;
    task->held_back = 0;
    if (!find_changes(task, error) || !apply_repositories(task, error))
        return false;
    drop_changes(task, is_forbidden, NULL);
    const bool applied =
        merge_conflicts(task, error) && draft_apply(&task->draft, task->real, &task->changes, &conflicts, error);
    task->held_back += conflicts;
    return applied;
}

/* A draft's pointers are a jail's, and those that the user has made since the last launch must be known first. */
static PointerWriter begin_writing(const Plan *plan, const char *draft_id)
{
    AUTO_FREE char *state = user_state_dir();
    PointerWriter writer;
    if (!record_store(state, &plan->survey->pointers.changes))
        die_errno("cannot write in %s; make room, and run this again", state);
    writer_begin(&writer, draft_id, &plan->survey->writable);
    return writer;
}

/* A job could change the draft while it is applied, and what it wrote later would be lost. */
static void require_no_jobs(const Draft *draft, const Plan *plan)
{
    Error error;
    AUTO_FREE char *live = draft_live_jobs(draft, &plan->survey->slurm.site, &error);
    if (!live)
        die("jobs may still be working in the draft %s: %s. Apply it where squeue shows them. If you are sure that "
            "they "
            "have ended, first remove %s",
            draft->id, error.text, draft_jobs_dir(draft->dir));
    if (*live)
        die("jobs are still queued or running in the draft %s. Wait for them, or end them: scancel %s", draft->id,
            live);
}

int verb_apply(int argc, char **argv)
{
    Task task = task_begin(argc, argv, "apply [RUN] [PATH...]");
    draft_lock(&task.draft);
    lock_release_at_exit(task.draft.dir);
    task.draft.is_being_applied = true;
    say("applying the draft %s to %s", task.draft.id, task.draft.project);
    guard_sweep(false);
    const Plan *plan = task_plan(&task);
    require_no_jobs(&task.draft, plan);
    GuardPlan guarded = plan->guard;
    guarded.wanted.run_id = task.draft.id;
    if (task.paths.count) {
        insist(&task, find_changes);
        require_paths(&task);
    }
    PointerWriter writer = begin_writing(plan, task.draft.id);
    guard_begin(&task.guard, &guarded);
    insist(&task, apply_changes);
    AUTO_FREE char *log_path = run_log_path(task.draft.id);
    AUTO_CLOSE const int log = open(log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    guard_end(&task.guard, log);
    writer_end(&writer);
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
        say("applied %zu change%s to files; the draft %s is %s", task.changes.count, task.changes.count == 1 ? "" : "s",
            task.draft.id, is_done ? "removed" : "kept");
    return task.held_back ? 1 : 0;
}

/* Gives the word that names a draft, or NULL. */
static const char *only_operand(int argc, char **argv, const char *usage, Options *options, DraftStore *store)
{
    Strings operands;
    *options = verb_options(argc, argv, SIZE_MAX, &operands, usage);
    if (operands.count > 1)
        die("usage: agent-sandbox-ctl %s", usage);
    *store = draft_store(policy_anywhere(options));
    return operands.count ? operands.items[0] : NULL;
}

static void warn_of_jobs(const Draft *discarded, Options *options)
{
    if (!draft_has_had_jobs(discarded) || !is_dir(discarded->project))
        return;
    options->input.project_dir = discarded->project;
    options->input.any_project = false;
    Error error;
    AUTO_FREE char *live = draft_live_jobs(discarded, &plan_to_judge(options, NULL)->survey->slurm.site, &error);
    if (live && *live)
        warn("the draft still has jobs. Those that are queued will fail unless you restore it first, and running ones "
             "write into the discarded draft. To end them: scancel %s",
             live);
}

int verb_discard(int argc, char **argv)
{
    Options options;
    DraftStore store;
    const char *word = only_operand(argc, argv, "discard [RUN]", &options, &store);
    Draft draft = draft_choose(store, word);
    if (word && exists(word) && !equal(word, draft.id))
        die("%s is both a path and the name of a draft, and only a whole draft can be discarded. For the draft, write "
            "%s",
            word, draft.id);
    draft_lock(&draft);
    lock_release_at_exit(draft.dir);
    (void)discarded_expire(store);
    draft_discard(store, &draft);
    say("discarded the draft %s. To bring it back within %d days: agent-sandbox-ctl restore %s", draft.id,
        DISCARDED_DAYS, short_run_id(draft.id));
    draft.dir = path_join(discarded_store(store).dir, draft.id);
    warn_of_jobs(&draft, &options);
    return 0;
}

int verb_restore(int argc, char **argv)
{
    Options options;
    DraftStore store;
    const char *word = only_operand(argc, argv, "restore [RUN]", &options, &store);
    if (!draft_exists(discarded_store(store), word))
        die("%s has no discarded draft; they are kept for %d days", word ? word : store.project, DISCARDED_DAYS);
    const Draft draft = draft_choose(discarded_store(store), word);
    draft_restore(store, &draft);
    say("restored the draft %s. Next: agent-sandbox-ctl diff or apply", draft.id);
    return 0;
}
