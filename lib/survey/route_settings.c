#include "survey/route_settings.h"

#include <stdarg.h>
#include <stdio.h>

#include "agent/providers.h"
#include "base/environment.h"
#include "base/path.h"
#include "policy/variable_rules.h"
#include "state/places.h"

Derived *add_derived(Derivation *self, const char *key)
{
    Credential *copy = xmalloc(sizeof *copy);
    copy->name = self->credential->name;
    for (KeyId id = 0; id < KEY_COUNT; id++)
        FOR_EACH (entry, &self->credential->values[id])
            PUSH(&copy->values[id], *entry);
    PUSH(&self->routes, (Derived){copy, key});
    return &self->routes.items[self->routes.count - 1];
}

static PRINTF(1, 0) char *formatted(const char *pattern, va_list arguments)
{
    char *text;
    if (vasprintf(&text, pattern, arguments) < 0)
        die("out of memory");
    return text;
}

void add_value(Derived *route, KeyId key, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    PUSH(&route->credential->values[key], (Entry){formatted(pattern, arguments), BUILT_IN});
    va_end(arguments);
}

void add_values(Derived *route, KeyId key, const Strings *texts)
{
    FOR_EACH (text, texts)
        add_value(route, key, "%s", *text);
}

void clear_values(Derived *route, KeyId key)
{
    route->credential->values[key] = (Entries){0};
}

bool is_customised(const Derivation *self, KeyId key)
{
    FOR_EACH (entry, &self->credential->values[key])
        if (entry->origin.layer != LAYER_SHIPPED)
            return true;
    return false;
}

void fill_in(Derived *route, KeyId key, const char *mark, const Strings *words)
{
    Entries filled = {0};
    FOR_EACH (entry, &route->credential->values[key]) {
        if (!strstr(entry->text, mark))
            PUSH(&filled, *entry);
        else
            FOR_EACH (word, words)
                PUSH(&filled, (Entry){replaced(entry->text, mark, *word), entry->origin});
    }
    route->credential->values[key] = filled;
}

bool keep_command_if_found(const Derivation *self, Derived *route)
{
    const Entries *command = &route->credential->values[KEY_SOURCE_COMMAND];
    AUTO_FREE char *program = command->count ? find_program(self->survey, command->items[0].text) : NULL;
    if (!program && !is_customised(self, KEY_SOURCE_COMMAND))
        clear_values(route, KEY_SOURCE_COMMAND);
    return command->count;
}

const char *setting_variable(const Derivation *self, const char *name)
{
    const char *value = env_get(&self->env, name);
    return value && *value ? value : NULL;
}

char *settings_path(const Derivation *self, const char *text)
{
    AUTO_FREE char *path = policy_expand_with(self->policy, &self->env, text);
    AUTO_FREE char *in_home = path && starts_with(path, "~/") ? path_join(self->policy->user.home, path + 2) : NULL;
    AUTO_FREE char *whole = path ? path_from(self->survey->request.dir, in_home ? in_home : path) : NULL;
    return whole ? path_tidy(whole) : NULL;
}

void warn_of_route(Derivation *self, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *text = formatted(pattern, arguments);
    va_end(arguments);
    PUSH(&self->survey->found[FINDING_WARNING],
         (Finding){"", format("the credential %s %s", self->credential->name, text), 0});
}

/* Such a file would let a jail choose which secret goes to which host, or what a command runs. */
bool is_users_own(Derivation *self, const char *path)
{
    const bool is_tainted = path_taint(&self->survey->paths, path) == TAINTED;
    if (is_tainted)
        warn_of_route(self, "does not use %s, which a jail could have written; move it", path);
    return !is_tainted;
}

char *settings_text(Derivation *self, const char *text)
{
    const PathMap *paths = &self->survey->paths;
    AUTO_FREE char *path = settings_path(self, text);
    return path && path_type(paths, path) == S_IFREG && is_users_own(self, path) ? read_unplanted(paths, path) : NULL;
}

static Strings usable_variables(const Survey *survey, const Policy *policy)
{
    AUTO_STRINGS Strings set = sandbox_env_filled_in(policy, request_own_env(&survey->request));
    Strings env = {0};
    strings_add_all(&env, request_own_env(&survey->request)->items);
    FOR_EACH (assignment, &set)
        env_put(&env, *assignment);
    Strings usable = {0};
    FOR_EACH (assignment, &env) {
        AUTO_FREE char *name = env_name(*assignment);
        if (variable_decision(policy, (Variable){.name = name, .route = VARIABLE_BY_JAIL}).allowed)
            strings_add(&usable, *assignment);
    }
    strings_free(&env);
    return usable;
}

/* Version 0.1 shipped none of these, so a section of that name with an UPSTREAM is a whole route of the person's own.
 */
static bool is_persons_own(const Credential *credential)
{
    const Entries *settings = &credential->values[KEY_SOURCE_SETTINGS];
    return credential->values[KEY_UPSTREAM].count && settings->count &&
           settings->items->origin.layer == LAYER_SHIPPED && credential_settings(credential) != SETTINGS_GIT &&
           credential_settings(credential) != SETTINGS_HUGGINGFACE;
}

static void drop_shipped(Derived *route, KeyId key)
{
    const Entries all = route->credential->values[key];
    clear_values(route, key);
    FOR_EACH (entry, &all)
        if (entry->origin.layer != LAYER_SHIPPED)
            PUSH(&route->credential->values[key], *entry);
}

static void derive_as_written(Derivation *self)
{
    add_derived(self, NULL);
}

static void derive_own(Derivation *self)
{
    Derived *route = add_derived(self, NULL);
    for (KeyId key = 0; key < KEY_COUNT; key++)
        drop_shipped(route, key);
}

/* The token for another hub, such as a site's mirror, must not go to huggingface.co. */
void derive_huggingface(Derivation *self)
{
    const char *endpoint = setting_variable(self, "HF_ENDPOINT");
    Derived *route = add_derived(self, NULL);
    if (is_customised(self, KEY_UPSTREAM) ||
        (endpoint && !strings_have(WORDS("https://huggingface.co", "https://huggingface.co/"), endpoint)))
        drop_shipped(route, KEY_INTERCEPT_HOSTS);
}

Derivation derive_routes(Survey *survey, const Policy *policy, const Credential *credential)
{
    static const struct {
        void (*derive)(Derivation *);
        const char *advice;
    } readers[] = {
        [SETTINGS_NONE] = {derive_as_written, NULL},
        [SETTINGS_NPM] = {derive_npm, "run `npm login` outside, or put a registry's token in ~/.npmrc"},
        [SETTINGS_PIP] = {derive_pip, "name an https index in your pip.conf, with its login in the URL or in ~/.netrc"},
        [SETTINGS_GH] = {derive_gh, "run `gh auth login` outside, or export GH_TOKEN"},
        [SETTINGS_GIT] = {derive_as_written, "export GITHUB_TOKEN, or use --git-remote"},
        [SETTINGS_HUGGINGFACE] = {derive_huggingface, "run `hf auth login` outside, or export HF_TOKEN"},
        [SETTINGS_AWS] = {derive_aws, "export AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and "
                                      "AWS_SECRET_ACCESS_KEY, or log in with the AWS CLI "
                                      "outside"},
        [SETTINGS_GOOGLE] = {derive_google,
                             "run `gcloud auth application-default login` outside, with gcloud on your PATH"},
    };
    const SourceSettings kind = is_persons_own(credential) ? SETTINGS_NONE : credential_settings(credential);
    Derivation self = {.survey = survey, .policy = policy, .credential = credential, .advice = readers[kind].advice};
    if (kind != SETTINGS_NONE)
        self.env = usable_variables(survey, policy);
    (is_persons_own(credential) ? derive_own : readers[kind].derive)(&self);
    return self;
}

const Agent *agent_switched_to(const Survey *survey, const Policy *policy, const Credential *credential)
{
    FOR_EACH (agent, &policy->agents)
        if (agent_is_switched_to(policy, agent, request_own_env(&survey->request), credential->name) &&
            policy_bool(policy, KEY_SHARE_AGENT_LOGINS) && !is_persons_own(credential) &&
            !passes_own_credentials(policy, request_own_env(&survey->request), credential))
            return agent;
    return NULL;
}

/* Anywhere else, a file of the user's making could cover one of the admin's. */
static Entry with_path(const Survey *survey, const Policy *policy, const Entry *entry)
{
    AUTO_FREE char *written = env_name(entry->text);
    const bool is_derived = entry->origin.layer == LAYER_SHIPPED;
    AUTO_FREE char *path = is_derived ? xstrdup(written) : policy_expand(policy, written);
    AUTO_FREE char *real = path && *path == '/' ? resolve_path(&survey->paths, path) : NULL;
    if (!real || strstr(path, "/../") ||
        !(is_derived || path_beneath(real, survey->places.home) || path_beneath(real, JAIL_RUN_DIR "/credentials")))
        die("%s: INSIDE_LINES takes a file in home, such as ~/.npmrc, or in " JAIL_RUN_DIR "/credentials, and not %s",
            origin_text(entry->origin), written);
    view_look_up(&survey->paths, path);
    return (Entry){format("%s%s", path, entry->text + strlen(written)), entry->origin};
}

const Credential *with_line_paths(const Survey *survey, const Policy *policy, const Credential *credential)
{
    Credential *copy = memcpy(xmalloc(sizeof *copy), credential, sizeof *copy);
    copy->values[KEY_INSIDE_LINES] = (Entries){0};
    FOR_EACH (entry, &credential->values[KEY_INSIDE_LINES])
        PUSH(&copy->values[KEY_INSIDE_LINES], with_path(survey, policy, entry));
    return copy;
}
