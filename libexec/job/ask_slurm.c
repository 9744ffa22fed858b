/* Runs Slurm's own programs on the node. */
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "job.h"
#include "paths/host.h"
#include "slurm/ledger.h"
#include "slurm/site.h"
#include "state/memory.h"

enum { ANSWER_MS = 20000 };

/* Our PATH is the one that the chaperon gave Slurm. */
char *slurm_program(const char *name)
{
    PathMap paths = host_path_map();
    paths.tainted = writable_recall();
    AUTO_STRINGS Strings dirs = split(env_nonempty("PATH"), ":");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (*path == '/' && access(path, X_OK) == 0 && !path_taint(&paths, path))
            return take_pointer(&path);
    }
    return NULL;
}

Strings slurm_program_env(void)
{
    Strings env = {0};
    for (char **variable = environ; *variable; variable++) {
        AUTO_FREE char *name = env_name(*variable);
        if (site_variable(name))
            strings_add(&env, *variable);
    }
    return env;
}

char *own_job_id(void)
{
    AUTO_STRINGS Strings env = env_current();
    return exact_job_id(&env);
}

char *ask_slurm(const char *name, const Strings *arguments)
{
    AUTO_FREE char *program = slurm_program(name);
    if (!program)
        return NULL;
    AUTO_STRINGS Strings env = slurm_program_env();
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    strings_add(&argv, program);
    strings_add_all(&argv, arguments->items);
    const Spawn what = {.argv = argv.items, .env = env.items, .is_shielded = true};
    return run_captured(&what, now_ms() + ANSWER_MS, &output) == 0 ? buf_take(&output) : NULL;
}
