/* Registers the chaperon, which starts at the jail's first Slurm command. */
#include "base/environment.h"
#include "launch/steps.h"
#include "slurm/protocol.h"
#include "slurm/site.h"

/* Longer than the chaperon gives srun to cancel its job. */
enum { GRACE_MS = 6000 };

/* This is stored in tickets, so the removed variables are left out, except for the proxy that a job's gate needs. */
static Strings toolchain_environment(const Plan *plan)
{
    Strings env = {0};
    const Strings *source = request_trusted_env(&plan->survey->request);
    FOR_EACH (variable, source) {
        AUTO_FREE char *name = env_name(*variable);
        if (!strings_have(&plan->env.removed, name) || env_pattern_matches("*_proxy/i", name))
            strings_add(&env, *variable);
    }
    return env;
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
    if (!plan->extras.offers_slurm)
        return;
    Site site = plan->survey->slurm.site;
    const JobContext *job = plan->survey->request.job;
    policy_freeze(plan->policy, &site.policy);
    site.session = xstrdup(job ? job->session : plan->survey->places.run_id);
    site.toolchain_env = toolchain_environment(plan);
    site.writable = writable_places(&plan->view);
    site.is_job = job;
    site.borrowed = !job && site.allocation.count;

    Service service = {.helper = "chaperon", .env = site.env, .grace_ms = GRACE_MS};
    site_encode(&site, &service.settings);
    PUSH(&service.listeners, launch_listen(launch, SLURM_SOCKET_NAME));
    launch_add_service(launch, service);
}
