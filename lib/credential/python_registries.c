/* pip and uv take an index's login from its URL, or else from .netrc. uv also has variables for each named index. */
#include <ctype.h>

#include "base/environment.h"
#include "base/path.h"
#include "credential/registries.h"
#include "formats/toml.h"
#include "formats/tool_files.h"
#include "net/url.h"

typedef struct {
    const PythonSettings *settings;
    const Strings *env;
    Strings seen; /* the URLs that have a login so far */
    Registries found;
} Python;

/* An index serves its files beside its list of names, as in /team/simple and /team/packages. */
static Registry *registry_at(Python *python, const Url *url, const char *login)
{
    if (!url->is_https) {
        strings_add_once(&python->found.plain_hosts, url->host);
        return NULL;
    }
    AUTO_FREE char *path = *url->path ? path_tidy(url->path) : xstrdup("/");
    AUTO_FREE char *parent = path_parent(path);
    const bool is_list = equal(path_name(path), "simple") || equal(path_name(path), "+simple");
    return registry_for(&python->found, url->host, is_list ? parent : path, login, true);
}

static void add_once(Strings *list, char *text)
{
    AUTO_FREE char *owned = text;
    strings_add_once(list, owned);
}

static void add_url_login(Python *python, const Url *url)
{
    if (strings_have(&python->seen, url->plain))
        return;
    strings_add(&python->seen, url->plain);
    AUTO_FREE char *login = format("%s:%s", url->user, url->password ? url->password : "");
    Registry *registry = registry_at(python, url, login);
    if (registry)
        add_once(&registry->urls, format("https://stand-in:{key}@%s", url->plain + strlen("https://")));
}

static bool add_netrc_login(Python *python, const Url *url)
{
    AUTO_FREE char *name = xstrndup(url->host, strcspn(url->host, ":"));
    AUTO_FREE char *login = python->settings->netrc ? netrc_login(python->settings->netrc, name) : NULL;
    Registry *registry = login ? registry_at(python, url, login) : NULL;
    if (registry)
        add_once(&registry->lines, format("machine %s login stand-in password {key}", name));
    return login;
}

static bool add_named_login(Python *python, const Url *url, const char *name)
{
    AUTO_FREE char *start = format("UV_INDEX_%s", name);
    for (char *letter = start; *letter; letter++)
        *letter = (char)(isalnum((unsigned char)*letter) ? toupper((unsigned char)*letter) : '_');
    AUTO_FREE char *user_name = format("%s_USERNAME", start), *password_name = format("%s_PASSWORD", start);
    const char *user = env_get(python->env, user_name), *password = env_get(python->env, password_name);
    AUTO_FREE char *login = password && *password ? format("%s:%s", user ? user : "", password) : NULL;
    Registry *registry = login ? registry_at(python, url, login) : NULL;
    if (registry) {
        strings_add_once(&registry->variables, password_name);
        add_once(&registry->env, format("%s={key}", password_name));
    }
    return login;
}

/* `name` may be NULL. A user name with no password anywhere is itself the token. */
static void add_index(Python *python, const char *address, const char *name)
{
    AUTO_URL Url url = {0};
    if (!url_parse(address, &url) || (name && add_named_login(python, &url, name)))
        return;
    if (url.password || (!add_netrc_login(python, &url) && url.user))
        add_url_login(python, &url);
}

/* Each word is a URL, or NAME=URL. */
static void add_indexes(Python *python, const char *list)
{
    AUTO_STRINGS Strings words = split(list, " \t\n");
    FOR_EACH (word, &words) {
        const size_t length = strcspn(*word, "=:");
        AUTO_FREE char *name = (*word)[length] == '=' ? xstrndup(*word, length) : NULL;
        add_index(python, *word + (name ? length + 1 : 0), name);
    }
}

static bool names_index(const char *key)
{
    return strings_have(
        WORDS("index_url", "extra_index_url", "find_links", "index-url", "extra-index-url", "find-links"),
        path_name(key));
}

static void read_pip_file(Python *python, const char *text)
{
    AUTO_STRINGS Strings settings = {0};
    python_ini_read(text, &settings);
    FOR_EACH (setting, &settings) {
        AUTO_FREE char *key = env_name(*setting);
        if (names_index(key))
            add_indexes(python, *setting + strlen(key) + 1);
        else if (equal(path_name(key), "cert"))
            strings_add_once(&python->found.authorities, *setting + strlen(key) + 1);
    }
}

static void collect(const char *string, const char *place, void *strings)
{
    (void)place;
    strings_add(strings, string);
}

/* The name in the [[index]] table that `url` stands in. */
static Strings index_name(const char *text, const Settings *settings, const Setting *url)
{
    Strings name = {0};
    FOR_EACH (other, settings)
        if (equal(other->key, "index/name") && other->table.start == url->table.start)
            (void)toml_strings(text, other, collect, &name); /* uv itself rejects any other value */
    return name;
}

static void read_uv_file(Python *python, const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    if (!parse_toml(text, &settings))
        return;
    FOR_EACH (setting, &settings) {
        AUTO_STRINGS Strings urls = {0};
        const bool is_table = equal(setting->key, "index/url");
        if ((!is_table && !names_index(setting->key)) || !toml_strings(text, setting, collect, &urls))
            continue;
        AUTO_STRINGS Strings name = is_table ? index_name(text, &settings, setting) : (Strings){0};
        FOR_EACH (url, &urls)
            add_index(python, *url, name.count ? name.items[0] : NULL);
    }
}

Registries python_registries(const PythonSettings *settings, const Strings *env)
{
    static const char *const variables[] = {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS",    "UV_INDEX",
                                            "UV_INDEX_URL",  "UV_DEFAULT_INDEX",    "UV_EXTRA_INDEX_URL"};
    Python python = {.settings = settings, .env = env};
    for (size_t i = 0; i < COUNT(variables); i++)
        add_indexes(&python, env_get(env, variables[i]));
    for (size_t i = settings->pip_files.count; i-- > 0;)
        read_pip_file(&python, settings->pip_files.items[i]);
    for (size_t i = settings->uv_files.count; i-- > 0;)
        read_uv_file(&python, settings->uv_files.items[i]);
    FOR_EACH (url, &settings->more_urls)
        add_indexes(&python, *url);
    if (env_get(env, "PIP_CERT"))
        strings_add_once(&python.found.authorities, env_get(env, "PIP_CERT"));
    strings_free(&python.seen);
    return python.found;
}
