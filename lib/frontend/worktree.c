#include "frontend/worktree.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "frontend/frontend.h"

static const char script[] =
    "exec >&2 </dev/null\n"
    "git show-ref -q --verify \"refs/heads/$2\" || [ -n \"$(git for-each-ref \"refs/remotes/*/$2\")\" ] ||\n"
    "    exec git worktree add -q -b \"$2\" \"$1\"\n"
    "exec git worktree add -q \"$1\" \"$2\"\n";

/* The policy has no agent active, as the command is git, and the new directory writable. */
static _Noreturn void add_in_jail(PolicyInput input, const char *top, const char *dir, const char *branch)
{
    Error error;
    input.project_dir = top;
    input.command = (Strings){0};
    STRINGS_ADD(&input.command, "/bin/sh", "-c", script, "sh", dir, branch);
    if (!config_add_value(KEY_PROJECT_ACCESS, "write", (Origin){LAYER_OPTION, "--worktree", 0}, &input.settings,
                          &error))
        die("%s", error.text);
    const Request request = request_here(&input.command);
    Policy *policy = xmalloc(sizeof *policy);
    *policy = *policy_load(&input);
    /* The directory is new and is to be the project, so the limits on what users may write do not concern it. */
    project_check(&(Policy){.user = policy->user,
                            .project = dir,
                            .values[KEY_ALLOWED_PROJECT_PARENTS] = policy->values[KEY_ALLOWED_PROJECT_PARENTS]});
    PUSH(&policy->values[KEY_EXTRA_WRITABLE_PATHS], (Entry){dir, {LAYER_AGENT, "--worktree", 0}});
    const Plan *plan = plan_restricted(policy, &request);
    plan_announce(plan, false);
    exec_launcher(plan, (DraftSpec){0}, (char *const[]){program_invocation_name, NULL});
}

static void add_worktree(const PolicyInput *input, const char *top, const char *dir, const char *branch)
{
    if (mkdir(dir, ACCESSPERMS) < 0)
        die("cannot make the worktree %s: %s; move what is there, or make the worktree yourself and start in it", dir,
            strerror(errno));
    const pid_t pid = fork();
    if (pid == 0)
        add_in_jail(*input, top, dir, branch);
    if (pid > 0 && wait_for(pid) == 0)
        return;
    /* Only if git left it empty. */
    (void)rmdir(dir);
    die("git could not make a worktree of '%s'; fix what it said above", branch);
}

static Repository repository_of(const char *dir)
{
    Repository found;
    Error error;
    if (!locate_repository(dir, &found, &error))
        die("%s", error.text);
    return found;
}

const char *worktree_prepare(const PolicyInput *input, const char *branch, bool only_looking)
{
    const Policy *policy = policy_load(input);
    refuse_planted_project(policy);
    const Repository repository = repository_of(policy->project);
    if (!repository.top)
        die("--worktree needs a git repository, and %s is in none; run git init, or change directory", policy->project);
    if (*branch == '-' || strpbrk(branch, " *?[\\~^:") || strstr(branch, ".."))
        die("'%s' cannot name a branch; see git check-ref-format", branch);
    AUTO_FREE char *flat = replaced(branch, "/", "-");
    const char *dir = format("%s.%s", repository.top, flat);
    const Repository there = repository_of(dir);
    if (there.top && equal(there.top, dir) && equal(there.common_dir, repository.common_dir))
        return dir;
    if (only_looking) {
        say("git would first make the worktree %s; this is the plan for the repository itself", dir);
        return policy->project;
    }
    add_worktree(input, repository.top, dir, branch);
    return dir;
}
