#include "base/environment.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool assigns(const char *assignment, const char *name)
{
    return starts_with(assignment, name) && assignment[strlen(name)] == '=';
}

Strings env_current(void)
{
    Strings env = {0};
    strings_add_all(&env, environ);
    return env;
}

const char *env_get(const Strings *env, const char *name)
{
    FOR_EACH (item, env)
        if (assigns(*item, name))
            return *item + strlen(name) + 1;
    return NULL;
}

const char *env_nonempty(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void env_unset(Strings *env, const char *name)
{
    size_t kept = 0;
    FOR_EACH (item, env) {
        char *assignment = take_pointer(item);
        if (assigns(assignment, name))
            free(assignment);
        else
            env->items[kept++] = assignment;
    }
    env->count = kept;
}

void env_set(Strings *env, const char *name, const char *value)
{
    char *assignment = format("%s=%s", name, value);
    env_unset(env, name);
    strings_take(env, assignment);
}

void env_put(Strings *env, const char *assignment)
{
    AUTO_FREE char *name = env_name(assignment);
    const char *rest = assignment + strlen(name);
    env_set(env, name, rest + (*rest == '='));
}

char *env_name(const char *assignment)
{
    return xstrndup(assignment, strcspn(assignment, "="));
}

bool env_name_valid(const char *name)
{
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && *next != '_')
            return false;
    return *name && !isdigit((unsigned char)*name);
}

bool env_pattern_matches(const char *pattern, const char *name)
{
    if (!ends_with(pattern, "/i"))
        return name_matches(pattern, name);
    AUTO_FREE char *bare = xstrndup(pattern, strlen(pattern) - 2);
    /*
     * A fast path for the common form *WORD*. It is matched against every assignment in a user's settings, and fnmatch
     * is slow for it.
     */
    const size_t inner = *bare == '*' ? strcspn(bare + 1, "*?[\\") : 0;
    if (inner && equal(bare + 1 + inner, "*")) {
        bare[1 + inner] = '\0';
        return strcasestr(name, bare + 1);
    }
    return fnmatch(bare, name, FNM_CASEFOLD) == 0;
}

bool is_assignment(const char *text)
{
    const size_t length = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");
    return length && text[length] == '=' && (*text < '0' || *text > '9');
}

Strings message_environment(void)
{
    static const char *const names[] = {"TERM", "NO_COLOR"};
    Strings env = {0};
    for (size_t i = 0; i < COUNT(names); i++)
        if (env_nonempty(names[i]))
            env_set(&env, names[i], env_nonempty(names[i]));
    return env;
}
