#include <string.h>
#include <strings.h>

#include "base/environment.h"
#include "credential/route.h"
#include "submit.h"

static void copy_variables(const Strings *from, const char *prefix, Strings *env)
{
    const bool fresh = !env->count;
    FOR_EACH (variable, from) {
        if (!starts_with(*variable, prefix) || !strchr(*variable, '='))
            continue;
        if (fresh)
            strings_add(env, *variable);
        else
            env_put(env, *variable);
    }
}

/* Takes the next item of an --export list. A comma between quotes does not end the item. */
static char *next_item(const char **list)
{
    const char *start = *list, *end = start;
    for (char quote = 0; *end && (quote || *end != ','); end++)
        if (*end == quote || (!quote && (*end == '"' || *end == '\'')))
            quote = quote ? '\0' : *end;
    *list = end + (*end == ',');
    const bool quoted = end - start >= 2 && (*start == '"' || *start == '\'') && end[-1] == *start;
    return xstrndup(start + quoted, (size_t)(end - start) - (quoted ? 2 : 0));
}

/* Exports the listed variables, and returns whether the list includes ALL. */
static bool export_listed(const Strings *from, const char *list, Strings *env)
{
    Strings named = {0};
    bool all = false;
    while (*list) {
        AUTO_FREE char *item = next_item(&list);
        if (strcasecmp(item, "ALL") == 0)
            all = true;
        else if (strchr(item, '='))
            strings_add(&named, item);
        else if (env_get(from, item))
            strings_take(&named, format("%s=%s", item, env_get(from, item)));
    }
    copy_variables(from, all ? "" : "SLURM_", env);
    FOR_EACH (assignment, &named)
        env_put(env, *assignment);
    strings_free(&named);
    return all;
}

/* As in sbatch, a name that is a number means one of the caller's descriptors. */
static void export_file(Call *call, const char *name, Strings *env)
{
    AUTO_FREE char *path = name[strspn(name, "0123456789")] ? xstrdup(name) : format("/dev/fd/%s", name);
    AUTO_NOTE SlurmNote file = ask_about(call, SLURM_READ, 0, path);
    if (file.number)
        refuse(call, "cannot read --export-file=%s: %s", name, strerror((int)file.number));
    for (const char *item = file.bytes.data; item < file.bytes.data + file.bytes.size; item += strlen(item) + 1)
        if (strchr(item, '='))
            env_put(env, item);
}

void export_environment(Call *call, const Options *options, Payload *payload)
{
    const char *list = options_value(options, "export"), *file = options_value(options, "export-file");
    bool whole = true;
    if (file)
        export_file(call, file, &payload->env);
    /* With a file, sbatch forgets its own environment. */
    if (!file || list)
        whole = export_listed(file ? &(Strings){0} : &call->asked.env, list ? list : "ALL", &payload->env);
    if (payload->env.count && env_get(&call->asked.env, KEY_BROKER_VARIABLE))
        env_set(&payload->env, KEY_BROKER_VARIABLE, env_get(&call->asked.env, KEY_BROKER_VARIABLE));
    if (list && payload->batch)
        env_set(&payload->env, "SLURM_EXPORT_ENV", list);
    payload->login =
        payload->batch && (options_find(options, "get-user-env") || (!whole && strcasecmp(list, "NIL") != 0));
}
