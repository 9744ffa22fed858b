/*
 * On a Cray, Slurm describes each step to MPI in a file in its spool directory, which no jail sees. The file is newer
 * than the job's jail, so the task gets a copy with its start information.
 */
#include <errno.h>
#include <stdlib.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "job.h"

#define APINFO "PALS_APINFO"

enum { APINFO_MAX = 64 * 1024 * 1024 };

void pals_put(Buf *start_info, const Strings *slurm_env)
{
    const char *path = env_get(slurm_env, APINFO);
    AUTO_BUF Buf bytes = {0};
    if (path && !read_file(AT_FDCWD, path, APINFO_MAX, &bytes)) {
        warn("MPI may not start, as %s cannot be read: %s", path, strerror(errno));
        bytes.size = 0;
    }
    put_bytes(start_info, bytes.data ? bytes.data : "", bytes.size);
}

/* A step's ranks on one node meet in PALS_SPOOL_DIR, so it has the same name for all of them. */
void pals_place(const Buf *apinfo, const char *tmp_dir, Strings *slurm_env)
{
    if (!apinfo->size)
        return;
    const char *job = env_get(slurm_env, "SLURM_JOB_ID"), *step = env_get(slurm_env, "SLURM_STEP_ID");
    AUTO_FREE char *dir = format("%s/.pals-%s.%s", tmp_dir, job ? job : "", step ? step : "");
    AUTO_FREE char *path = path_join(dir, "apinfo");
    if (!make_dirs(dir, S_IRWXU) || !replace_file(AT_FDCWD, path, apinfo->data, apinfo->size, S_IRUSR | S_IWUSR))
        die_errno("cannot write %s for MPI", path);
    env_set(slurm_env, APINFO, path);
    env_set(slurm_env, "PALS_SPOOL_DIR", dir);
}
