/*
 * A filter alone could match jobs outside the scope, so scancel is given the ids of the matching jobs that are in it.
 */
#include <string.h>

#include "base/environment.h"
#include "call.h"

/* scancel's filters, and squeue's names for them. */
static const char *const filters[][2] = {
    {"account", "account"}, {"name", "name"},    {"nodelist", "nodelist"},       {"partition", "partition"},
    {"qos", "qos"},         {"state", "states"}, {"reservation", "reservation"},
};

static bool selects_jobs(const Options *options)
{
    for (size_t i = 0; i < COUNT(filters); i++)
        if (options_find(options, filters[i][0]))
            return true;
    return options_find(options, "user") || options_find(options, "me") || options_find(options, "all") ||
           options_find(options, "wckey");
}

static void add_matching_jobs(Call *call, const Options *options, Strings *ids)
{
    AUTO_STRINGS Strings narrowing = {0};
    for (size_t i = 0; i < COUNT(filters); i++)
        if (options_value(options, filters[i][0]))
            strings_take(&narrowing, format("--%s=%s", filters[i][1], options_value(options, filters[i][0])));
    const JobRows rows = queued_jobs(call, options, &narrowing);
    const Ids matching = ids_in_scope(&rows, false);
    const Site *site = &call->chaperon->site;
    const uint32_t borrowed = site->borrowed ? leading_id(env_get(&site->allocation, "SLURM_JOB_ID")) : 0;
    FOR_EACH (id, &matching)
        if (*id != borrowed)
            strings_take(ids, format("%u", *id));
}

/* A script that counts its steps would name the holder by mistake, and so end the jails of all the others. */
static void refuse_if_holder(Call *call, const char *id)
{
    Command listing = {.program = "squeue", .is_our_own = true, .input = -1};
    AUTO_BUF Buf name = {0};
    if (!strchr(id, '.'))
        return;
    STRINGS_ADD(&listing.arguments, "--noheader", "--format=%j");
    strings_take(&listing.arguments, format("--steps=%s", id));
    if (run_into(call, &listing, &name) == 0 && name.size && equal(name.data, HOLDER_STEP_NAME "\n"))
        refuse(
            call,
            "step %s is not one of yours: it keeps the job's jails, and later steps have a number that is one higher "
            "than outside a jail. squeue --steps lists them",
            id);
}

void serve_scancel(Call *call)
{
    Strings operands = {0};
    const Options options = read_options(call, &operands);
    Command command = {0};
    pass_options(call, &options, &command);
    AUTO_FREE char *list = strings_join(&operands, ",");
    AUTO_STRINGS Strings ids = job_ids(call, list);
    if (ids.count) {
        require_scope(call, &options, &ids, true);
        FOR_EACH (id, &ids)
            refuse_if_holder(call, *id);
    } else if (!selects_jobs(&options)) {
        refuse(call, "No job identification provided");
    } else if (scope_is_user(call)) {
        add_user(call, "user", &command);
    } else {
        add_matching_jobs(call, &options, &ids);
    }
    if (!ids.count && !scope_is_user(call))
        finish(call, 0);
    FOR_EACH (id, &ids)
        strings_add(&command.arguments, *id);
    const int status = run(call, &command);
    tidy_keys(call->chaperon);
    finish(call, status);
}
