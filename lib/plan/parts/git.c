/* What git needs beyond the project directory. `inspect` found the repository, and survey/inspection.c checked it. */
#include <string.h>

#include "base/path.h"
#include "jail/git_settings.h"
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

void add_repository(const Policy *policy, const Survey *survey, Rules *rules)
{
    FOR_EACH (hooks, &survey->found[FINDING_USERS_HOOKS])
        add_path(rules, RULE_READ, hooks->subject, "core.hooksPath");
    if (!survey->repository.top)
        return;
    show_repository(policy, &survey->repository, rules);
    protect_other_worktrees(survey, rules);
}

/* This errs toward a match: "*" crosses directories, and a macro could be used for any file. */
static bool filter_may_apply(const Finding *filter, const char *path)
{
    if (!path_beneath(path, filter->subject))
        return false;
    if (!strchr(filter->text, '/'))
        return starts_with(filter->text, "[attr]") || name_matches(filter->text, path_name(path));
    AUTO_FREE char *pattern = replaced(filter->text + (*filter->text == '/'), "**/", "*");
    return name_matches(pattern, path_relative(path, filter->subject));
}

/* A repository's own filter, such as git-lfs, outranks ours. Git cannot commit a mask that it cannot read. */
void close_filtered_masks(const Survey *survey, Rules *rules)
{
    FOR_EACH (filter, &survey->found[FINDING_GIT_FILTER])
        FOR_EACH (rule, &rules->list)
            if (rule_hides(rule) && !rule->source && filter_may_apply(filter, rule->path))
                rule->source = path_join(survey->places.shared_dir, "closed");
}

static const char *seeded_text(const Survey *survey, const char *path)
{
    static const FindingKind kinds[] = {FINDING_PLAIN_SEED, FINDING_CLEANED_SEED};
    for (size_t i = 0; i < COUNT(kinds); i++)
        FOR_EACH (seed, &survey->found[kinds[i]])
            if (equal(seed->subject, path))
                return seed->text;
    return "";
}

/* Only the copy that the jail gets anyway is used. Which of several files applies is for git to say. */
static const char *users_list(const Policy *policy, const Survey *survey, const char *key, const char *usual_name)
{
    const char *chosen = NULL;
    FOR_EACH (list, &survey->found[FINDING_GIT_LIST]) {
        if (!equal(list->text, key))
            continue;
        if (!list->number || (chosen && !equal(chosen, list->subject)))
            return NULL;
        chosen = list->subject;
    }
    AUTO_FREE char *usual = policy_expand_with(policy, request_trusted_env(&survey->request), usual_name);
    return seeded_text(survey, chosen ? chosen : usual);
}

GitPlan plan_git(const Policy *policy, const Survey *survey, Environment *env)
{
    const Repository *repository = &survey->repository;
    GitPlan git = {.top = repository->top, .git_dir = repository->git_dir, .common_dir = repository->common_dir};
    git.run_dir = survey->inside.run_dir;
    git.users_ignore = users_list(policy, survey, "core/excludesfile", "${XDG_CONFIG_HOME:-~/.config}/git/ignore");
    git.users_attributes =
        users_list(policy, survey, "core/attributesfile", "${XDG_CONFIG_HOME:-~/.config}/git/attributes");
    const char *given = environment_get(env, GIT_PARAMETERS);
    AUTO_FREE char *ours = git_includes(git.run_dir, true);
    AUTO_FREE char *both = git_parameters_join(given && strstr(given, ours) ? NULL : ours, given);
    environment_set(env, GIT_PARAMETERS, both);
    /* A draft is a file system of its own, and git would not look above it for the repository. */
    if (survey->request.draft_tree && repository->top && !equal(repository->top, policy->project))
        environment_set(env, "GIT_DISCOVERY_ACROSS_FILESYSTEM", "1");
    return git;
}
