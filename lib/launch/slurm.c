/* Registers the chaperon, which starts at the jail's first Slurm command. */
#include <stdlib.h>

#include "base/environment.h"
#include "base/path.h"
#include "launch/launch.h"
#include "slurm/protocol.h"
#include "slurm/site.h"

/* Longer than the chaperon gives srun to cancel its job. */
enum { GRACE_MS = 6000 };

/* The entries of a search path that no jail could have written. */
static void add_safe_dirs(const Plan *plan, const char *list, Strings *dirs)
{
    AUTO_STRINGS Strings all = split(list, ":");
    FOR_EACH (dir, &all)
        if (**dir == '/' && !view_tainted(&plan->view, *dir))
            strings_add_once(dirs, *dir);
}

static void set_search_path(Strings *env, const char *name, Strings *dirs)
{
    AUTO_FREE char *joined = strings_join(dirs, ":");
    if (*joined)
        env_set(env, name, joined);
    strings_free(dirs);
}

static Strings trusted_environment(const Plan *plan, const Site *site)
{
    Strings env = {0}, programs = {0}, libraries = {0};
    for (const char *const *name = site_copied_variables; *name; name++)
        if (env_nonempty(*name))
            env_set(&env, *name, env_nonempty(*name));
    STRINGS_ADD(&programs, "/usr/bin", "/bin");
    AUTO_FREE char *slurm_bin = path_parent(env_get(&site->programs, "sbatch"));
    AUTO_FREE char *bwrap_bin = path_parent(plan->host.bwrap ? plan->host.bwrap : "/usr/bin/bwrap");
    strings_add_once(&programs, slurm_bin);
    strings_add_once(&programs, bwrap_bin);
    set_search_path(&env, "PATH", &programs);
    add_safe_dirs(plan, getenv("LD_LIBRARY_PATH"), &libraries);
    set_search_path(&env, "LD_LIBRARY_PATH", &libraries);
    return env;
}

/* It is kept in tickets, so the secrets go first. A job's gate needs the site's proxy. */
static Strings toolchain_environment(const Plan *plan)
{
    Strings env = {0};
    const Strings *source = plan->request.env_is_ours ? &plan->request.env : &plan->request.toolchain_env;
    FOR_EACH (variable, source) {
        AUTO_FREE char *name = env_name(*variable);
        if (!strings_have(&plan->env_removed, name) || env_pattern_matches("*_proxy/i", name))
            strings_add(&env, *variable);
    }
    return env;
}

static Strings allocation_variables(void)
{
    Strings found = {0};
    AUTO_STRINGS Strings env = env_current();
    FOR_EACH (variable, &env)
        if (env_nonempty("SLURM_JOB_ID") && starts_with(*variable, "SLURM"))
            strings_add(&found, *variable);
    return found;
}

static Strings writable_places(const View *view)
{
    Strings places = {0};
    FOR_EACH (op, &view->ops)
        strings_take(&places, format("%c%s", op->access == ACCESS_WRITE ? '+' : '-', op->path));
    return places;
}

void slurm_prepare(Launch *launch)
{
    const Plan *plan = launch->plan;
    if (!plan->slurm.offered)
        return;
    Site site = *(const Site *)plan->slurm.details;
    policy_freeze(plan->policy, &site.policy);
    site.session = xstrdup(slurm_job ? slurm_job->session : plan->run_id);
    site.state_dir = slurm_state_dir();
    site.env = trusted_environment(plan, &site);
    site.toolchain_env = toolchain_environment(plan);
    site.allocation = allocation_variables();
    site.writable = writable_places(&plan->view);
    site.is_job = slurm_job;
    site.borrowed = !slurm_job && site.allocation.count;

    Service service = {.helper = "chaperon", .env = site.env, .grace_ms = GRACE_MS};
    site_encode(&site, &service.settings);
    PUSH(&service.listeners, launch_listen(launch, SLURM_SOCKET_NAME));
    launch_add_service(launch, service);
}
