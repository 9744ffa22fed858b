/* What the log of a job's jail says about the job. */
#include <sys/param.h>

#include "base/environment.h"
#include "base/path.h"
#include "base/system.h"
#include "job.h"
#include "slurm/ledger.h"
#include "state/find.h"
#include "state/job_index.h"

enum { NAME_SHOWN = 200, PROGRAM_SHOWN = 1024 };

static uint32_t number_in(const char *variable)
{
    return leading_id(variable_or(variable, ""));
}

/* Slurm tells a step in an existing job nothing of the cluster, but the chaperon keeps tickets by cluster. */
static const char *cluster_of(const Job *job)
{
    AUTO_FREE char *dir = path_parent(job->ticket_path);
    return xstrdup(variable_or("SLURM_CLUSTER_NAME", equal(path_name(dir), "-") ? "" : path_name(dir)));
}

const JobRun *job_identity(const Job *job)
{
    const uint32_t array = number_in("SLURM_ARRAY_JOB_ID"), leader = number_in("SLURM_JOB_ID_HET_GROUP_0");
    const uint32_t raw = number_in("SLURM_JOB_ID");
    const char *name = job->ticket.payload.label.job_name ? job->ticket.payload.label.job_name : "";
    JobRun *run = xmalloc(sizeof *run);
    *run = (JobRun){.run = new_job_run_id(),
                    .session = job->ticket.spec.session,
                    .job = array    ? array
                           : leader ? leader
                                    : raw,
                    .raw = raw,
                    .task = array ? (int64_t)number_in("SLURM_ARRAY_TASK_ID") : NO_TASK,
                    .restarts = number_in("SLURM_RESTART_COUNT"),
                    .is_batch = job->ticket.payload.batch,
                    .is_holder = job->is_holder,
                    .cluster = cluster_of(job),
                    .node = xstrdup(variable_or("SLURMD_NODENAME", host_name())),
                    .name = xstrndup(name, strnlen(name, NAME_SHOWN))};
    return run;
}

/* Before Slurm 23.02 a batch job's label has the script's arguments after its path, and may be cut short. */
static size_t script_length(const Payload *payload)
{
    AUTO_FREE char *arguments = strings_join(&payload->command, " ");
    const char *label = payload->label.command, *space = strchrnul(label, ' ');
    while (*space && !(payload->command.count && starts_with(arguments, space + 1)))
        space = strchrnul(space + 1, ' ');
    return (size_t)(space - label);
}

char *job_program(const Job *job)
{
    const Payload *payload = &job->ticket.payload;
    if (payload->batch && *payload->label.command == '/')
        return xstrndup(payload->label.command, MIN(script_length(payload), PROGRAM_SHOWN));
    if (payload->batch || !payload->command.count)
        return xstrdup(payload->batch ? "sbatch" : "srun");
    return xstrndup(payload->command.items[0], strnlen(payload->command.items[0], PROGRAM_SHOWN));
}
