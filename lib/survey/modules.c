/*
 * SANDBOX_MODULES. They are loaded outside the jail, so that the software which they add can be shown. The module
 * command therefore gets no search path entry that a jail could write.
 */
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/process.h"
#include "base/system.h"
#include "survey/steps.h"

#define MARK "agent-sandbox: the environment follows"

enum { LOAD_MS = 60000 };

static const char script[] =
    "tool=$1; shift; code=$(\"$tool\" sh load \"$@\") && eval \"$code\" && printf '" MARK "' && exec /usr/bin/env -0";

/* A search path less its relative and jail-writable entries. Other values are kept. */
static char *trusted_value(const Survey *survey, const char *name, const char *value)
{
    if (!ends_with(name, "PATH") && !starts_with(name, "LD_") && !ends_with(name, "ENV") && !ends_with(name, "RC") &&
        !ends_with(name, "RCFILE"))
        return xstrdup(value);
    const char *separator = starts_with(name, "LUA_") ? ";" : ":";
    AUTO_STRINGS Strings entries = split(value, separator);
    AUTO_STRINGS Strings kept = {0};
    FOR_EACH (entry, &entries)
        if (**entry == '/' && path_taint(&survey->paths, *entry) != TAINTED)
            strings_add(&kept, *entry);
    return strings_join(&kept, separator);
}

static Strings trusted_environment(const Survey *survey)
{
    Strings env = {0};
    FOR_EACH (assignment, &survey->request.env) {
        AUTO_FREE char *name = env_name(*assignment);
        AUTO_FREE char *value =
            trusted_value(survey, name, *assignment + strlen(name) + ((*assignment)[strlen(name)] == '='));
        strings_take(&env, format("%s=%s", name, value));
    }
    return env;
}

static const char *module_tool(const Survey *survey)
{
    const char *const candidates[] = {env_get(&survey->request.env, "LMOD_CMD"),
                                      env_get(&survey->request.env, "MODULES_CMD"),
                                      "/usr/share/lmod/lmod/libexec/lmod"};
    for (size_t i = 0; i < COUNT(candidates); i++)
        if (candidates[i] && *candidates[i] == '/' && access(candidates[i], X_OK) == 0 &&
            path_taint(&survey->paths, candidates[i]) != TAINTED)
            return candidates[i];
    die("SANDBOX_MODULES is set, but no module command was found; set up Lmod in this shell, or remove the setting");
}

/* What the modules changed goes into the caller's environment, with the entries that were held back put in again. */
static void merge(Strings *env, const Strings *before, const Strings *after)
{
    FOR_EACH (assignment, after) {
        AUTO_FREE char *name = env_name(*assignment);
        const char *given = env_get(before, name), *original = env_get(env, name), *value = env_get(after, name);
        if (!value || (given && equal(given, value)) || equal(name, "PWD") || equal(name, "SHLVL") || equal(name, "_"))
            continue;
        AUTO_FREE char *whole = given && *given && original ? replaced(value, given, original) : xstrdup(value);
        env_set(env, name, whole);
    }
}

void survey_modules(Survey *survey, const Policy *policy)
{
    const Entries *modules = policy_list(policy, KEY_SANDBOX_MODULES);
    if (!modules->count || !survey->request.env_is_ours)
        return;
    AUTO_STRINGS Strings before = trusted_environment(survey);
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    STRINGS_ADD(&argv, "/bin/sh", "-c", script, "sh", module_tool(survey));
    FOR_EACH (module, modules)
        strings_add(&argv, module->text);
    const int status = run_captured(&(Spawn){.argv = argv.items, .env = before.items}, now_ms() + LOAD_MS, &output);
    char *mark = strstr(output.data, MARK);
    if (status != 0 || !mark) {
        AUTO_STRINGS Strings words = split(output.data, " \n");
        die("%s: SANDBOX_MODULES cannot be loaded; check them with `module avail`: %.300s",
            origin_text(modules->items[0].origin), strings_join(&words, " "));
    }
    mark += strlen(MARK);
    AUTO_STRINGS Strings after = strings_from(&(Buf){mark, output.size - (size_t)(mark - output.data), 0});
    merge(&survey->request.env, &before, &after);
}
