#include "checkup.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "formats/git_repository.h"
#include "state/places.h"
#include "trial.h"
#include "verbs.h"

enum { HELPER_MS = 20000, LAUNCH_MS = 130000 };

#define OURS "agent-sandbox: "
#define WARNING OURS "warning: "
#define STARTED "a command ran in a jail built by "

/* Describes why the helper fails to start, or returns NULL if it starts. */
static char *helper_failure(const char *name)
{
    AUTO_FREE char *path = helper_path(name);
    AUTO_BUF Buf output = {0};
    const int result =
        run_captured(&(Spawn){.argv = (char *const[]){path, (char *)"--help", NULL}}, now_ms() + HELPER_MS, &output);
    AUTO_FREE char *ending = result ? failure_text(result) : NULL;
    return ending ? format("%s %s%s%.*s", name, ending, output.size ? ": " : "", (int)strcspn(output.data, "\n"),
                           output.data)
                  : NULL;
}

Fact check_helpers(void)
{
    AUTO_FREE char *dir = helper_path("");
    AUTO_STRINGS Strings names = {0};
    AUTO_STRINGS Strings failures = {0};
    if (!list_dir(AT_FDCWD, dir, &names))
        strings_take(&failures, format("cannot list %s: %s", dir, strerror(errno)));
    FOR_EACH (name, &names) {
        char *failure = helper_failure(*name);
        if (failure)
            strings_take(&failures, failure);
    }
    return (Fact){!failures.count, strings_join(&failures, "; "), "reinstall agent-sandbox"};
}

static uint64_t hash_origins(const Policy *policy)
{
    uint64_t hash = HASH_START;
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        FOR_EACH (entry, policy_list(policy, key)) {
            AUTO_FREE char *origin = origin_text(entry->origin);
            hash = hash_text(hash, origin);
        }
    }
    return hash;
}

static bool has_project_settings(const Policy *policy, Options elsewhere)
{
    elsewhere.input.project_dir = "/";
    return hash_origins(policy) != hash_origins(policy_anywhere(&elsewhere));
}

/*
 * Lists candidate parents for the trial project, best first. A [project] section also covers subdirectories, so a
 * project that has its own settings comes first.
 */
static Strings project_parents(const Policy *policy, const Options *options)
{
    Strings parents = {0};
    if (options->input.project_dir || has_project_settings(policy, *options))
        strings_add(&parents, policy->project);
    STRINGS_ADD(&parents, "/tmp", policy->user.home, policy->project);
    FOR_EACH (entry, policy_list(policy, KEY_ALLOWED_PROJECT_PARENTS)) {
        AUTO_STRINGS Strings matches = expand_glob(entry->text);
        FOR_EACH (match, &matches) {
            strings_take(&parents, path_join(*match, policy->user.name));
            strings_add(&parents, *match);
        }
    }
    return parents;
}

/* Inside a repository the trial project gets its own .git, so that the trial jail is not granted the real one. */
static const char *make_project(const Policy *policy, const Options *options)
{
    AUTO_STRINGS Strings parents = project_parents(policy, options);
    FOR_EACH (parent, &parents) {
        AUTO_FREE char *real = realpath(*parent, NULL);
        AUTO_FREE char *child = real ? path_join(real, "agent-sandbox-doctor") : NULL;
        const bool fits = child && project_is_possible(policy, child) && project_is_allowed(policy, child);
        const char *project = fits ? trial_dir(real, "doctor") : NULL;
        AUTO_FREE char *top = project ? work_tree_around(project) : NULL;
        AUTO_FREE char *git = top ? path_join(project, ".git") : NULL;
        if (project && (!git || mkdir(git, S_IRWXU) == 0))
            return project;
    }
    return NULL;
}

static char *nearest_existing(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return exists(path) || equal(parent, path) ? xstrdup(path) : nearest_existing(parent);
}

/*
 * Puts the trial's state directory as close to the real one as possible. If it cannot be created there, the launch uses
 * the real location and reports the same problem.
 */
static Strings launch_environment(void)
{
    Strings env = env_current();
    AUTO_FREE char *real = home_state_dir();
    AUTO_FREE char *near = nearest_existing(real);
    const char *state = trial_dir(near, "doctor");
    if (state)
        trial_use_state(&env, state);
    return env;
}

/*
 * Removes the caches and their empty parents below `kept`. A parent that another launch now uses is not empty, and
 * stays.
 */
static void remove_caches(const char *caches, const char *kept)
{
    if (exists(caches) && !remove_tree(AT_FDCWD, caches))
        warn("cannot remove %s", caches);
    AUTO_FREE char *dir = path_parent(caches);
    while (path_beneath(dir, kept) && rmdir(dir) == 0) {
        AUTO_FREE char *removed = dir;
        dir = path_parent(removed);
    }
}

static Fact judge(int result, const Buf *output, Strings *warnings)
{
    AUTO_FREE char *ending = failure_text(result);
    AUTO_STRINGS Strings lines = split(output->data, "\n");
    const char *success = NULL, *cause = NULL;
    FOR_EACH (line, &lines) {
        if (starts_with(*line, WARNING))
            strings_add_once(warnings, *line + strlen(WARNING));
        else if (starts_with(*line, STARTED))
            success = *line;
        else
            cause = *line + (starts_with(*line, OURS) ? strlen(OURS) : 0);
    }
    if (result == 0 && success)
        return (Fact){true, xstrdup(success), ""};
    return (Fact){false, cause ? xstrdup(cause) : format("agent-sandbox %s", ending),
                  "fix that, and run agent-sandbox-ctl doctor again"};
}

Fact check_launch(const Policy *policy, const Options *options, char *const *words, Strings *warnings)
{
    const char *project = make_project(policy, options);
    if (!project)
        return (Fact){false, "no temporary project can be made in a directory that ALLOWED_PROJECT_PARENTS allows",
                      policy_entry(policy, KEY_ALLOWED_PROJECT_PARENTS)
                          ? "name one that you can write with --project-dir"
                          : "it allows you none on this host; ask your admin for access"};
    /* The trial's own state has not moved, so its caches are in the usual place. */
    AUTO_FREE char *usual = home_cache_dir(), *base = path_parent(usual);
    const char *chosen = policy_text(policy, KEY_CACHE_DIR);
    AUTO_FREE char *caches = project_cache_dir(chosen ? chosen : base, project);
    AUTO_FREE char *was_there = nearest_existing(caches);
    AUTO_STRINGS Strings env = launch_environment();
    AUTO_STRINGS Strings argv = {0};
    strings_take(&argv, path_join(prefix_dir(), "bin/agent-sandbox"));
    STRINGS_ADD(&argv, "--quiet", "--project-dir", project);
    strings_add_all(&argv, words);
    STRINGS_ADD(&argv, "/bin/sh", "-c", "sandbox-why --help >/dev/null && echo \"$0$SANDBOX_BACKEND\"", STARTED);
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_BUF Buf output = {0};
    const Spawn launcher = {.argv = argv.items, .env = env.items, .dir = here && is_dir(here) ? here : NULL};
    const Fact fact = judge(run_captured(&launcher, now_ms() + LAUNCH_MS, &output), &output, warnings);
    remove_caches(caches, was_there);
    return fact;
}
