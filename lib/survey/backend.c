/* Which back end builds the jail: the one that is named, or the first that works. */
#include "state/places.h"
#include "state/runtime.h"
#include "survey/host.h"
#include "survey/steps.h"

/* Strongest first. */
static const Backend *const backends[] = {&bwrap_backend, &firejail_backend, &landlock_backend};

static const char *find_bwrap(const Survey *survey, const Policy *policy)
{
    const Entry *named = policy_entry(policy, KEY_BWRAP);
    if (named && !may_run_outside(survey, named->text))
        die("%s: BWRAP names %s, which is not a program, or is where a jail could have written it; name another",
            origin_text(named->origin), named->text);
    return named ? named->text : find_program(survey, "bwrap");
}

static void add_firejail(const Survey *survey, Host *host, Probing probing)
{
    const Host other = host_probe("firejail", find_program(survey, "firejail"), probing);
    host->facts[FACT_FIREJAIL] = other.facts[FACT_FIREJAIL];
    host->firejail = other.firejail;
}

Host probe_afresh(const Survey *survey, const Policy *policy)
{
    Host host = host_probe("bwrap", find_bwrap(survey, policy), (Probing){0});
    add_firejail(survey, &host, (Probing){0});
    return host;
}

static Host probe_for_launch(const Survey *survey, const Policy *policy)
{
    const BackendChoice wanted = policy_choice(policy, KEY_SANDBOX_BACKEND);
    const char *name = policy_text(policy, KEY_SANDBOX_BACKEND);
    Probing probing = {.cache_dir = runtime_dir(false),
                       .may_store = !survey->request.only_looking,
                       .has_fallback = wanted == BACKEND_AUTO};
    if (wanted != BACKEND_AUTO && wanted != BACKEND_BWRAP)
        return host_probe(name, wanted == BACKEND_FIREJAIL ? find_program(survey, name) : NULL, probing);
    Host host = host_probe("bwrap", find_bwrap(survey, policy), probing);
    probing.hurries = true;
    if (wanted == BACKEND_AUTO && !host.facts[FACT_BWRAP].works)
        add_firejail(survey, &host, probing);
    return host;
}

void survey_backend(Survey *survey, const Policy *policy)
{
    const bool takes_any = policy_choice(policy, KEY_SANDBOX_BACKEND) == BACKEND_AUTO;
    const Backend *first = backends[0], *working = NULL;
    survey->host = probe_for_launch(survey, policy);
    for (size_t i = 0; i < COUNT(backends) && !working; i++) {
        const bool is_named = equal(backends[i]->name, policy_text(policy, KEY_SANDBOX_BACKEND));
        first = is_named ? backends[i] : first;
        working = (takes_any || is_named) && survey->host.facts[backends[i]->works].works ? backends[i] : NULL;
    }
    survey->first_choice = &survey->host.facts[first->works];
    if (!working && !survey->request.only_looking)
        die("cannot build a jail: %s; %s", survey->first_choice->detail, survey->first_choice->fix);
    survey->backend = working ? working : first;
    if (survey->backend->look_up)
        survey->backend->look_up(&survey->paths);
}
