/* The launcher: the front end becomes this program once it has planned the jail. */
#include <limits.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "launch/launch.h"
#include "state/log.h"

enum { USUAL_HEAP = 160 * 1024, SPEC_MAX = 1024 * 1024 * 1024 };

static const char usage[] = "Usage: launcher\n"
                            "Builds the jail that agent-sandbox has planned, supervises it, and cleans up afterwards.\n"
                            "agent-sandbox runs it, with a descriptor that " LAUNCH_SPEC_VARIABLE " names.\n";

static LaunchSpec read_spec(const char *number)
{
    uint64_t fd;
    AUTO_BUF Buf bytes = {0};
    LaunchSpec spec;
    if (!number || !parse_unsigned(number, INT_MAX, &fd) || !read_all((int)fd, SPEC_MAX, &bytes) || close((int)fd) < 0)
        die("this helper is started by agent-sandbox, which gives it a launch spec; see --help");
    if (!launch_spec_decode(&bytes, &spec))
        die("the helper launcher is of another version. If agent-sandbox was just upgraded, try again");
    if (!launch_spec_share_descriptors(&spec, false))
        die_errno("cannot keep the launcher's descriptors from the jail");
    return spec;
}

/* The arguments are the front end's, and the name is kept too, so that `ps` and `pkill` go by what the user typed. */
int main(int argc, char **argv)
{
    const char *number = env_nonempty(LAUNCH_SPEC_VARIABLE);
    if (!number)
        help_if_asked(argc, argv, usage);
    heap_prepare(USUAL_HEAP);
    LaunchSpec spec = read_spec(number);
    if (prctl(PR_SET_NAME, spec.process_name) < 0)
        die_errno("cannot name the launcher");
    if (spec.status_fd) {
        messages_to(spec.status_fd);
        log_copy_to(spec.status_fd);
    }
    exit_like(launch(&spec));
}
