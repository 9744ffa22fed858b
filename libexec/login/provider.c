/* The shipped particulars of each agent's login. Nothing in a login file decides where its tokens are sent. */
#include "base/system.h"
#include "login.h"

#define DATA "profiles/logins.json"

json_t *shipped_logins(void)
{
    AUTO_FREE char *text = shipped_text(DATA);
    json_t *shipped = parse_object(text);
    if (!shipped)
        die("the installation is damaged; reinstall it: " DATA);
    return shipped;
}

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static bool says(const json_t *object, const char *name, const char *value)
{
    return text_of(object, name) && equal(text_of(object, name), value);
}

Provider provider_named(const json_t *shipped, const char *route)
{
    const json_t *data = json_object_get(json_object_get(shipped, "routes"), route);
    const Provider provider = {.token_url = text_of(data, "token_url"),
                               .posts_form = says(data, "encoding", "form"),
                               .client = json_object_get(data, "client"),
                               .part = text_of(data, "part"),
                               .access = text_of(data, "access"),
                               .refresh = text_of(data, "refresh"),
                               .identity = text_of(data, "identity"),
                               .expiry = text_of(data, "expiry"),
                               .refreshed = text_of(data, "refreshed"),
                               .key = text_of(data, "key"),
                               .shown = json_object_get(data, "shown"),
                               .uses_flock = says(data, "locks", "flock"),
                               .locks_late = json_is_true(json_object_get(data, "locks_late")),
                               .refresh_lock = text_of(data, "refresh_lock"),
                               .write_lock = text_of(data, "write_lock")};
    if (!provider.token_url || !provider.client || !provider.access || !provider.refresh)
        die("%s is not a login that this version knows; see AGENT_LOGIN_ROUTE in docs/logins.md", route);
    return provider;
}
