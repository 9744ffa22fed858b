/* Finds out which [data] and [partition] sections a planned jail comes under, and plans it again under them. */
#include "base/stall.h"
#include "frontend/frontend.h"
#include "frontend/seen_data.h"
#include "paths/host.h"
#include "survey/partition.h"

static void mark_by_plan(Policy *policy, const void *context)
{
    const Plan *plan = context;
    const PathMap paths = host_path_map_like(&plan->survey->paths);
    AUTO_STRINGS Strings partitions = {0};
    FOR_EACH (restriction, &policy->restrictions)
        if (restriction->kind == SECTION_DATA && !restriction->reason)
            restriction->reason = how_data_is_seen(plan, &paths, restriction);
    if (plan->survey->request.env_is_ours && has_pending(policy, SECTION_PARTITION) &&
        find_own_partitions(&plan->survey->slurm.site, &partitions))
        mark_partitions(policy, &partitions);
}

const Policy *policy_for_plan(const Policy *policy, const Plan *plan)
{
    const bool may_change = has_pending(policy, SECTION_DATA) || has_pending(policy, SECTION_PARTITION);
    return may_change ? policy_restricted(policy, mark_by_plan, plan) : NULL;
}

static const Plan *plan_once(const Policy *policy, const Request *request)
{
    stall_watch_begin();
    const Survey *survey = survey_take(policy, request);
    stall_watch_end();
    return plan_make(policy, survey);
}

/* A draft is mounted before the Survey, so it is too late for one. */
static void check_draft(const Policy *policy, const Request *request)
{
    const Entry *access = policy_entry(policy, KEY_PROJECT_ACCESS);
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_DRAFT && !request->draft_tree && !request->only_looking)
        die("PROJECT_ACCESS (%s) allows this jail only a draft of the project; add --draft",
            origin_text(access->origin));
}

const Plan *plan_restricted(const Policy *policy, const Request *request)
{
    Request next = *request;
    for (;;) {
        const Plan *plan = plan_once(policy, &next);
        const Policy *stricter = policy_for_plan(policy, plan);
        if (!stricter)
            return plan;
        policy = stricter;
        project_check(policy);
        check_draft(policy, request);
        next.inspect = next.scrub = (Helper){0};
    }
}
