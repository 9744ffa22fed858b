/* The routes npm and pip: one for each login in the user's own settings. A project's settings are never read. */
#include "credential/registries.h"
#include "credential/settings.h"
#include "state/places.h"
#include "survey/route_settings.h"

#define USER_NPMRC "${NPM_CONFIG_USERCONFIG:-${npm_config_userconfig:-~/.npmrc}}"
#define CONFIG_HOME "${XDG_CONFIG_HOME:-~/.config}"
#define PNPM_LOGINS CONFIG_HOME "/pnpm/auth.ini"
#define JAIL_AUTHORITIES JAIL_RUN_DIR "/" AUTHORITIES_NAME
#define NETRC "${NETRC:-~/.netrc}"

static Strings texts_of_files(Derivation *self, const Strings *files)
{
    Strings texts = {0};
    FOR_EACH (file, files) {
        char *text = settings_text(self, *file);
        if (text)
            strings_take(&texts, text);
    }
    return texts;
}

/* Returns whether the settings name any. The program then trusts only those, and must be told of the jail's own. */
static bool trust_authorities(Derivation *self, const Registries *found)
{
    bool has_any = false;
    FOR_EACH (file, &found->authorities) {
        AUTO_FREE char *path = **file && self->routes.count ? settings_path(self, *file) : NULL;
        if (path)
            survey_add_authority(self->survey, path);
        has_any |= path != NULL;
    }
    return has_any;
}

/* In these routes INTERCEPT_HOSTS, if it is set, chooses among the registries. */
static bool is_chosen(const Derivation *self, const Registry *registry)
{
    const Entries *hosts = &self->credential->values[KEY_INTERCEPT_HOSTS];
    FOR_EACH (host, hosts)
        if (name_matches(host->text, registry->host))
            return true;
    return !hosts->count;
}

static bool has_admins_paths(const Derivation *self)
{
    FOR_EACH (path, &self->credential->values[KEY_PATHS])
        if (entry_is_admin(path) && *path->text != '!')
            return true;
    return false;
}

/* `paths` are those of the files that get the registries' lines. */
static void add_registries(Derivation *self, const Registries *found, const Strings *paths)
{
    FOR_EACH (host, &found->plain_hosts)
        warn_of_route(self, "leaves out %s, because only an https registry can be intercepted", *host);
    FOR_EACH (registry, &found->list) {
        if (!is_chosen(self, registry))
            continue;
        Derived *route = add_derived(self, xstrdup(registry->secret));
        clear_values(route, KEY_INTERCEPT_HOSTS);
        add_value(route, KEY_INTERCEPT_HOSTS, "%s", registry->host);
        clear_values(route, KEY_HEADER);
        add_value(route, KEY_HEADER, "Authorization: %s", registry->is_basic ? "Basic {basic}" : "Bearer {key}");
        if (!has_admins_paths(self))
            add_values(route, KEY_PATHS, &registry->paths);
        add_values(route, KEY_SOURCE_VARIABLES, &registry->variables);
        add_values(route, KEY_INSIDE_ENV, &registry->env);
        add_values(route, KEY_INSIDE_URLS, &registry->urls);
        FOR_EACH (line, &registry->lines)
            FOR_EACH (path, paths)
                add_value(route, KEY_INSIDE_LINES, "%s=%s", *path, *line);
    }
}

void derive_npm(Derivation *self)
{
    AUTO_STRINGS Strings files =
        texts_of_files(self, WORDS("$NPM_CONFIG_GLOBALCONFIG", "${NPM_CONFIG_PREFIX:-~/.npm-global}/etc/npmrc",
                                   CONFIG_HOME "/pnpm/rc", USER_NPMRC, PNPM_LOGINS));
    Registries found = npm_registries(&files, &self->env);
    AUTO_STRINGS Strings paths = {0};
    AUTO_FREE char *pnpm_logins = settings_path(self, PNPM_LOGINS);
    strings_take(&paths, settings_path(self, USER_NPMRC));
    /* For pnpm, the emptied lines in the copy of this would outrank ours in the other. */
    if (path_type(&self->survey->paths, pnpm_logins))
        strings_add(&paths, pnpm_logins);
    add_registries(self, &found, &paths);
    if (trust_authorities(self, &found))
        add_value(self->routes.items, KEY_INSIDE_LINES, "%s=cafile=" JAIL_AUTHORITIES, paths.items[0]);
    registries_free(&found);
}

void derive_pip(Derivation *self)
{
    AUTO_STRINGS Strings pip_files =
        texts_of_files(self, WORDS("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf",
                                   "${XDG_CONFIG_HOME:-~/.config}/pip/pip.conf", "$PIP_CONFIG_FILE"));
    AUTO_STRINGS Strings uv_files =
        texts_of_files(self, WORDS("/etc/uv/uv.toml", CONFIG_HOME "/uv/uv.toml", "$UV_CONFIG_FILE"));
    AUTO_STRINGS Strings more_urls = {0};
    AUTO_FREE char *netrc = settings_text(self, NETRC);
    FOR_EACH (url, &self->credential->values[KEY_SOURCE_INDEXES])
        strings_add(&more_urls, url->text);
    Registries found = python_registries(&(PythonSettings){pip_files, uv_files, netrc, more_urls}, &self->env);
    AUTO_FREE char *path = settings_path(self, NETRC);
    add_registries(self, &found, WORDS(path));
    if (trust_authorities(self, &found))
        add_value(self->routes.items, KEY_INSIDE_ENV, "PIP_CERT=" JAIL_AUTHORITIES);
    registries_free(&found);
}
