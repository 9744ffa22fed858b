/* Finds the files that AUTORUN_FILES and the agents' profiles name. */
#include "base/path.h"
#include "survey/steps.h"

static void add_patterns(AutorunFiles *patterns, const Policy *policy, const Entries *entries)
{
    FOR_EACH (entry, entries) {
        Guarded file;
        AUTO_FREE char *expanded = guarded_parse(entry->text, &file) ? policy_expand(policy, file.path) : NULL;
        file.path = expanded ? path_from(policy->project, expanded) : NULL;
        if (file.path)
            PUSH(patterns, (AutorunFile){file, entry->origin});
    }
}

/* An inactive agent's files count too: `npm install` can plant a hook for an agent that runs tomorrow. */
AutorunFiles autorun_patterns(const Policy *policy)
{
    AutorunFiles patterns = {0};
    if (policy_choice(policy, KEY_AUTORUN_GUARD) == GUARD_OFF)
        return patterns;
    add_patterns(&patterns, policy, policy_list(policy, KEY_AUTORUN_FILES));
    FOR_EACH (agent, &policy->agents)
        add_patterns(&patterns, policy, &agent->values[KEY_AGENT_AUTORUN]);
    return patterns;
}

/* An admin's guard makes denials of these, which hold under the file's other names too. */
void add_autorun(Survey *survey, Guarded file, Origin origin)
{
    AUTO_FREE char *real = resolve_real(&survey->paths, file.path);
    if (real)
        view_look_up_block(&survey->paths, real);
    file.path = xstrdup(file.path);
    PUSH(&survey->autorun, (AutorunFile){file, origin});
}

void survey_autorun(Survey *survey, const Policy *policy, const AutorunFiles *patterns)
{
    /* If only the project is writable, nothing elsewhere needs a look. */
    const bool writes_elsewhere = survey->writable.count > 1 || policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE;
    FOR_EACH (pattern, patterns) {
        if (!writes_elsewhere && !within_any(pattern->file.path, &survey->writable))
            continue;
        AUTO_STRINGS Strings paths = path_matches(&survey->paths, pattern->file.path, false);
        FOR_EACH (path, &paths)
            add_autorun(survey, (Guarded){*path, pattern->file.kind, pattern->file.keys}, pattern->origin);
    }
}
