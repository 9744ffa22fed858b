/* Which files the auto-run guard makes read-only, and which it compares afterwards. */
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"

#include "base/glob.h"
#include "paths/map.h"
#include "plan/git.h"
#include "plan/parts.h"

static bool is_made_read_only(const Plan *plan, const Resolved *place, GuardKind kind)
{
    if (place->problem || kind == GUARDED_REPORT || kind == GUARDED_GIT_DIRECTORY ||
        (S_ISDIR(place->info.st_mode) && guard_kind_has_keys(kind)))
        return false;
    if (policy_choice(plan->policy, KEY_AUTORUN_GUARD) == GUARD_LOCK)
        return true;
    const bool in_git_dir = strstr(place->path, "/.git/") || ends_with(place->path, "/.git");
    if (kind == GUARDED_FIXED)
        return in_git_dir || !path_within(place->path, plan->policy->project);
    /* A tracked file stays writable, or a branch switch would stop half way. */
    return kind == GUARDED_FILE && !in_git_dir && repository_tracks(&plan->repository, place->path) == UNTRACKED;
}

static void compare_later(Plan *plan, const char *path, GuardKind kind, const char *names)
{
    FOR_EACH (known, &plan->guarded)
        if (equal(known->path, path) && known->kind == kind && (!names || equal(known->keys, names)))
            return;
    PUSH(&plan->guarded, (Guarded){xstrdup(path), kind, names});
}

static void guard_keys(Plan *plan, const char *path, GuardKind kind, const char *names, Origin origin)
{
    if (policy_choice(plan->policy, KEY_AUTORUN_GUARD) == GUARD_OFF)
        return;
    AUTO_RESOLVED Resolved place = resolve(path);
    FOR_EACH (link, &place.links)
        compare_later(plan, *link, kind == GUARDED_REPORT ? kind : GUARDED_FILE, NULL);
    compare_later(plan, place.path, kind, names);
    /* A person's grant of that very path opts out, unless the admin asked for the guard. */
    const RuleKind rule = plan->policy->admin_set[KEY_AUTORUN_GUARD] ? RULE_DENY : RULE_PROTECT;
    if (is_made_read_only(plan, &place, kind))
        view_add(
            &plan->view,
            (Rule){
                .kind = rule, .path = place.path, .origin = origin, .why = "AUTORUN_GUARD", .promise = PROMISE_HOOKS});
}

void plan_guard_path(Plan *plan, const char *path, GuardKind kind, Origin origin)
{
    guard_keys(plan, path, kind, NULL, origin);
}

static void add_entries(Plan *plan, const Entries *entries)
{
    FOR_EACH (entry, entries) {
        Guarded file;
        AUTO_FREE char *expanded = guarded_parse(entry->text, &file) ? policy_expand(plan->policy, file.path) : NULL;
        AUTO_FREE char *whole = !expanded ? NULL : path_from(plan->policy->project, expanded);
        AUTO_STRINGS Strings paths = whole ? expand_glob(whole) : (Strings){0};
        const bool reachable = whole && (within_any(whole, &plan->writable) || plan->writable.count > 1 ||
                                         policy_choice(plan->policy, KEY_HOME_ACCESS) == HOME_WRITE);
        FOR_EACH (path, &paths)
            if (reachable)
                guard_keys(plan, *path, file.kind, file.keys, entry->origin);
    }
}

/* An inactive agent's files count too: `npm install` can plant a hook for an agent that runs tomorrow. */
void plan_guard(Plan *plan)
{
    add_entries(plan, policy_list(plan->policy, KEY_AUTORUN_FILES));
    FOR_EACH (agent, &plan->policy->agents)
        add_entries(plan, &agent->values[KEY_AGENT_AUTORUN]);
}

/* Those are compared when the draft is applied. */
static bool is_in_draft(const Plan *plan, const char *path)
{
    return plan->request.draft_tree && path_within(path, plan->policy->project);
}

void plan_settle_guard(Plan *plan)
{
    size_t kept = 0;
    FOR_EACH (guarded, &plan->guarded) {
        const Verdict verdict = view_verdict(&plan->view, guarded->path);
        /* Granting that very path is how a person opts out. */
        const bool granted = equal(verdict.path, guarded->path) && verdict.rule && verdict.rule->kind == RULE_WRITE &&
                             !verdict.rule->automatic && !plan->policy->admin_set[KEY_AUTORUN_GUARD];
        const bool is_movable = verdict.access == ACCESS_READ && verdict.rule &&
                                verdict.rule->promise == PROMISE_HOOKS && plan_can_move(plan, guarded->path);
        if ((verdict.access == ACCESS_WRITE || is_movable) && !granted && !is_in_draft(plan, guarded->path))
            plan->guarded.items[kept++] = *guarded;
        else
            strings_add(&plan->unguarded, guarded->path);
    }
    plan->guarded.count = kept;
    /* A denied name that is absent has no mount, so the jail may get there first. */
    FOR_EACH (watch, &plan->view.watches)
        if (watch->rule->kind == RULE_DENY && !exists(watch->path) && !is_in_draft(plan, watch->path) &&
            !within_any(watch->path, &plan->view.new_dirs))
            PUSH(&plan->guarded, (Guarded){watch->path, GUARDED_DENIED, NULL});
    plan->guard = (GuardPlan){{.run_id = plan->run_id,
                               .project = plan->policy->project,
                               .known_dirs = plan->known_dirs,
                               .listed_dirs = plan->listed_dirs,
                               .unguarded = plan->unguarded},
                              plan->repository.git_dir,
                              plan->policy->admin_set[KEY_AUTORUN_GUARD]};
    /* After a kill, the review would find the real project where the draft was. */
    if (plan->request.draft_tree)
        plan->guard.wanted = (Snapshot){.run_id = plan->run_id, .project = plan->run_dir};
    FOR_EACH (file, &plan->guarded)
        PUSH(&plan->guard.wanted.samples, (Sample){.what = *file});
}
