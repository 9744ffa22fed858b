#include "jailed_git.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "plan/parts.h"

#define WARNING "agent-sandbox: warning: "

enum { ANSWER_MAX = 1024 * 1024 * 1024, MESSAGES_MAX = 1024 * 1024 };

static struct {
    Strings dirs;
    pid_t owner;
} made;

static void remove_workshops(void)
{
    FOR_EACH (dir, &made.dirs)
        if (getpid() == made.owner)
            (void)remove_tree(AT_FDCWD, *dir);
}

bool workshop_make(const char *parent, Workshop *workshop)
{
    AUTO_FREE char *real = realpath(parent, NULL);
    workshop->dir = real ? path_join(real, "workshop-XXXXXX") : NULL;
    if (!real || !mkdtemp(workshop->dir))
        return false;
    strings_add(&made.dirs, workshop->dir);
    made.owner = getpid();
    workshop->work = path_join(workshop->dir, "agent-sandbox-git");
    return (made.dirs.count > 1 || atexit(remove_workshops) == 0) && mkdir(workshop->work, S_IRWXU) == 0;
}

void workshop_remove(Workshop *workshop)
{
    (void)remove_tree(AT_FDCWD, workshop->dir);
    free(workshop->dir);
    free(workshop->work);
}

/*
 * The command is ours, so what the policy says about a user's command does not apply: it is no run to be logged, and it
 * writes the project even where all runs must be drafts. The caller's guard covers it. Blocks and masks stay.
 */
static const struct {
    KeyId key;
    const char *value; /* NULL for none */
} overrides[] = {
    {KEY_NETWORK_FILTER_MODE, "isolated"},
    {KEY_SLURM_SCOPE, "disabled"},
    {KEY_PRIVATE_TMP, "true"},
    {KEY_AUTORUN_GUARD, "off"},
    {KEY_AUDIT, "off"},
    {KEY_AUDIT_SYSLOG, "false"},
    {KEY_AUDIT_EXEC, "false"},
    {KEY_SANDBOX_QUIET, "true"},
    {KEY_GIT_SIGN, "false"},
    {KEY_ENABLED_AGENTS, NULL},
    {KEY_CREDENTIALS, NULL},
    {KEY_GIT_REMOTES, NULL},
    {KEY_PUBLISH_PORTS, NULL},
    {KEY_HOST_PORTS, NULL},
    {KEY_SANDBOX_ENV, NULL},
    {KEY_DISK_LIMIT, NULL},
};

static void override(Policy *policy, KeyId key, const char *value)
{
    policy->values[key] = (Entries){0};
    policy->admin_set[key] = false;
    if (value)
        PUSH(&policy->values[key], (Entry){value, {LAYER_OPTION, "agent-sandbox-ctl", 0}});
}

static const Policy *policy_for(const GitJob *job, const Strings *command)
{
    PolicyInput input = *job->options;
    input.command = *command;
    input.any_project = false;
    Policy *policy = xmalloc(sizeof *policy);
    *policy = *policy_load(&input);
    for (size_t i = 0; i < COUNT(overrides); i++)
        override(policy, overrides[i].key, overrides[i].value);
    override(policy, KEY_PROJECT_ACCESS, job->lock ? "write" : "read");
    FOR_EACH (agent, &policy->agents)
        agent->active = false;
    return policy;
}

static Strings command_for(const GitJob *job)
{
    Strings command = {0};
    strings_take(&command, helper_path("jailed-git"));
    strings_add(&command, job->name);
    FOR_EACH (argument, &job->arguments)
        strings_add(&command, *argument);
    return command;
}

/* A notice that is given only once must not be used up unseen. That of new secrets cannot wait, so it is given now. */
static Plan quiet_plan(const Policy *policy, const Request *request)
{
    Plan plan = *plan_make(policy, survey_take(policy, request));
    plan.notices = (Notices){0};
    tell_of_secrets(policy, plan.survey, &plan.view, &plan.notices);
    FOR_EACH (warning, &plan.notices.warnings)
        warn("%s", *warning);
    return plan;
}

/* It outlives a kill of its parent, so that git is not cut off with a lock file left in the repository. */
static _Noreturn void become_jail(const GitJob *job, int answers, int messages)
{
    const int fds[] = {memory_file(job->input.data, job->input.size), answers, messages, job->lock};
    if (!arrange_descriptors(fds, COUNT(fds) - !job->lock))
        die_errno("cannot pass descriptors to git");
    const Strings command = command_for(job);
    const Policy *policy = policy_for(job, &command);
    Request request = request_here(&command);
    env_unset(&request.env, "TMPDIR");
    request.dir = policy->project;
    request.tmp_dir = job->workshop->dir;
    const Plan plan = quiet_plan(policy, &request);
    exec_launcher(&plan, (DraftSpec){0}, (char *const[]){program_invocation_name, NULL});
}

bool run_jailed_git(const GitJob *job, Strings *answers, Error *error)
{
    AUTO_CLOSE const int output = memory_file("", 0);
    AUTO_CLOSE const int messages = memory_file("", 0);
    AUTO_BUF Buf text = {0};
    const pid_t pid = fork();
    if (pid == 0)
        become_jail(job, output, messages);
    const int status = pid < 0 ? -1 : wait_for(pid);
    if (status >= 0 && read_back(output, ANSWER_MAX, &text))
        *answers = strings_from(&text);
    else
        return fail(error, "cannot run git in a jail: %s", strerror(errno));
    AUTO_BUF Buf printed = {0};
    AUTO_STRINGS Strings lines = split(read_back(messages, MESSAGES_MAX, &printed) ? printed.data : NULL, "\n");
    FOR_EACH (line, &lines)
        if (status == 0 && starts_with(*line, WARNING))
            warn("%s", *line + strlen(WARNING));
    if (status == 0)
        return true;
    AUTO_FREE char *ending = ending_text(status);
    AUTO_FREE char *said = strings_join(&lines, " ");
    errno = EIO;
    return fail(error, "git, in its jail, %s: %.700s", ending, said);
}
