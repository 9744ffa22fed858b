#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

static const char usage[] = "Usage: job batch|step TICKET\n"
                            "       job allocation\n"
                            "What Slurm runs for a job that was submitted from a jail: builds a jail with the policy in\n"
                            "the ticket, and starts the job's script or command in it. For salloc, it reports the\n"
                            "allocation to the chaperon and holds it.\n";

static _Noreturn void hold_allocation(void)
{
    AUTO_STRINGS Strings env = env_current();
    AUTO_BUF Buf report = {0};
    AUTO_NOTE SlurmNote end = {.fd = -1};
    put_strings(&report, &env);
    if (!frame_send(STDIN_FILENO, &report, NULL, 0, NO_DEADLINE) || !slurm_note_receive(STDIN_FILENO, &end, NO_DEADLINE))
        die_errno("lost the chaperon");
    exit_like((int)end.number);
}

/* Slurm signals every process of a job, and ours must outlast the user's. */
static _Noreturn void run_task(const char *ticket_path)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_SETMASK, &all, NULL) < 0)
        die_errno("cannot block signals");
    Job job = job_read(ticket_path);
    job.scratch = scratch_open(job.ticket.orders.session);
    const int status = supervise(&job);
    scratch_close(job.scratch);
    exit_like(status);
}

static int descriptor(const char *text)
{
    uint64_t fd;
    if (!parse_unsigned(text, INT_MAX, &fd))
        die("%s is no descriptor; see job --help", text);
    return (int)fd;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (argc == 4 && equal(argv[1], "inside"))
        job_inside(descriptor(argv[2]), descriptor(argv[3]));
    if (chdir("/") < 0)
        die_errno("cannot leave the job's directory");
    if (argc == 2 && equal(argv[1], "allocation"))
        hold_allocation();
    if (argc == 3 && (equal(argv[1], "batch") || equal(argv[1], "step")))
        run_task(argv[2]);
    die("job is started by Slurm; see job --help");
}
