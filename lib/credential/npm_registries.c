/* npm keeps a login under its registry's URL without the scheme, as in //npm.example.org/team/:_authToken. */
#include <ctype.h>
#include <strings.h>

#include "base/environment.h"
#include "credential/registries.h"
#include "formats/tool_files.h"
#include "net/url.h"

#define VARIABLE_START "npm_config_"
#define PUBLIC_REGISTRY "https://registry.npmjs.org/"

typedef struct {
    Strings settings; /* their names are expanded, and their values are not */
    const Strings *env;
} Npm;

static void add_setting(Npm *npm, const char *assignment)
{
    AUTO_STRINGS Strings used = {0};
    AUTO_FREE char *written = env_name(assignment), *name = npmrc_expanded(written, npm->env, &used);
    for (char *letter = name; name && *name != '/' && *letter && *letter != '_'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (name && !strchr(name, '=') && assignment[strlen(written)])
        env_set(&npm->settings, name, assignment + strlen(written) + 1);
}

static Npm read_settings(const Strings *files, const Strings *env)
{
    Npm npm = {.env = env};
    AUTO_STRINGS Strings written = {0};
    FOR_EACH (text, files)
        npmrc_read(*text, &written);
    FOR_EACH (assignment, &written)
        add_setting(&npm, *assignment);
    FOR_EACH (variable, env)
        if (strncasecmp(*variable, VARIABLE_START, strlen(VARIABLE_START)) == 0 && !ends_with(*variable, "="))
            add_setting(&npm, *variable + strlen(VARIABLE_START));
    return npm;
}

/* NULL if it is not set, or empty. */
static char *value_of(const Npm *npm, const char *start, const char *ending, Strings *used)
{
    AUTO_FREE char *name = format("%s%s", start, ending);
    const char *written = env_get(&npm->settings, name);
    AUTO_FREE char *value = written ? npmrc_expanded(written, npm->env, used) : NULL;
    return value && *value ? take_pointer(&value) : NULL;
}

static char *from_base64(const char *text)
{
    AUTO_BUF Buf out = {0};
    return base64_decode(text, &out) ? buf_take(&out) : NULL;
}

static char *basic_login(const Npm *npm, const char *start, Strings *used)
{
    AUTO_STRINGS Strings harmless = {0};
    AUTO_FREE char *whole = value_of(npm, start, "_auth", used);
    AUTO_FREE char *user = value_of(npm, start, "username", &harmless);
    AUTO_FREE char *encoded = value_of(npm, start, "_password", used);
    AUTO_FREE char *password = encoded ? from_base64(encoded) : NULL;
    return whole ? from_base64(whole) : user && password ? format("%s:%s", user, password) : NULL;
}

static bool is_reached_without_tls(const Npm *npm, const char *host)
{
    bool is_plain = false, is_secure = false;
    FOR_EACH (setting, &npm->settings) {
        AUTO_STRINGS Strings used = {0};
        AUTO_FREE char *name = env_name(*setting);
        AUTO_FREE char *value = ends_with(name, "registry") ? value_of(npm, name, "", &used) : NULL;
        AUTO_URL Url url = {0};
        if (value && url_parse(value, &url) && equal(url.host, host))
            *(url.is_https ? &is_secure : &is_plain) = true;
    }
    return is_plain && !is_secure;
}

/* A project's own .npmrc often names the same variable, which must then hold the stand-in. */
static void add_variables(Registry *registry, const Strings *used, const Strings *env)
{
    FOR_EACH (name, used) {
        const char *value = env_get(env, *name);
        AUTO_FREE char *assignment = format("%s={key}", *name);
        strings_add_once(&registry->variables, *name);
        if (value && equal(value, registry->secret))
            strings_add_once(&registry->env, assignment);
    }
}

/* `start` is how the names of the login's settings start, or empty. The jail gets every kind of login as a token. */
static Registry *add_secret(const Npm *npm, const char *start, const Url *url, const char *token, const char *login,
                            Registries *found)
{
    if (!url->is_https || is_reached_without_tls(npm, url->host)) {
        strings_add_once(&found->plain_hosts, url->host);
        return NULL;
    }
    Registry *registry = registry_for(found, url->host, url->path, token ? token : login, !token);
    AUTO_FREE char *own_start = format("//%s%s%s:", url->host, url->path, ends_with(url->path, "/") ? "" : "/");
    AUTO_FREE char *line = format("%s_authToken={key}", *start ? start : own_start);
    strings_add_once(&registry->lines, line);
    return registry;
}

static void add_login(const Npm *npm, const char *start, const char *address, Registries *found)
{
    AUTO_STRINGS Strings used = {0};
    AUTO_URL Url url = {0};
    AUTO_FREE char *token = value_of(npm, start, "_authToken", &used);
    AUTO_FREE char *login = basic_login(npm, start, &used);
    Registry *registry =
        (token || login) && url_parse(address, &url) ? add_secret(npm, start, &url, token, login, found) : NULL;
    if (registry)
        add_variables(registry, &used, npm->env);
}

static void add_url_login(const Npm *npm, const char *name, Registries *found)
{
    AUTO_STRINGS Strings used = {0};
    AUTO_URL Url url = {0};
    AUTO_FREE char *address = ends_with(name, "registry") ? value_of(npm, name, "", &used) : NULL;
    AUTO_FREE char *login =
        address && url_parse(address, &url) && url.password ? format("%s:%s", url.user, url.password) : NULL;
    if (login)
        add_secret(npm, "", &url, NULL, login, found);
}

static void add_scoped_login(const Npm *npm, const char *name, Registries *found)
{
    const char *colon = strrchr(name, ':');
    if (!starts_with(name, "//") || !colon || colon[1] != '_')
        return;
    AUTO_FREE char *start = xstrndup(name, (size_t)(colon + 1 - name));
    AUTO_FREE char *address = format("https:%.*s", (int)(colon - name), name);
    add_login(npm, start, address, found);
}

Registries npm_registries(const Strings *files, const Strings *env)
{
    Registries found = {0};
    Npm npm = read_settings(files, env);
    AUTO_STRINGS Strings used = {0};
    AUTO_FREE char *main_registry = value_of(&npm, "registry", "", &used);
    /* Older programs take a login with no URL for the main registry's. Any with a URL comes later, and outranks it. */
    add_login(&npm, "", main_registry ? main_registry : PUBLIC_REGISTRY, &found);
    FOR_EACH (setting, &npm.settings) {
        AUTO_FREE char *name = env_name(*setting);
        add_url_login(&npm, name, &found);
        add_scoped_login(&npm, name, &found);
    }
    AUTO_FREE char *authority = value_of(&npm, "cafile", "", &used);
    if (authority)
        strings_add(&found.authorities, authority);
    strings_free(&npm.settings);
    return found;
}
