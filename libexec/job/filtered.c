/*
 * The variables that the site's submit filters were shown. The jail chose their values, so they leave our environment
 * before anything reads it. What a filter or wrapper did to them is done to the job's own.
 */
#include <stdlib.h>

#include "base/environment.h"
#include "job.h"
#include "slurm/site.h"
#include "state/places.h"

/* The entries that the site has added go before or after the job's own, as they are before or after ours. */
static void extend_search_path(Strings *env, const char *name, const char *given, const char *now)
{
    AUTO_STRINGS Strings ours = split(given, ":"), all = split(now, ":"), before = {0}, after = {0};
    Strings *side = &before;
    FOR_EACH (dir, &all) {
        if (strings_have(&ours, *dir))
            side = &after;
        else
            strings_add(side, *dir);
    }
    if (!env_get(env, name) && equal(name, "PATH"))
        return;
    AUTO_STRINGS Strings dirs = {0};
    /* Slurm's real programs may be among them, and must not come before the stubs. */
    const char *moved = env_get(env, JAIL_RUN_VARIABLE);
    if (before.count && equal(name, "PATH"))
        strings_take(&dirs, format("%s/bin", moved ? moved : JAIL_RUN_DIR));
    FOR_EACH (dir, &before)
        strings_add(&dirs, *dir);
    if (env_get(env, name))
        strings_add(&dirs, env_get(env, name));
    FOR_EACH (dir, &after)
        strings_add(&dirs, *dir);
    AUTO_FREE char *joined = strings_join(&dirs, ":");
    if (before.count || after.count)
        env_set(env, name, joined);
}

void take_filtered_variables(Ticket *ticket)
{
    FOR_EACH (variable, &ticket->spec.shown) {
        AUTO_FREE char *name = env_name(*variable);
        const char *given = env_get(&ticket->spec.shown, name), *now = getenv(name);
        if (site_variable(name)) {
            extend_search_path(&ticket->payload.env, name, given, now);
            continue;
        }
        if (!now)
            env_unset(&ticket->payload.env, name);
        else if (!equal(now, given))
            env_set(&ticket->payload.env, name, now);
        if (unsetenv(name) < 0)
            die_errno("cannot unset %s", name);
    }
}
