#include "frontend/terms.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/trail.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "config/values.h"
#include "plan/sandbox_info.h"
#include "seccomp/mark.h"
#include "state/places.h"

enum { TERMS_MAX = 16 * 1024 * 1024 };

static void put_term(Buf *out, const char *name, const char *value)
{
    buf_text(out, name);
    buf_text(out, "=");
    buf_add_string(out, value);
}

/* With firejail and Landlock, $HOME in a wrapper is another path inside than it was outside. */
static char *as_outside(const char *word, const char *home)
{
    const char *inside = env_nonempty("HOME");
    return inside && *home ? replaced(word, inside, home) : xstrdup(word);
}

/* The password of a proxy stays out even of a hash, which the jail could try guesses on. */
static char *options_hash(const Strings *invocation, const char *home)
{
    uint64_t hash = HASH_START;
    for (size_t i = 1; i < invocation->count; i++) {
        AUTO_FREE char *word = as_outside(invocation->items[i], home);
        char *colon = strchr(word, ':');
        const char *at = colon && strchr(word, '=') ? strrchr(colon, '@') : NULL;
        if (at)
            memmove(colon, at, strlen(at) + 1);
        if (!equal(word, "--"))
            hash = hash_bytes(hash, word, strlen(word) + 1);
    }
    return format("%016" PRIx64, hash);
}

/* As in "--profile offline --network open", after which the jail does not have what that profile stands for. */
static bool may_have_loosened_profile(const Policy *policy)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const Entry *value = keys[key].admin == ADMIN_HARDEN ? policy_entry(policy, key) : NULL;
        if (value && value->origin.layer > LAYER_PROFILE && !equal(value->text, strrchr(keys[key].choices, ' ') + 1))
            return true;
    }
    return false;
}

static void put_policy(Buf *out, const Policy *policy)
{
    put_term(out, "project", policy->project);
    put_term(out, "home", policy->user.home);
    FOR_EACH (profile, &policy->profiles)
        if (!may_have_loosened_profile(policy))
            put_term(out, "profile", *profile);
    FOR_EACH (agent, &policy->agents) {
        if (!agent->active)
            continue;
        put_term(out, keys[KEY_ENABLED_AGENTS].name, agent->name);
        FOR_EACH (name, &agent->values[KEY_AGENT_COMMANDS])
            put_term(out, "agent", name->text);
    }
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (entry, policy_list(policy, key))
            if (key_is_ordered(key) || (entry->origin.layer == LAYER_OPTION && !(keys[key].flags & SENSITIVE)))
                put_term(out, keys[key].name, entry->text);
}

void terms_encode(const Plan *plan, Buf *out)
{
    AUTO_STRINGS Strings outer = terms_of_this_jail();
    AUTO_FREE char *depth = format("%" PRIu64, terms_depth(&outer) + 1);
    AUTO_FREE char *options = options_hash(&plan->survey->request.invocation, "");
    Trail trail = {0};
    trail_set_command(&trail, &plan->command);
    AUTO_FREE char *start = trail_text(&trail);
    put_term(out, "depth", depth);
    put_term(out, "backend", plan->survey->backend->name);
    put_term(out, "options", options);
    put_term(out, "dir", plan->survey->request.dir);
    put_term(out, "command", plan->command.words.items[0]);
    put_term(out, "trail", start);
    /* The first term of a name counts, and a fallback may have left the network wider than the policy's. */
    put_term(out, keys[KEY_NETWORK_FILTER_MODE].name, network_mode_name(plan->network.mode));
    put_policy(out, plan->policy);
}

Strings terms_of_this_jail(void)
{
    AUTO_FREE char *path = is_in_our_jail() ? jail_file(TERMS_NAME) : NULL;
    AUTO_BUF Buf bytes = {0};
    return path && read_file(AT_FDCWD, path, TERMS_MAX, &bytes) ? strings_from(&bytes) : (Strings){0};
}

const char *term(const Strings *terms, const char *name)
{
    const char *value = env_get(terms, name);
    return value ? value : "";
}

bool terms_have(const Strings *terms, const char *name, const char *value)
{
    AUTO_FREE char *text = format("%s=%s", name, value);
    return strings_have(terms, text);
}

uint64_t terms_depth(const Strings *terms)
{
    uint64_t depth;
    return parse_unsigned(term(terms, "depth"), UINT32_MAX, &depth) ? depth : 0;
}

static bool is_same_place(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && same_file(&first, &second);
}

bool is_in_start_dir(const Strings *terms)
{
    return is_same_place(".", term(terms, "dir"));
}

static bool is_as_strict(KeyId key, const char *held, const char *asked)
{
    uint64_t limit, most;
    if (keys[key].admin == ADMIN_HARDEN)
        return key_rank(key, asked) >= 0 && key_rank(key, held) >= key_rank(key, asked);
    return value_number(keys[key].type, held, &limit) && value_number(keys[key].type, asked, &most) && limit <= most;
}

static char *path_as_outside(const Strings *terms, const char *path)
{
    const char *home = term(terms, "home");
    AUTO_FREE char *whole = starts_with(path, "~/") ? path_join(home, path + 2) : absolute_path(path);
    return as_outside(whole, home);
}

static bool has_value(const Strings *terms, KeyId key, const char *value)
{
    if (key == KEY_SANDBOX_QUIET || key == KEY_SANDBOX_BACKEND)
        return true;
    if (key_is_ordered(key))
        return is_as_strict(key, term(terms, keys[key].name), value);
    for (char *const *variable = environ; key == KEY_SANDBOX_ENV && *variable; variable++)
        if (equal(*variable, value))
            return true;
    AUTO_FREE char *text = key_is_path(key) ? path_as_outside(terms, value) : xstrdup(value);
    return terms_have(terms, keys[key].name, text);
}

/* "=" on a list also takes entries away, which the terms do not tell. */
static const char *lacking_setting(const Strings *terms, const Config *settings)
{
    FOR_EACH (setting, &settings->assignments) {
        if (key_is_list(setting->key) && !setting->adds)
            return setting->origin.file;
        FOR_EACH (value, &setting->values)
            if (!has_value(terms, setting->key, value->text))
                return setting->origin.file;
    }
    return NULL;
}

static const char *lacking_option(const Strings *terms, const Options *options)
{
    const PolicyInput *input = &options->input;
    const struct {
        const char *name;
        bool is_lacking;
    } others[] = {{"--project-dir", input->project_dir && !is_same_place(input->project_dir, term(terms, "project"))},
                  {"--chdir", options->start_dir && !is_same_place(options->start_dir, ".")},
                  {"--data", input->data.count},
                  {"--config", input->config_file},
                  {"--no-config", input->no_config},
                  {"--worktree", options->worktree},
                  {"--draft", options->draft},
                  {"--env-file", options->env_file}};
    for (size_t i = 0; i < COUNT(others); i++)
        if (others[i].is_lacking)
            return others[i].name;
    FOR_EACH (profile, &input->profiles)
        if (!terms_have(terms, "profile", *profile))
            return "--profile";
    return lacking_setting(terms, &input->settings);
}

static bool is_set_by(const Config *settings, KeyId key)
{
    FOR_EACH (setting, &settings->assignments)
        if (setting->key == key)
            return true;
    return false;
}

static const char *lacking_variable(const Strings *terms, const Config *settings)
{
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        const bool counts = keys[key].flags & FROM_ENV && key_is_ordered(key) && !is_set_by(settings, key);
        const char *given = counts ? env_nonempty(keys[key].name) : NULL;
        Error error;
        AUTO_FREE char *value = given ? value_check(key, given, &error) : NULL;
        if (given && (!value || !has_value(terms, key, value)))
            return keys[key].name;
    }
    return NULL;
}

/* The jail's own options hold by definition, in its own directory, even those that an admin's rule has overruled. */
const char *terms_lack(const Strings *terms, const Options *options, const Strings *invocation)
{
    AUTO_FREE char *hash = options_hash(invocation, term(terms, "home"));
    const bool is_repeated = terms_have(terms, "options", hash) && is_in_start_dir(terms);
    const char *option = is_repeated ? NULL : lacking_option(terms, options);
    return option ? option : lacking_variable(terms, &options->input.settings);
}
