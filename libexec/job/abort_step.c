/*
 * If one task cannot start its jail, the whole step is cancelled. The other tasks could otherwise wait for it forever.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"

static pid_t task;
static char *notice;

/* scancel reaches the tasks that have started. The notice file stops those that a slow node starts later. */
static void abort_step(void)
{
    const char *tasks = env_nonempty("SLURM_STEP_NUM_TASKS");
    AUTO_FREE char *id = own_job_id();
    if (getpid() != task || !tasks || equal(tasks, "1") || !id || !env_nonempty("SLURM_STEP_ID"))
        return;
    if (!replace_file(AT_FDCWD, notice, host_name(), strlen(host_name()), 0600))
        warn("tasks that start later may still run: cannot write %s: %s", notice, strerror(errno));
    AUTO_STRINGS Strings argv = {0};
    AUTO_FREE char *step = format("%s.%s", id, env_nonempty("SLURM_STEP_ID"));
    STRINGS_ADD(&argv, "/usr/bin/env", "scancel", "--quiet", "--signal=TERM", step);
    /* scancel is a process of the step too. Its own signal must not end it before it has reached every node. */
    const pid_t pid = spawn(&(Spawn){.argv = argv.items, .env = environ, .is_shielded = true});
    if (pid > 0)
        wait_for(pid);
}

void abort_step_on_exit(const char *ticket_path)
{
    task = getpid();
    notice = format("%s" TICKET_ABORTED, ticket_path);
    if (atexit(abort_step) != 0)
        die("out of memory");
}

void die_if_step_aborted(void)
{
    AUTO_FREE char *host = notice ? read_text(AT_FDCWD, notice) : NULL;
    if (!host)
        return;
    abort_step_disarm();
    die("a task on %s could not enter its jail, so this one was not run; see that task's error", host);
}

void abort_step_disarm(void)
{
    task = 0;
}
