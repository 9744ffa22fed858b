/* A job has found its keys afresh. It keeps only the routes that its submitter had, with the submitter's stand-ins. */
#include "base/environment.h"
#include "survey/steps.h"

/* Takes the first entry of that name off the list, as a credential can stand for several routes. */
static char *take_stand_in(Strings *routes, const char *name)
{
    const char *found = env_get(routes, name);
    char *stand_in = found && *found ? xstrdup(found) : NULL;
    FOR_EACH (route, routes)
        if (found == *route + strlen(name) + 1)
            **route = '\0';
    return stand_in;
}

static void warn_of_missing(Survey *survey, const char *name, const char *why)
{
    PUSH(&survey->found[FINDING_WARNING],
         (Finding){"", format("this job does not get the credential %s, because %s", name, why), 0});
}

static const char *obstacle(const Policy *policy, const KeySource *source)
{
    if (route_objection(policy, source->credential->name))
        return route_objection(policy, source->credential->name);
    return source->problem ? source->problem : source->stand_in ? NULL : "none of its sources has a key on this node";
}

void keep_submitters_routes(Survey *survey, const Policy *policy)
{
    if (!survey->request.job)
        return;
    AUTO_STRINGS Strings left = {0};
    size_t kept = 0;
    strings_add_all(&left, survey->request.job->routes.items);
    FOR_EACH (source, &survey->keys.sources) {
        AUTO_FREE char *theirs = take_stand_in(&left, source->credential->name);
        const char *why = obstacle(policy, source);
        if (theirs && why)
            warn_of_missing(survey, source->credential->name, why);
        source->stand_in = theirs ? xstrndup(theirs, strcspn(theirs, " ")) : NULL;
        source->keeps_base_url = theirs && ends_with(theirs, HAS_BASE_URL);
        if (theirs && !why)
            survey->keys.sources.items[kept++] = *source;
    }
    survey->keys.sources.count = kept;
    FOR_EACH (route, &left) {
        AUTO_FREE char *name = env_name(*route);
        if (**route && !ends_with(*route, "="))
            warn_of_missing(survey, name, "its key cannot be used on this node");
    }
}
