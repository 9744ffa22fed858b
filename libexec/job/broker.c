/* A job has a key broker of its own, with another certificate authority and, in the open network, another port. */
#include <ctype.h>

#include "base/environment.h"
#include "base/path.h"
#include "credential/settings.h"
#include "job.h"
#include "state/places.h"

/* The first place where the origin is, and is not the start of one with a longer port; or NULL. */
static const char *find_origin(const char *text, const char *origin)
{
    const char *at = origin && *origin ? strstr(text, origin) : NULL;
    while (at && isdigit((unsigned char)at[strlen(origin)]))
        at = strstr(at + 1, origin);
    return at;
}

static char *with_origin(const char *text, const char *theirs, const char *ours)
{
    Buf out = {0};
    for (const char *at; (at = find_origin(text, theirs)); text = at + strlen(theirs))
        buf_format(&out, "%.*s%s", (int)(at - text), text, ours);
    buf_text(&out, text);
    return buf_take(&out);
}

static bool names_authorities(const char *variable, const Strings *env)
{
    const char *moved = env_get(env, JAIL_RUN_VARIABLE), *value = strchr(variable, '=');
    AUTO_FREE char *dir = path_parent(value && value[1] == '/' ? value + 1 : "/");
    return equal(dir, moved ? moved : JAIL_RUN_DIR) &&
           strings_have(WORDS(AUTHORITIES_NAME, EXTRA_AUTHORITIES_NAME), path_name(variable));
}

static bool intercepts(const Strings *plain)
{
    FOR_EACH (variable, plain)
        if (names_authorities(*variable, plain))
            return true;
    return false;
}

/* The jail chooses the names, so only paths are given. */
Strings replaced_authorities(const Strings *submitted, const Strings *toolchain_env)
{
    Strings own = {0};
    FOR_EACH (variable, submitted) {
        AUTO_FREE char *name = env_name(*variable);
        const char *path = names_authorities(*variable, submitted) ? env_get(toolchain_env, name) : NULL;
        if (path && *path == '/')
            env_set(&own, name, path);
    }
    return own;
}

/* What would lead to nothing here is left out. On a shared network, another user could be listening on that port. */
Strings with_our_broker(const Strings *submitted, const Strings *authorities, const Strings *plain)
{
    const char *theirs = env_get(submitted, KEY_BROKER_VARIABLE), *ours = env_get(plain, KEY_BROKER_VARIABLE);
    const bool has_authority = intercepts(plain);
    Strings env = {0};
    FOR_EACH (variable, submitted) {
        AUTO_FREE char *name = env_name(*variable);
        const bool is_dead = find_origin(*variable, theirs) ? !ours || env_pattern_matches("*_proxy/i", name)
                                                            : !has_authority && names_authorities(*variable, submitted);
        if (!is_dead)
            strings_take(&env, with_origin(*variable, theirs, ours));
        else if (env_get(authorities, name))
            env_set(&env, name, env_get(authorities, name));
    }
    return env;
}

void trust_our_broker(Strings *env, const Strings *plain)
{
    FOR_EACH (variable, plain) {
        AUTO_FREE char *name = env_name(*variable);
        if (names_authorities(*variable, plain) && !env_get(env, name))
            env_put(env, *variable);
    }
}
