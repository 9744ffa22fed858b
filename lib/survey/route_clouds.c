/* The routes bedrock and vertex, which find their keys where the clouds' own libraries do. */
#include <regex.h>

#include "base/environment.h"
#include "credential/route.h"
#include "formats/settings.h"
#include "formats/tool_files.h"
#include "state/places.h"
#include "survey/route_settings.h"

#define AWS_CONFIG "${AWS_CONFIG_FILE:-~/.aws/config}"
#define AWS_CREDENTIALS "${AWS_SHARED_CREDENTIALS_FILE:-~/.aws/credentials}"
#define JAIL_AWS_CREDENTIALS JAIL_RUN_DIR "/credentials/aws"
#define MADE_UP_SECRET "kept-outside-by-agent-sandbox"
#define GCLOUD_DIR "${CLOUDSDK_CONFIG:-~/.config/gcloud}"
#define GOOGLE_CREDENTIALS "${GOOGLE_APPLICATION_CREDENTIALS:-" GCLOUD_DIR "/application_default_credentials.json}"

/* A command that read a jail's settings could be made to run anything, as by AWS's credential_process. */
static bool are_users_own(Derivation *self, const Strings *places)
{
    FOR_EACH (place, places) {
        AUTO_FREE char *path = settings_path(self, *place);
        if (path && !is_users_own(self, path))
            return false;
    }
    return true;
}

/* These variables are for different programs or APIs, so the value of one must not be given to the others. */
static Derived *add_cloud_route(Derivation *self)
{
    Derived *route = add_derived(self, NULL);
    clear_values(route, KEY_URL_VARIABLES);
    FOR_EACH (name, &self->credential->values[KEY_URL_VARIABLES])
        if (setting_variable(self, name->text) && !route->credential->values[KEY_URL_VARIABLES].count)
            PUSH(&route->credential->values[KEY_URL_VARIABLES], *name);
    return route;
}

/* Puts the settings of one section into `out`, by their plain names. */
static void read_section(Derivation *self, const char *file, const char *section, Strings *out)
{
    AUTO_FREE char *text = settings_text(self, file), *start = format("%s/", section);
    AUTO_STRINGS Strings all = {0};
    python_ini_read(text ? text : "", &all);
    FOR_EACH (setting, &all)
        if (starts_with(*setting, start) && strchr(*setting, '=')[1])
            env_put(out, *setting + strlen(start));
}

static Strings aws_profile(Derivation *self)
{
    AUTO_FREE char *name =
        policy_expand_with(self->policy, &self->env, "${AWS_PROFILE:-${AWS_DEFAULT_PROFILE:-default}}");
    AUTO_FREE char *section = format("profile %s", name);
    Strings profile = {0};
    read_section(self, AWS_CONFIG, equal(name, "default") ? name : section, &profile);
    read_section(self, AWS_CREDENTIALS, name, &profile);
    return profile;
}

/* Anyone can register bedrock-runtime.s3.amazonaws.com as a bucket, so only a region's name may go into a host's. */
static bool is_region(const char *text)
{
    regex_t form;
    if (regcomp(&form, "^[a-z]{2,4}(-[a-z]+)+-[0-9]+$", REG_EXTENDED | REG_NOSUB) != 0)
        die("out of memory");
    const bool matches = regexec(&form, text, 0, NULL, 0) == 0;
    regfree(&form);
    return matches;
}

/* The first is the one in use. With none, claude takes us-east-1. */
static Strings aws_regions(Derivation *self, const Strings *profile)
{
    const char *const given[] = {setting_variable(self, "AWS_REGION"), setting_variable(self, "AWS_DEFAULT_REGION"),
                                 env_get(profile, "region"), "us-east-1",
                                 setting_variable(self, "ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION")};
    enum { FALLBACK = 3 };
    Strings regions = {0};
    for (size_t i = 0; i < COUNT(given); i++) {
        if (given[i] && !is_region(given[i]))
            warn_of_route(self, "leaves out the region '%.40s', which is not a name such as eu-west-1", given[i]);
        else if (given[i] && (i != FALLBACK || !regions.count))
            strings_add_once(&regions, given[i]);
    }
    return regions;
}

/* In the form that the key broker signs with, or NULL. */
static char *aws_keys(const Strings *settings, const char *id_name, const char *secret_name, const char *token_name)
{
    const char *id = env_get(settings, id_name), *secret = env_get(settings, secret_name);
    const char *token = env_get(settings, token_name);
    return id && *id && secret && *secret ? format(AWS_KEYS_MARK "%s:%s:%s", id, secret, token ? token : "") : NULL;
}

/* Any profile counts, because one can take its keys from another. */
static bool names_only_users_own(Derivation *self, const char *file)
{
    AUTO_FREE char *text = settings_text(self, file);
    AUTO_STRINGS Strings settings = {0};
    python_ini_read(text ? text : "", &settings);
    FOR_EACH (setting, &settings) {
        AUTO_FREE char *path = tainted_in_command(&self->survey->paths, self->policy->user.home, strchr(*setting, '='));
        if (path) {
            warn_of_route(self, "does not run the AWS CLI, whose settings name %s, which a jail could write; move it",
                          path);
            return false;
        }
    }
    return true;
}

/* Keys that do not expire need no command. Those that do are better taken from one, which can be run again. */
static void choose_aws_keys(Derivation *self, Derived *route, const Strings *profile)
{
    const bool assumes_role = env_get(profile, "role_arn");
    const char *stored =
        assumes_role ? NULL : aws_keys(profile, "aws_access_key_id", "aws_secret_access_key", "aws_session_token");
    route->key = aws_keys(&self->env, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN");
    if (!are_users_own(self, WORDS(AWS_CONFIG, AWS_CREDENTIALS)) || !names_only_users_own(self, AWS_CONFIG) ||
        !names_only_users_own(self, AWS_CREDENTIALS))
        clear_values(route, KEY_SOURCE_COMMAND);
    const bool has_command = keep_command_if_found(self, route);
    if (!route->key && !is_customised(self, KEY_SOURCE_COMMAND) && (!has_command || (stored && ends_with(stored, ":"))))
        route->key = stored;
}

/* Scripts and shell settings name the profile, and AWS's libraries stop if there is none of that name. */
static void add_aws_profile(const Derivation *self, Derived *route, bool signs)
{
    const char *name = setting_variable(self, "AWS_PROFILE");
    if (!name)
        return;
    add_value(route, KEY_INSIDE_ENV, "AWS_PROFILE=%s", name);
    add_value(route, KEY_INSIDE_ENV, "AWS_SHARED_CREDENTIALS_FILE=" JAIL_AWS_CREDENTIALS);
    add_value(route, KEY_INSIDE_LINES, JAIL_AWS_CREDENTIALS "=[%s]%s", name,
              signs ? "\naws_access_key_id = {key}\naws_secret_access_key = " MADE_UP_SECRET : "");
}

void derive_aws(Derivation *self)
{
    AUTO_STRINGS Strings profile = aws_profile(self);
    AUTO_STRINGS Strings regions = aws_regions(self, &profile);
    Derived *route = add_cloud_route(self);
    fill_in(route, KEY_INTERCEPT_HOSTS, "{region}", &regions);
    fill_in(route, KEY_INSIDE_ENV, "{region}", WORDS(regions.items[0]));
    bool has_token = self->credential->values[KEY_SOURCE_FILE].count;
    FOR_EACH (name, &self->credential->values[KEY_SOURCE_VARIABLES])
        has_token |= setting_variable(self, name->text) != NULL;
    add_aws_profile(self, route, !has_token);
    if (has_token) {
        add_value(route, KEY_INSIDE_ENV, "AWS_BEARER_TOKEN_BEDROCK={key}");
        if (!is_customised(self, KEY_SOURCE_COMMAND))
            clear_values(route, KEY_SOURCE_COMMAND);
        return;
    }
    choose_aws_keys(self, route, &profile);
    /* The JavaScript SDK warns if it is given both a profile and keys. */
    if (setting_variable(self, "AWS_PROFILE"))
        return;
    add_value(route, KEY_INSIDE_ENV, "AWS_ACCESS_KEY_ID={key}");
    add_value(route, KEY_INSIDE_ENV, "AWS_SECRET_ACCESS_KEY=" MADE_UP_SECRET);
}

/* A project's name, from a JSON file. */
static char *project_in(const char *text, const char *key)
{
    AUTO_SETTINGS Settings settings = {0};
    if (!text || !settings_parse(SYNTAX_JSON, text, WORDS(key), &settings))
        return NULL;
    FOR_EACH (setting, &settings) {
        const char *name = setting->value + 1;
        const size_t length = *setting->value == '"' ? strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.:") : 0;
        if (equal(setting->key, key) && length && equal(name + length, "\""))
            return xstrndup(name, length);
    }
    return NULL;
}

/* The one that Google's libraries would choose outside. They cannot ask gcloud or the real file inside. */
static char *google_project(Derivation *self, const char *credentials)
{
    AUTO_FREE char *chosen = policy_expand_with(self->policy, &self->env, "${GOOGLE_CLOUD_PROJECT:-${GCLOUD_PROJECT}}");
    chosen = chosen ? chosen : project_in(credentials, "project_id");
    if (chosen)
        return take_pointer(&chosen);
    AUTO_FREE char *active = settings_text(self, GCLOUD_DIR "/active_config");
    AUTO_FREE char *file = format(GCLOUD_DIR "/configurations/config_%.*s", active ? (int)strcspn(active, "\r\n$") : 7,
                                  active ? active : "default");
    AUTO_STRINGS Strings core = {0};
    read_section(self, file, "core", &core);
    return env_get(&core, "project") ? xstrdup(env_get(&core, "project")) : NULL;
}

void derive_google(Derivation *self)
{
    Derived *route = add_cloud_route(self);
    if (!are_users_own(self, WORDS(GCLOUD_DIR, GOOGLE_CREDENTIALS))) {
        clear_values(route, KEY_SOURCE_COMMAND);
        return;
    }
    (void)keep_command_if_found(self, route);
    AUTO_FREE char *credentials = settings_text(self, GOOGLE_CREDENTIALS);
    AUTO_FREE char *project = google_project(self, credentials), *billed = project_in(credentials, "quota_project_id");
    const char *quota = setting_variable(self, "GOOGLE_CLOUD_QUOTA_PROJECT");
    if (project)
        add_value(route, KEY_INSIDE_ENV, "GOOGLE_CLOUD_PROJECT=%s", project);
    if (quota || billed)
        add_value(route, KEY_INSIDE_ENV, "GOOGLE_CLOUD_QUOTA_PROJECT=%s", quota ? quota : billed);
    const Strings *passed = WORDS("GOOGLE_CLOUD_LOCATION", "GOOGLE_GENAI_USE_VERTEXAI");
    FOR_EACH (name, passed)
        if (setting_variable(self, *name))
            add_value(route, KEY_INSIDE_ENV, "%s=%s", *name, setting_variable(self, *name));
}
