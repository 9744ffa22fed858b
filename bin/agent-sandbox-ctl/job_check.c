/* The check of `doctor --job`: a real job, submitted from a jail in the user's own project. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "checkup.h"

#define OURS "agent-sandbox: "
#define WARNING OURS "warning: "
#define STARTED "the jail has started"
#define RAN "ran in a jail on "

enum { OUTPUT_MAX = 1024 * 1024, PROGRESS_FD = 3 };

/*
 * This runs in the jail. Slurm itself drops the job at its deadline, so the wait has an end. A site's filter may demand
 * bash, and its wrapper may word sbatch's answer in any way.
 */
static const char script[] =
    "echo " STARTED "\n"
    "dir=$(mktemp -d \"$SANDBOX_PROJECT_DIR/.agent-sandbox-doctor.XXXXXX\") && cd \"$dir\" || exit\n"
    "trap 'cd /; [ -z \"$id\" ] || scancel -Q \"$id\"; rm -rf \"$dir\"' EXIT\n"
    "trap 'exit 130' INT TERM HUP\n"
    "printf '%s\\n' '#!/bin/bash' 'echo \"job $SLURM_JOB_ID " RAN "$SLURMD_NODENAME\"' >job.sh\n"
    "said=$(sbatch -J agent-sandbox-doctor -t 2 --deadline=now+15minutes -o %j.log job.sh) || { echo \"$said\"; exit "
    "1; }\n"
    "id=$(squeue -h -t all -O 'JobID:0 ,STDOUT:0' | grep -F \"/${dir##*/}/\" | cut -d' ' -f1)\n"
    "[ -n \"$id\" ] || { echo \"squeue does not list the job: $said\"; exit 1; }\n"
    "echo \"" OURS "waiting up to 15 minutes for job $id; Ctrl-C cancels it\" >&3\n"
    "pause=1\n"
    "while [ -n \"$(squeue -h -j \"$id\" 2>/dev/null)\" ]; do sleep $pause; pause=$((pause + (pause < 10))); done\n"
    "state=$(squeue -h -t all -j \"$id\" -o '%T (%r)' 2>/dev/null) job=$id id=\n"
    "cat \"$job.log\" 2>/dev/null ||\n"
    "    echo \"job $job ended as $state with no log. Nodes must share the project, the state and the installation\"\n";

/* The first complaint is the cause, and the others follow from it. What a launch that works has said is none. */
static Fact judge_job(const Buf *output, Strings *warnings)
{
    AUTO_STRINGS Strings lines = split(output->data, "\n");
    const char *cause = NULL;
    FOR_EACH (line, &lines) {
        if (starts_with(*line, WARNING))
            strings_add_once(warnings, *line + strlen(WARNING));
        else if (starts_with(*line, "job ") && strstr(*line, RAN))
            return (Fact){true, xstrdup(*line), ""};
        else if (equal(*line, STARTED))
            cause = NULL;
        else if (!cause)
            cause = *line + (starts_with(*line, OURS) ? strlen(OURS) : 0);
    }
    return (Fact){false, xstrdup(cause ? cause : "the job printed nothing"),
                  "fix that, and try again. SBATCH_PARTITION, SBATCH_ACCOUNT and SBATCH_QOS choose where the job runs"};
}

Fact check_job(const Policy *policy, char *const *words, Strings *warnings)
{
    AUTO_STRINGS Strings argv = {0}, env = env_current();
    AUTO_CLOSE const int file = memory_file("", 0);
    AUTO_FREE char *here = getcwd(NULL, 0);
    AUTO_BUF Buf output = {0};
    strings_take(&argv, path_join(prefix_dir(), "bin/agent-sandbox"));
    STRINGS_ADD(&argv, "--quiet", "--project-dir", policy->project);
    strings_add_all(&argv, words);
    STRINGS_ADD(&argv, "/bin/sh", "-c", script);
    const int fds[] = {-1, file, file, [PROGRESS_FD] = STDERR_FILENO};
    /* After Ctrl-C the jail has yet to cancel the job. */
    const pid_t pid = spawn(&(Spawn){
        .argv = argv.items, .env = env.items, .dir = here, .fds = fds, .fd_count = COUNT(fds), .outlives_us = true});
    if (pid < 0 || wait_for(pid) < 0 || !read_back(file, OUTPUT_MAX, &output))
        die_errno("cannot run %s", argv.items[0]);
    return judge_job(&output, warnings);
}
