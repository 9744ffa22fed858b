/* Which back end builds the jail: the one that is named, or the first that works. */
#include "backend/backend.h"
#include "plan/parts.h"
#include "state/places.h"

static const Backend *const backends[] = {&bwrap_backend, &firejail_backend, &landlock_backend};

static const char *find_bwrap(const Plan *plan)
{
    const Entry *named = policy_entry(plan->policy, KEY_BWRAP);
    if (named && !plan_may_run_outside(plan, named->text))
        die("%s: BWRAP names %s, which is not a program, or is where a jail could have written it; name another",
            origin_text(named->origin), named->text);
    return named ? named->text : plan_find_program(plan, "bwrap");
}

static void add_firejail(Plan *plan, Probing probing)
{
    const Host other = host_probe("firejail", plan_find_program(plan, "firejail"), probing);
    plan->host.facts[FACT_FIREJAIL] = other.facts[FACT_FIREJAIL];
    plan->host.firejail = other.firejail;
}

Host backend_survey(Plan *plan)
{
    plan->host = host_probe("bwrap", find_bwrap(plan), (Probing){0});
    add_firejail(plan, (Probing){0});
    return plan->host;
}

static bool works(const Plan *plan, const Backend *backend)
{
    return plan->host.facts[backend->works].works;
}

static void probe_for(Plan *plan, const char *wanted)
{
    const bool any = equal(wanted, "auto");
    Probing probing = {.cache_dir = runtime_dir(false), .may_store = !plan->request.only_looking, .has_fallback = any};
    if (any || equal(wanted, "bwrap"))
        plan->host = host_probe("bwrap", find_bwrap(plan), probing);
    else
        plan->host = host_probe(wanted, equal(wanted, "firejail") ? plan_find_program(plan, wanted) : NULL, probing);
    probing.hurries = true;
    if (any && !works(plan, &bwrap_backend))
        add_firejail(plan, probing);
}

void backend_choose(Plan *plan)
{
    const char *wanted = policy_text(plan->policy, KEY_SANDBOX_BACKEND);
    const Backend *first = NULL;
    probe_for(plan, wanted);
    for (size_t i = 0; i < COUNT(backends) && !plan->backend; i++) {
        if (!equal(wanted, "auto") && !equal(wanted, backends[i]->name))
            continue;
        first = first ? first : backends[i];
        plan->backend = works(plan, backends[i]) ? backends[i] : NULL;
    }
    const Fact *fault = &plan->host.facts[(first ? first : backends[0])->works];
    if (!plan->backend && !plan->request.only_looking)
        die("cannot build a jail: %s; %s", fault->detail, fault->mend);
    if (!plan->backend)
        plan_warn(plan, "no jail can be built here: %s; %s", fault->detail, fault->mend);
    else if ((plan->fell_back = plan->backend != first))
        plan_warn(plan, "bwrap cannot be used (%s), so %s builds the jail. To fix: %s", fault->detail,
                  plan->backend->name, fault->mend);
    if (!plan->backend)
        plan->backend = first;
    if (plan->backend && plan->backend->in_place)
        plan->policy = without_nesting(plan->policy, plan->backend->name);
}
