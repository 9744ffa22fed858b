#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "frontend/refusal.h"
#include "keeper.h"
#include "slurm/protocol.h"

static const char usage[] =
    "Usage: job batch|step TICKET [WORD...]\n"
    "       job hold TICKET\n"
    "       job allocation [WORD...]\n"
    "What Slurm runs for a job that was submitted from a jail: it builds a jail with the policy in\n"
    "the ticket, or joins it, and starts the job's script or command there. With hold it keeps that\n"
    "jail between steps. For salloc it reports the allocation to the chaperon and holds it.\n"
    "The words are the user's command, for the site's submit filters to read. They are ignored.\n";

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

/*
 * Where a jail cannot be joined, a task with its own GPUs or terminal needs its own. Slurm ties those to the process
 * that it started, so the command must be a descendant of that process.
 */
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

static int run_in_jail(Job *job)
{
    Seat seat;
    const bool has_seat = seat_take(job, &seat);
    refusal_unwatch(); /* the process that builds the jail reports its own failure */
    const int status = !has_seat              ? -1
                       : seat.offer.fd_count  ? run_joined(job, &seat)
                       : shares_its_jail(job) ? run_together(job)
                                              : run_alone(job, &seat);
    seat_leave(&seat, status < 0 ? W_EXITCODE(EXIT_OUR_FAILURE, 0) : status);
    return status;
}

static _Noreturn void run_holder(const char *ticket_path)
{
    close(take_all_signals());
    Job job = job_read(ticket_path);
    keys_take(&job);
    job_thaw(&job);
    job.scratch = scratch_open(job.ticket.spec.session);
    hold_jail(&job);
}

/* Slurm signals every process of a job. Ours block all signals, so that they outlive the command and clean up. */
static _Noreturn void run_task(const char *ticket_path, bool is_step)
{
    close(take_all_signals());
    if (is_step)
        abort_step_on_exit(ticket_path);
    Job job = job_read(ticket_path);
    if (job.ticket.payload.batch)
        spool_open(&job);
    keys_hold(&job);
    keys_take(&job);
    pmi_interpose();
    job_thaw(&job);
    die_if_step_aborted();
    job.scratch = scratch_open(job.ticket.spec.session);
    const int status = run_in_jail(&job);
    scratch_close(job.scratch);
    if (status < 0)
        die("the job could not enter its jail on %s, and was not run", host_name());
    abort_step_disarm();
    keys_release(status);
    exit_like(status);
}

/* Tells our process outside that the jail has started, and returns the channel to it. */
static int greet(const char *text)
{
    uint64_t channel;
    if (!parse_unsigned(text, INT_MAX, &channel) || !set_inheritable((int)channel, false) ||
        !write_all((int)channel, "", 1))
        die("%s is no channel to the job's process outside the jail; see job --help", text);
    return (int)channel;
}

static _Noreturn void run_inside(int channel)
{
    SlurmNote start_info;
    if (!slurm_note_receive(channel, &start_info, NO_DEADLINE))
        exit(EXIT_OUR_FAILURE);
    job_inside(start_info.fd, channel);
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
    if (argc >= 2 && equal(argv[1], "allocation"))
        hold_allocation();
    if (argc == 3 && equal(argv[1], "hold"))
        run_holder(argv[2]);
    if (argc >= 3 && (equal(argv[1], "batch") || equal(argv[1], "step")))
        run_task(argv[2], equal(argv[1], "step"));
    die("job is started by Slurm; see job --help");
}
