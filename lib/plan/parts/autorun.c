/* Which files the auto-run guard makes read-only, and which it compares afterwards. */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"

static bool is_made_read_only(const Policy *policy, const Survey *survey, const Resolved *place, GuardKind kind)
{
    if (place->problem || kind == GUARDED_REPORT || kind == GUARDED_GIT_DIRECTORY ||
        (S_ISDIR(place->info.st_mode) && guard_kind_has_keys(kind)))
        return false;
    if (policy_choice(policy, KEY_AUTORUN_GUARD) == GUARD_LOCK)
        return true;
    const bool in_git_dir = strstr(place->path, "/.git/") || ends_with(place->path, "/.git");
    if (kind == GUARDED_FIXED)
        return in_git_dir || !path_within(place->path, policy->project);
    /* A tracked file stays writable, or a branch switch would stop half way. */
    return kind == GUARDED_FILE && !in_git_dir && tracking_of(survey, place->path) == UNTRACKED;
}

void protect_autorun_files(const Policy *policy, const Survey *survey, Rules *rules)
{
    if (policy_choice(policy, KEY_AUTORUN_GUARD) == GUARD_OFF)
        return;
    /* A person's grant of that very path opts out, unless the admin asked for the guard. */
    const RuleKind kind = policy->admin_set[KEY_AUTORUN_GUARD] ? RULE_DENY : RULE_PROTECT;
    FOR_EACH (found, &survey->autorun) {
        AUTO_RESOLVED Resolved place = resolve(rules->paths, found->file.path);
        if (is_made_read_only(policy, survey, &place, found->file.kind))
            add_rule(rules, (Rule){.kind = kind,
                                   .path = place.path,
                                   .origin = found->origin,
                                   .why = "AUTORUN_GUARD",
                                   .promise = PROMISE_HOOKS});
    }
}

static void add_once(GuardedList *files, Guarded file)
{
    FOR_EACH (known, files)
        if (known->kind == file.kind && equal(known->path, file.path) && (!file.keys || equal(known->keys, file.keys)))
            return;
    file.path = xstrdup(file.path);
    PUSH(files, file);
}

/* Each link on the way is guarded too, as the jail could point it at a file of its own. */
static GuardedList real_paths(const Survey *survey)
{
    GuardedList files = {0};
    FOR_EACH (found, &survey->autorun) {
        const Guarded *file = &found->file;
        AUTO_RESOLVED Resolved place = resolve(&survey->paths, file->path);
        FOR_EACH (link, &place.links)
            add_once(&files,
                     (Guarded){.path = *link, .kind = file->kind == GUARDED_REPORT ? GUARDED_REPORT : GUARDED_FILE});
        add_once(&files, (Guarded){place.path, file->kind, file->keys});
    }
    return files;
}

/* Those are compared when the draft is applied. */
static bool is_in_draft(const Policy *policy, const Survey *survey, const char *path)
{
    return survey->request.draft_tree && path_within(path, policy->project);
}

/* A mount of ours keeps the jail from writing it. */
static bool is_shielded(Verdict verdict)
{
    return verdict.rule && verdict.access != ACCESS_WRITE &&
           (verdict.rule->promise == PROMISE_HOOKS || verdict.rule->promise == PROMISE_PROJECT_SECRETS);
}

/* Only what the jail can change, or could if its mount went, is compared. Granting that very path opts out. */
static bool is_compared(const Policy *policy, const View *view, const char *path)
{
    const Verdict verdict = view_verdict(view, path);
    if (is_shielded(verdict))
        return is_in_writable_tree(view, path);
    return verdict.access == ACCESS_WRITE && (!equal(verdict.path, path) || verdict.rule->kind != RULE_WRITE ||
                                              verdict.rule->automatic || policy->admin_set[KEY_AUTORUN_GUARD]);
}

static bool is_mount_point(const Survey *survey, const View *view, const char *path)
{
    FOR_EACH (op, &view->ops)
        if (equal(op->path, path))
            return survey->backend->can_mask;
    return false;
}

static Sample wanted_sample(const Survey *survey, const View *view, Guarded file)
{
    return (Sample){.what = file,
                    .is_shielded = file.kind == GUARDED_GIT_DIRECTORY ? is_mount_point(survey, view, file.path)
                                                                      : is_shielded(view_verdict(view, file.path))};
}

/* An absent name has no mount, so a denial cannot keep the jail from creating it. The user is told if it appears. */
static void add_absent_denials(const Policy *policy, const Survey *survey, const View *view, Snapshot *wanted)
{
    FOR_EACH (watch, &view->watches)
        if (watch->rule->kind == RULE_DENY && !path_own_type(&survey->paths, watch->path) &&
            !is_in_draft(policy, survey, watch->path) && !within_any(watch->path, &view->rules.new_dirs))
            PUSH(&wanted->samples, (Sample){.what = {.path = watch->path, .kind = GUARDED_DENIED}});
}

GuardPlan plan_guard(const Policy *policy, const Survey *survey, const View *view)
{
    Snapshot wanted = {.run_id = survey->places.run_id, .project = policy->project};
    const GuardedList files =
        policy_choice(policy, KEY_AUTORUN_GUARD) == GUARD_OFF ? (GuardedList){0} : real_paths(survey);
    FOR_EACH (file, &files) {
        if (is_compared(policy, view, file->path) && !is_in_draft(policy, survey, file->path))
            PUSH(&wanted.samples, wanted_sample(survey, view, *file));
        else
            strings_add(&wanted.unguarded, file->path);
    }
    add_absent_denials(policy, survey, view, &wanted);
    FOR_EACH (dir, &survey->found[FINDING_SCANNED_DIR]) {
        strings_add(&wanted.known_dirs, dir->subject);
        wanted.listed_dirs += dir->number != 0;
    }
    /* After a kill the draft is no longer mounted, and the review must not take the real project for it. */
    if (survey->request.draft_tree)
        wanted = (Snapshot){.run_id = wanted.run_id, .project = survey->places.run_dir, .samples = wanted.samples};
    /* A jail that can write above the project could put another directory in its place. Then the path is what counts.
     */
    return (GuardPlan){.wanted = wanted,
                       .copies = plan_copies(policy, survey, view),
                       .git_dir = survey->repository.git_dir,
                       .can_nest = survey->backend->has_user_namespace && can_make_namespaces(policy),
                       .follows_project =
                           !survey->request.draft_tree && verdict_above(view, policy->project).access != ACCESS_WRITE,
                       .is_required = policy->admin_set[KEY_AUTORUN_GUARD]};
}
