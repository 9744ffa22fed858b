/* The submitter's own variables, from which a job's routes get their keys. They stay outside the job's jail. */
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "job.h"
#include "slurm/keys.h"

/* For exit(), which gives no argument. */
static struct {
    pid_t owner;
    char *dir;
} held;

/* Any user of this node could have made a socket at the path that the agent has on the submitting host. */
static bool is_own_socket(const char *path)
{
    AUTO_FREE char *dir = path_parent(path);
    struct stat socket, parent;
    return stat(path, &socket) == 0 && S_ISSOCK(socket.st_mode) && socket.st_uid == getuid() &&
           lstat(dir, &parent) == 0 && parent.st_uid == getuid();
}

static void warn_of_loss(const JobSpec *spec, int cause)
{
    AUTO_FREE char *names = strings_join(&spec->key_names, ", ");
    warn("this job lacks %s for its routes, because %s; if it needs them, submit it again", names,
         cause == ENOENT    ? "they were removed when it ended earlier"
         : cause == EBADMSG ? "Slurm did not pass on " JOB_PAD_VARIABLE
                            : strerror(cause));
}

void keys_take(Job *job)
{
    const JobSpec *spec = &job->ticket.spec;
    AUTO_FREE char *dir = job_keys_dir(job->ticket_path);
    strings_add_all(&job->own_env, spec->toolchain_env.items);
    if (spec->key_names.count && !job_keys_load(dir, getenv(JOB_PAD_VARIABLE), &job->own_env))
        warn_of_loss(spec, errno);
    if (unsetenv(JOB_PAD_VARIABLE) < 0)
        die_errno("cannot remove " JOB_PAD_VARIABLE);
    const char *agent = env_get(&job->own_env, "SSH_AUTH_SOCK");
    if (agent && !is_own_socket(agent))
        env_unset(&job->own_env, "SSH_AUTH_SOCK");
}

/* A site can have Slurm requeue each job that exits with certain codes, which it does only after we have gone. */
static bool may_be_requeued(int status)
{
    AUTO_FREE char *config =
        WIFEXITED(status) && WEXITSTATUS(status) ? ask_slurm("scontrol", WORDS("show", "config")) : NULL;
    AUTO_STRINGS Strings lines = split(config, "\n");
    FOR_EACH (line, &lines)
        if (starts_with(*line, "RequeueExit") && strpbrk(*line, "0123456789"))
            return true;
    return false;
}

static const char *number_or(const char *name, const char *otherwise)
{
    uint64_t number;
    return env_nonempty(name) && parse_unsigned(env_nonempty(name), UINT32_MAX, &number) ? env_nonempty(name)
                                                                                         : otherwise;
}

/* Of an array, only the last task asks Slurm, or one that was killed, as the rest may then have been cancelled. */
void keys_release(int status)
{
    AUTO_FREE char *dir = getpid() == held.owner ? take_pointer(&held.dir) : NULL;
    AUTO_STRINGS Strings env = slurm_program_env();
    const char *id = number_or("SLURM_JOB_ID", NULL);
    if (!dir || !id || may_be_requeued(status))
        return;
    const uint64_t tasks = WIFSIGNALED(status) ? 1 : strtoull(number_or("SLURM_ARRAY_TASK_COUNT", "1"), NULL, 10);
    const bool may_be_last = job_keys_release(dir, id, number_or("SLURM_RESTART_COUNT", "0"), tasks);
    AUTO_FREE char *squeue = may_be_last ? slurm_program("squeue") : NULL;
    AUTO_FREE char *jobs = format("--jobs=%s", number_or("SLURM_ARRAY_JOB_ID", id));
    if (squeue)
        job_keys_sweep(WORDS(dir), WORDS(squeue, jobs), &env);
}

static void release_after_failure(void)
{
    keys_release(W_EXITCODE(EXIT_OUR_FAILURE, 0));
}

void keys_hold(const Job *job)
{
    if (!job->ticket.payload.batch || !job->ticket.spec.key_names.count)
        return;
    held.owner = getpid();
    held.dir = job_keys_dir(job->ticket_path);
    if (atexit(release_after_failure) != 0)
        die("cannot arrange for the job's keys to be removed");
}
