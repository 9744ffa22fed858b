/*
 * What one jail installs, a later one runs. A jail with no login could thus leave its own program under an agent's
 * name, and be given the login at the next launch. This finds such programs, and the Plan refuses to run them.
 */
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "state/kept.h"
#include "state/places.h"
#include "survey/steps.h"

/* What we put there for a program of the user's has the same name on the host. */
static void look_in(Survey *survey, const char *inside, const char *stored, const char *name)
{
    AUTO_FREE char *path = path_join(inside, name);
    AUTO_FREE char *own = path_join(stored, name);
    struct stat info;
    if (lstat(own, &info) == 0 && info.st_size && !path_own_type(&survey->paths, path))
        strings_add(&survey->tools.own_programs,
                    survey->backend->can_remap || !path_within(path, JAIL_TOOLS_DIR) ? path : own);
}

static void find_own_programs(Survey *survey, const Strings *search_path, const char *name)
{
    FOR_EACH (tool, &survey->tools.keeping) {
        AUTO_FREE char *inside = format(JAIL_TOOLS_DIR "/%s/bin", *tool);
        AUTO_FREE char *stored = format("%s/" KEPT_TOOLS "/%s/bin", survey->places.cache_dir, *tool);
        look_in(survey, inside, stored, name);
    }
    FOR_EACH (dir, search_path) {
        AUTO_FREE char *real = **dir == '/' ? resolve_path(&survey->paths, *dir) : NULL;
        FOR_EACH (kept, &survey->tools.kept) {
            AUTO_FREE char *stored =
                real && path_within(real, kept->real) ? path_join(kept->source, path_relative(real, kept->real)) : NULL;
            if (stored)
                look_in(survey, *dir, stored, name);
        }
    }
}

/* The project's own installation that stands in for the user's program, or for a link on the way to it. */
static const char *replacement(const Survey *survey, const char *program)
{
    AUTO_RESOLVED Resolved found = resolve(&survey->paths, program);
    strings_add(&found.links, found.path);
    FOR_EACH (place, &survey->tools.shadowed)
        FOR_EACH (step, &found.links)
            if (path_within(*step, *place))
                return *place;
    return NULL;
}

/* A user who has no such program outside can only mean the project's. */
static void find_program_of(Survey *survey, const Strings *search_path, const char *name)
{
    FOR_EACH (dir, search_path) {
        AUTO_FREE char *path = path_join(*dir, name);
        if (**dir != '/' || access(path, X_OK) < 0)
            continue;
        find_own_programs(survey, search_path, name);
        const char *replaced_by = replacement(survey, path);
        PUSH(&survey->tools.agent_programs, (AgentProgram){take_pointer(&path), replaced_by});
        return;
    }
}

void find_shadows(Survey *survey, const Policy *policy)
{
    const Agent *agent = agent_of_command(policy);
    if (!agent || !policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
        return;
    AUTO_STRINGS Strings search_path = split(env_get(&survey->request.env, "PATH"), ":");
    FOR_EACH (command, &agent->values[KEY_AGENT_COMMANDS])
        find_program_of(survey, &search_path, command->text);
    /* Several agents start with "#!/usr/bin/env node". */
    find_program_of(survey, &search_path, "node");
}
