/* The route gh, whose host depends on the user's settings. */
#include "net/url.h"
#include "survey/route_settings.h"

/* Unlike github.com and its ghe.com, such a server has its API below /api, and gh has other variables for its token. */
static void use_enterprise_server(const Derivation *self, Derived *route)
{
    const struct {
        KeyId key;
        const Strings *values;
    } changes[] = {{KEY_INTERCEPT_HOSTS, WORDS("{host}")},
                   {KEY_SOURCE_VARIABLES, WORDS("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")},
                   {KEY_INSIDE_ENV, WORDS("GH_ENTERPRISE_TOKEN={key}")}};
    for (size_t i = 0; i < COUNT(changes); i++) {
        if (self->credential->values[changes[i].key].count && !is_customised(self, changes[i].key)) {
            clear_values(route, changes[i].key);
            add_values(route, changes[i].key, changes[i].values);
        }
    }
    FOR_EACH (path, &self->credential->values[KEY_PATHS])
        if (*path->text != '!')
            return;
    add_value(route, KEY_PATHS, "/api/*");
}

void derive_gh(Derivation *self)
{
    const char *given = setting_variable(self, "GH_HOST");
    AUTO_FREE char *address = format("https://%s", given ? given : "github.com");
    AUTO_FREE char *settings = settings_path(self, "${GH_CONFIG_DIR:-${XDG_CONFIG_HOME:-~/.config}/gh}");
    AUTO_URL Url url = {0};
    if (!url_parse(address, &url) || url.user || *url.path) {
        self->advice = "set GH_HOST to a host's name, such as github.example.org";
        return;
    }
    Derived *route = add_derived(self, NULL);
    if (!equal(url.host, "github.com") && !ends_with(url.host, ".ghe.com"))
        use_enterprise_server(self, route);
    fill_in(route, KEY_INTERCEPT_HOSTS, "{host}", WORDS(url.host));
    fill_in(route, KEY_SOURCE_COMMAND, "{host}", WORDS(url.host));
    if (given)
        add_value(route, KEY_INSIDE_ENV, "GH_HOST=%s", given);
    if (keep_command_if_found(self, route) && !is_users_own(self, settings))
        clear_values(route, KEY_SOURCE_COMMAND);
}
