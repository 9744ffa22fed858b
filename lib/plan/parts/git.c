/* What git needs beyond the project directory, and what in a repository must be guarded. */
#include "plan/git.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "guard/git_files.h"
#include "plan/parts.h"
#include "policy/redact.h"

enum { INCLUDE_DEPTH_MAX = 5 };

static char *from_setting(const Plan *plan, const char *base, const char *value)
{
    AUTO_FREE char *path =
        starts_with(value, "~/") ? path_join(plan->policy->user.home, value + 2) : path_from(base, value);
    return path_tidy(path);
}

static void warn_about_config(Plan *plan, const char *path, const char *text, bool is_users)
{
    AUTO_STRINGS Strings signs = strcasestr(text, "gpgsign") ? git_config_values(text, "commit/gpgsign") : (Strings){0};
    if (strings_have(&signs, "true") && plan->repository.top && !plan->memory.known)
        plan_warn(plan, "%s signs commits, and signing keys are hidden; commit inside with --no-gpg-sign", path);
    AUTO_FREE char *clean = !is_users && strchr(text, '@') ? without_secrets(plan->policy, text) : NULL;
    if (clean && !equal(clean, text))
        plan_warn(plan, "%s seems to hold a credential, which the jail can read; move it to a credential helper", path);
}

/* Only the user's own files bring anything into the view: a repository's configuration is the jail's to write. */
static void follow_config(Plan *plan, const char *path, bool is_users, int depth)
{
    static const char *const includes[] = {"include/path", "includeif/*/path"};
    static const char *const companions[] = {"core/excludesfile", "core/attributesfile", "commit/template"};
    AUTO_FREE char *text = depth < INCLUDE_DEPTH_MAX ? plan_read_file(plan, path) : NULL;
    AUTO_FREE char *dir = path_parent(path);
    is_users &= text && view_tainted(&plan->view, path) != TAINTED;
    for (size_t i = 0; text && i < COUNT(includes) + (is_users ? COUNT(companions) : 0); i++) {
        AUTO_STRINGS Strings values =
            git_config_values(text, i < COUNT(includes) ? includes[i] : companions[i - COUNT(includes)]);
        FOR_EACH (value, &values) {
            AUTO_FREE char *named = from_setting(plan, dir, *value);
            if (is_users)
                plan_seed(plan, named, (Origin)BUILT_IN);
            if (i < COUNT(includes)) {
                plan_guard_path(plan, named, GUARDED_GIT, (Origin)BUILT_IN);
                follow_config(plan, named, is_users, depth + 1);
            }
        }
    }
    if (text)
        warn_about_config(plan, path, text, is_users);
    AUTO_STRINGS Strings hooks = git_config_values(text, "core/hookspath");
    FOR_EACH (value, &hooks) {
        AUTO_FREE char *named =
            from_setting(plan, plan->repository.top ? plan->repository.top : plan->policy->project, *value);
        if (is_users && !path_within(plan->home, named))
            view_rule(&plan->view, RULE_READ, named, "core.hooksPath");
        plan_guard_path(plan, named, GUARDED_DIR, (Origin)BUILT_IN);
    }
}

static void follow_users_config(Plan *plan)
{
    static const char *const names[] = {".gitconfig", ".config/git/config"};
    for (size_t i = 0; i < COUNT(names); i++) {
        AUTO_FREE char *path = path_join(plan->policy->user.home, names[i]);
        if (entries_have(policy_list(plan->policy, KEY_HOME_SEEDED_FILES), path))
            follow_config(plan, path, true, 0);
        plan_guard_path(plan, path, GUARDED_GIT, (Origin)BUILT_IN);
    }
}

/* A repository at home or above, as for dotfiles, is not this project's. */
static bool may_be_shown(const Plan *plan, const char *dir)
{
    AUTO_FREE char *top = ends_with(dir, "/.git") ? path_parent(dir) : xstrdup(dir);
    return project_is_possible(plan->policy, top) && project_is_allowed(plan->policy, top);
}

/* Started in a subdirectory, the rest of the work tree shows read-only, or git would take it for deleted. */
static void show_repository(Plan *plan)
{
    const Repository *repository = &plan->repository;
    const bool writable = policy_choice(plan->policy, KEY_PROJECT_ACCESS) == PROJECT_WRITE;
    if (!equal(repository->top, plan->policy->project))
        view_rule(&plan->view, RULE_READ, repository->top, "the project's repository");
    if (path_within(repository->common_dir, plan->policy->project))
        return;
    view_rule(&plan->view, writable ? RULE_WRITE : RULE_READ, repository->common_dir, "the project's repository");
    if (writable) {
        strings_add(&plan->view.tainted, repository->common_dir);
        strings_add(&plan->writable, repository->common_dir);
    }
}

/* A nested repository gets no mount, which would keep it from being moved or removed. */
static void guard_git_dir(Plan *plan, const char *git_dir, bool nested)
{
    const GuardedList files = git_dir_files(git_dir);
    plan_guard_path(plan, git_dir, GUARDED_GIT_DIRECTORY, (Origin)BUILT_IN);
    FOR_EACH (file, &files)
        plan_guard_path(plan, file->path, nested && file->kind == GUARDED_FIXED ? GUARDED_DIR : file->kind,
                        (Origin)BUILT_IN);
    AUTO_FREE char *config = path_join(git_dir, "config");
    follow_config(plan, config, false, 0);
}

/* Git inside cannot see the other worktrees, and `git worktree prune` would take them for deleted. */
static void protect_other_worktrees(Plan *plan)
{
    AUTO_FREE char *worktrees = path_join(plan->repository.common_dir, "worktrees");
    AUTO_STRINGS Strings dirs = git_dir_entries(worktrees);
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *pointer = path_join(*dir, "gitdir");
        AUTO_FREE char *text = read_text(AT_FDCWD, pointer);
        if (text && !equal(*dir, plan->repository.git_dir) && !within_any(text, &plan->writable))
            view_add(&plan->view, (Rule){.kind = RULE_PROTECT,
                                         .path = *dir,
                                         .why = "another worktree's state",
                                         .promise = PROMISE_HOOKS});
    }
}

void plan_nested_repositories(Plan *plan)
{
    const char *top = plan->repository.top ? plan->repository.top : plan->policy->project;
    AUTO_FREE char *list = path_join(top, ".gitmodules");
    AUTO_FREE char *text = plan_read_file(plan, list);
    AUTO_STRINGS Strings names = git_config_values(text, "submodule/*/path");
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = from_setting(plan, top, *name);
        AUTO_FREE char *dot_git = path_join(path, ".git");
        if (exists(dot_git))
            strings_add_once(&plan->nested_repositories, path);
    }
    FOR_EACH (path, &plan->memory.repositories)
        strings_add_once(&plan->nested_repositories, *path);
    FOR_EACH (path, &plan->nested_repositories) {
        AUTO_FREE char *dot_git = path_join(*path, ".git");
        if (equal(*path, top) || equal(*path, plan->policy->project) || !exists(dot_git))
            continue;
        if (is_dir(dot_git))
            guard_git_dir(plan, dot_git, true);
        else
            plan_guard_path(plan, dot_git, GUARDED_FILE, (Origin)BUILT_IN);
    }
}

void plan_find_repository(Plan *plan)
{
    const Repository found = repository_around(plan->policy->project);
    if (found.top && may_be_shown(plan, found.top) && may_be_shown(plan, found.common_dir))
        plan->repository = found;
}

void plan_git(Plan *plan)
{
    AUTO_FREE char *dot_git = path_join(plan->policy->project, ".git");
    if (plan->repository.top) {
        show_repository(plan);
        guard_git_dir(plan, plan->repository.common_dir, false);
        protect_other_worktrees(plan);
    } else if (exists(dot_git)) {
        plan_warn(plan,
                  "%s leads to a directory that does not point back, so that is not shown; if you trust it, grant it "
                  "with --rw",
                  dot_git);
    }
    plan_guard_path(plan, dot_git, exists(dot_git) && !is_dir(dot_git) ? GUARDED_FIXED : GUARDED_GIT_DIRECTORY,
                    (Origin)BUILT_IN);
    follow_users_config(plan);
}
