/* The command line with which the user can go on with the agent's session in the same jail. */
#include "agent/resume.h"

#include <unistd.h>

#include "frontend/frontend.h"
#include "policy/redact.h"

/* The shell has put the values of variables in, and the line may end up in a recording or a bug report. */
static char *printable(const Plan *plan, const Strings *words)
{
    AUTO_STRINGS Strings cleaned = command_without_secrets(plan->policy, words, plan->env.given);
    return shell_words(&cleaned);
}

ResumeSpec resume_spec_of(const Plan *plan)
{
    const Request *request = &plan->survey->request;
    AUTO_STRINGS Strings command = agent_resume_command(plan->policy, &request->command);
    if (!command.count || !request->invocation.count || request->status_fd || !isatty(STDIN_FILENO) ||
        !isatty(STDOUT_FILENO))
        return (ResumeSpec){0};
    AUTO_STRINGS Strings options = {0};
    FOR_EACH (word, &request->invocation)
        if (!equal(*word, "--") && !equal(*word, "--draft") && !starts_with(*word, "--draft="))
            strings_add(&options, *word);
    return (ResumeSpec){printable(plan, &options), printable(plan, &command)};
}
