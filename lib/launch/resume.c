/* An agent ends with a hint that would resume it with no jail, so ours follows it. */
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "launch/steps.h"
#include "state/find.h"

enum { BY_SIGNAL = 128 };

/* Another status means that the agent refused to start, or was not found. */
static bool had_session(const Launch *launch)
{
    const int status = shell_status(launch->status);
    return launch->has_started && (status == 0 || status == EXIT_TIME_LIMIT || status > BY_SIGNAL);
}

/* A draft without changes has been removed by now. */
static char *draft_option(const char *dir)
{
    return dir && exists(dir) ? format(" --draft=%s", short_run_id(path_name(dir))) : xstrdup(dir ? " --draft" : "");
}

void resume_finish(Launch *launch)
{
    const ResumeSpec *resume = &launch->spec->resume;
    if (!resume->command || !had_session(launch))
        return;
    AUTO_FREE char *draft = draft_option(launch->spec->draft.dir);
    say("to resume in the jail: %s%s %s", resume->start, draft, resume->command);
}
