#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "slurm/protocol.h"

static const char usage[] =
    "Usage: job batch|step TICKET\n"
    "       job allocation\n"
    "       job gateway SESSION PID PORT...\n"
    "What Slurm runs for a job that was submitted from a jail: it builds a jail with the policy in\n"
    "the ticket, and starts the job's script or command there. For salloc it reports the allocation\n"
    "to the chaperon and holds it. As a gateway it lets jobs reach the submitting jail's JOB_PORTS.\n";

static _Noreturn void hold_allocation(void)
{
    AUTO_STRINGS Strings env = env_current();
    AUTO_BUF Buf report = {0};
    AUTO_NOTE SlurmNote end = {.fd = -1};
    put_strings(&report, &env);
    if (!frame_send(STDIN_FILENO, &report, NULL, 0, NO_DEADLINE) ||
        !slurm_note_receive(STDIN_FILENO, &end, NO_DEADLINE))
        die_errno("lost the chaperon");
    exit_like((int)end.number);
}

/* A task with GPUs or a terminal of its own must stay the child that Slurm started: those go with the process. */
static bool shares_its_jail(const Job *job)
{
    static const char *const own_devices[] = {"SLURM_GPUS_PER_TASK", "SLURM_NTASKS_PER_GPU", "SLURM_GPU_BIND",
                                              "SLURM_TRES_BIND"};
    for (size_t i = 0; i < COUNT(own_devices); i++)
        if (env_nonempty(own_devices[i]))
            return false;
    const char *tasks = env_nonempty("SLURM_GTIDS");
    return !job->ticket.payload.batch && tasks && strchr(tasks, ',') && !isatty(STDIN_FILENO);
}

static pid_t task;
static bool has_started;

/* The step's other tasks might wait for this one for ever. */
static void end_step_if_stranded(void)
{
    const char *tasks = env_nonempty("SLURM_STEP_NUM_TASKS"), *id = env_nonempty("SLURM_JOB_ID");
    if (has_started || getpid() != task || !tasks || equal(tasks, "1") || !id || !env_nonempty("SLURM_STEP_ID"))
        return;
    AUTO_STRINGS Strings argv = {0};
    AUTO_FREE char *step = format("%s.%s", id, env_nonempty("SLURM_STEP_ID"));
    STRINGS_ADD(&argv, "/usr/bin/env", "scancel", "--quiet", "--signal=TERM", step);
    const pid_t pid = spawn(&(Spawn){.argv = argv.items, .env = environ});
    if (pid > 0)
        wait_for(pid);
}

/* Slurm signals every process of a job, and ours must outlast the user's. */
static _Noreturn void run_task(const char *ticket_path)
{
    close(take_all_signals());
    task = getpid();
    Job job = job_read(ticket_path);
    if (job.ticket.payload.batch)
        spool_open(&job);
    else if (atexit(end_step_if_stranded) != 0)
        die("out of memory");
    pmi_interpose();
    job_thaw(&job);
    job.scratch = scratch_open(job.ticket.orders.session);
    const int status = shares_its_jail(&job) ? run_together(&job) : run_alone(&job);
    scratch_close(job.scratch);
    if (status < 0)
        die("the job could not enter its jail on %s, and was not run", host_name());
    has_started = true;
    exit_like(status);
}

/* The launch is told that we are in, and answers when the jail is ready. */
static int greet(const char *text)
{
    uint64_t channel;
    if (!parse_unsigned(text, INT_MAX, &channel) || !set_inheritable((int)channel, false) ||
        !write_all((int)channel, "", 1))
        die("%s is no channel to the job's supervisor; see job --help", text);
    return (int)channel;
}

static _Noreturn void run_inside(int channel)
{
    SlurmNote brief;
    if (!slurm_note_receive(channel, &brief, NO_DEADLINE))
        exit(EXIT_OUR_FAILURE);
    job_inside(brief.fd, channel);
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    if (chdir("/") < 0)
        die_errno("cannot leave the job's directory");
    if (argc == 3 && equal(argv[1], "inside"))
        run_inside(greet(argv[2]));
    if (argc == 3 && equal(argv[1], "host"))
        host_ranks(greet(argv[2]));
    if (argc > 4 && equal(argv[1], "gateway"))
        run_gateway(argv[2], (pid_t)strtol(argv[3], NULL, 10), &(Strings){argv + 4, (size_t)argc - 4});
    if (argc == 2 && equal(argv[1], "allocation"))
        hold_allocation();
    if (argc == 3 && (equal(argv[1], "batch") || equal(argv[1], "step")))
        run_task(argv[2]);
    die("job is started by Slurm; see job --help");
}
