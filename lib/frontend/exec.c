/*
 * The launcher lives beside the jail for the whole run, and reads messages from it. An exec leaves behind all that is
 * not in the launch spec, such as the variables that were removed, so that process cannot leak it.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "state/places.h"

void exec_launcher(const Plan *plan, DraftSpec draft, char *const *argv)
{
    /* Under a low `ulimit -f`, the writes below must fail with a message instead of killing us. */
    const sighandler_t on_file_size = signal(SIGXFSZ, SIG_IGN);
    plan_remember(plan);
    LaunchSpec spec = launch_spec_of(plan);
    spec.draft = draft;
    if (prctl(PR_GET_NAME, spec.process_name) < 0)
        die_errno("cannot read our own name");
    AUTO_BUF Buf bytes = {0};
    launch_spec_encode(&spec, &bytes);
    const int file = memory_file(bytes.data, bytes.size);
    AUTO_STRINGS Strings env = state_environment();
    strings_take(&env, format(LAUNCH_SPEC_VARIABLE "=%d", file));
    AUTO_FREE char *launcher = helper_path("launcher");
    if (signal(SIGXFSZ, on_file_size) != SIG_ERR && set_inheritable(file, true) &&
        launch_spec_share_descriptors(&spec, true))
        execve(launcher, argv, env.items);
    die("the helper launcher %s. " HELPER_ADVICE, failure_text(-1));
}
