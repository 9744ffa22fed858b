#include "survey/partition.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "slurm/ask.h"

enum { ANCESTORS_MAX = 256 };

static char *number_behind(const char *text, const char *mark)
{
    const char *at = text ? strstr(text, mark) : NULL;
    return at ? xstrndup(at + strlen(mark), strspn(at + strlen(mark), "0123456789")) : NULL;
}

static char *read_of_process(uint64_t pid, const char *name)
{
    AUTO_FREE char *path = format("/proc/%ju/%s", (uintmax_t)pid, name);
    return read_text(AT_FDCWD, path);
}

/* Slurm's step daemon calls itself "slurmstepd: [JOB.STEP]". */
static char *job_of_ancestor(void)
{
    uint64_t pid = (uint64_t)getppid();
    for (int depth = 0; pid > 1 && depth < ANCESTORS_MAX; depth++) {
        AUTO_FREE char *title = read_of_process(pid, "cmdline");
        AUTO_FREE char *status = read_of_process(pid, "status");
        if (title && starts_with(title, "slurmstepd: [") && status && strstr(status, "\nUid:\t0\t"))
            return number_behind(title, "[");
        pid = number_after(status, "PPid:");
    }
    return NULL;
}

/* Empty if this is a job whose id is not known. */
static char *own_job(void)
{
    AUTO_FREE char *groups = read_text(AT_FDCWD, "/proc/self/cgroup");
    const char *of_slurm = groups ? strstr(groups, "slurm") : NULL;
    char *id = number_behind(of_slurm, "/job_");
    id = id ? id : job_of_ancestor();
    return id || !groups || !strstr(groups, "slurmstepd.scope/") ? id : xstrdup("");
}

bool find_own_partitions(const Site *site, Strings *partitions)
{
    AUTO_FREE char *id = own_job();
    AUTO_FREE char *answer =
        id && *id ? site_ask(site, "squeue", WORDS("--noheader", "--all", "--format=%P", "--jobs", id)) : NULL;
    *partitions = split(answer, ",\n");
    return id;
}

/* A heterogeneous job has a variable for each component, and its jails come under the rules of all of them. */
Strings partitions_from_slurm(void)
{
    AUTO_STRINGS Strings env = env_current();
    Strings partitions = {0};
    FOR_EACH (variable, &env) {
        AUTO_STRINGS Strings names =
            split(starts_with(*variable, "SLURM_JOB_PARTITION") ? strchr(*variable, '=') : NULL, "=,");
        strings_add_all(&partitions, names.items);
    }
    return partitions;
}
