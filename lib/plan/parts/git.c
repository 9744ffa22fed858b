/* What git needs beyond the project directory. `inspect` found the repository, and survey/inspection.c checked it. */
#include "base/path.h"
#include "plan/parts.h"

#define WHY "the project's repository"

Tracking tracking_of(const Survey *survey, const char *path)
{
    FOR_EACH (file, &survey->found[FINDING_TRACKED])
        if (equal(file->subject, path))
            return file->number == TRACKED ? TRACKED : TRACKING_UNKNOWN;
    return UNTRACKED;
}

/* Started in a subdirectory, the rest of the work tree shows read-only, or git would take it for deleted. */
static void show_repository(const Policy *policy, const Repository *repository, Rules *rules)
{
    const bool writable = policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE;
    if (!equal(repository->top, policy->project))
        add_path(rules, RULE_READ, repository->top, WHY);
    if (!path_within(repository->common_dir, policy->project))
        add_path(rules, writable ? RULE_WRITE : RULE_READ, repository->common_dir, WHY);
}

/* Git inside cannot see the other worktrees, and `git worktree prune` would take them for deleted. */
static void protect_other_worktrees(const Survey *survey, Rules *rules)
{
    FOR_EACH (other, &survey->found[FINDING_OTHER_WORKTREE])
        if (!within_any(other->text, &survey->writable))
            add_rule(rules, (Rule){.kind = RULE_PROTECT,
                                   .path = other->subject,
                                   .why = "another worktree's state",
                                   .promise = PROMISE_HOOKS});
}

void add_repository(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    FOR_EACH (hooks, &survey->found[FINDING_USERS_HOOKS])
        add_path(rules, RULE_READ, hooks->subject, "core.hooksPath");
    if (!survey->repository.top)
        return;
    show_repository(policy, &survey->repository, rules);
    protect_other_worktrees(survey, rules);
    if (!survey->memory.known)
        FOR_EACH (config, &survey->found[FINDING_SIGNS_COMMITS])
            notice(notices, "%s signs commits, and signing keys are hidden; commit inside with --no-gpg-sign",
                   config->subject);
}
