/* Replaces the clients of PBS, LSF, Grid Engine and HTCondor in the jail. */
#include "base/path.h"
#include "jail/refusal.h"

static const char usage[] = "Usage: scheduler-stub\n"
                            "Answers for the clients of batch schedulers other than Slurm in an agent-sandbox jail:\n"
                            "explains the refusal and exits 77.\n";

int main(int argc, char **argv)
{
    if (argc && equal(path_name(argv[0]), "scheduler-stub"))
        help_if_asked(argc, argv, usage);
    refuse_program(argc ? argv[0] : "", JAIL_SCHEDULER_TEXT,
                   "this scheduler is not supported; do not retry, and tell the user");
}
