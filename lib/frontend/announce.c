/* The banner and the warnings that a launch starts with. */
#include "frontend/frontend.h"

static const char *project_access_text(const Plan *plan)
{
    if (view_verdict(&plan->view, plan->policy->project).access != ACCESS_WRITE)
        return "read-only";
    return policy_choice(plan->policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT ? "a draft" : "writable";
}

void plan_announce(const Plan *plan, bool with_banner)
{
    const Policy *policy = plan->policy;
    const Survey *survey = plan->survey;
    const size_t removed = plan->env.removed.count;
    const bool fell_back = !survey->first_choice->works && survey->host.facts[survey->backend->works].works;
    AUTO_FREE char *weakness = plan_weakness(plan);
    AUTO_STRINGS Strings titles = binding_titles(policy);
    AUTO_FREE char *sections = strings_join(&titles, " and ");
    with_banner &= !policy_bool(policy, KEY_SANDBOX_QUIET);
    if (with_banner)
        say("jailed with %s in %s (%s); home %s, network %s, %zu variable%s removed%s%s%s%s", survey->backend->name,
            policy->project, project_access_text(plan), policy_text(policy, KEY_HOME_ACCESS),
            network_mode_name(plan->network.mode), removed, removed == 1 ? "" : "s",
            plan->inner_mode ? "; limited to " : "", plan->inner_mode ? plan->inner_mode : "",
            titles.count ? "; under the rules of " : "", sections);
    FOR_EACH (warning, &plan->notices.warnings)
        warn("%s", *warning);
    if (weakness && (with_banner || fell_back))
        warn("in this jail %s; `agent-sandbox-ctl verify` shows what holds", weakness);
}
