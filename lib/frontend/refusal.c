#include "frontend/refusal.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "frontend/frontend.h"
#include "policy/redact.h"
#include "state/find.h"
#include "state/refused.h"
#include "state/syslog.h"

static struct {
    pid_t pid; /* a child that it forks is not watched */
    const PolicyInput *input;
    const JobRun *job;
    const char *reason;
} watched;

/* The launch may have stopped because the account is missing. */
static char *user_name(void)
{
    const struct passwd *account = getpwuid(getuid());
    return account ? xstrdup(account->pw_name) : format("%u", getuid());
}

static void send_refusal(const Policy *policy)
{
    AUTO_STRINGS Strings env = env_current();
    AUTO_STRINGS Strings message = command_without_secrets(policy, WORDS(watched.reason), &env);
    AUTO_STRINGS Strings overruled = overruled_fields(policy, &policy->overruled, &env);
    AUTO_FREE char *agent = agent_label(policy);
    AUTO_BUF Buf records = refused_begin(message.items[0], policy->project, agent);
    buf_text(&records, "}\n");
    refused_add_overruled(&records, &overruled);
    AUTO_FREE char *user = user_name(), *run = watched.job ? xstrdup(watched.job->run) : new_run_id();
    AUTO_FREE char *label = syslog_label(user, run, watched.job);
    syslog_send_once(label, &records);
}

static void send_if_wanted(const Policy *policy)
{
    if (policy_bool(policy, KEY_AUDIT_SYSLOG))
        send_refusal(policy);
}

/*
 * Runs again each time that it dies. It loads the admin's files for the project, and then for none. If they cannot be
 * read at all, nobody on this host can launch and we cannot know that the admin wants no record, so one is sent.
 */
static _Noreturn void ask_admins_files(void)
{
    static int attempts;
    const int attempt = attempts++;
    if (attempt < 2 && !policy_latest()) {
        const char *dir = attempt ? "/" : watched.input ? watched.input->project_dir : NULL;
        policy_load(&(PolicyInput){.project_dir = dir, .no_config = true, .any_project = true});
    }
    on_failure(NULL);
    if (policy_latest()) {
        Policy known = *policy_latest();
        known.project = equal(known.project, "/") ? NULL : known.project;
        known.overruled.count = 0;
        send_if_wanted(&known);
    } else {
        send_refusal(&(Policy){0});
    }
    _exit(0);
}

/* Loading may die again, so a child does it. Whatever is the user's is left out, as it may be what is broken. */
static void report_without_policy(void)
{
    const pid_t pid = fork();
    if (pid > 0)
        wait_for(pid);
    if (pid != 0)
        return;
    messages_to(open("/dev/null", O_WRONLY | O_CLOEXEC));
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].flags & FROM_ENV)
            (void)unsetenv(keys[key].name);
    on_failure(ask_admins_files);
    ask_admins_files();
}

void refusal_report(const char *reason)
{
    if (getpid() != watched.pid)
        return;
    refusal_unwatch();
    watched.reason = reason;
    if (policy_latest())
        send_if_wanted(policy_latest());
    else
        report_without_policy();
}

static void report_failure(void)
{
    refusal_report(first_failure());
}

void refusal_watch(const PolicyInput *input, const JobRun *job)
{
    watched.pid = getpid();
    watched.input = input;
    watched.job = job;
    on_failure(report_failure);
}

void refusal_unwatch(void)
{
    watched.pid = 0;
}
