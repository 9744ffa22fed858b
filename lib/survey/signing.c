/* How the user signs commits. It is read only with GIT_SIGN, or if git is set to sign by default. */
#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "survey/git_config.h"
#include "survey/steps.h"

#define SYSTEM_PATH "/usr/local/bin:/usr/bin:/bin"

enum { LIST_MAX = 4 * 1024 * 1024 };

static const char *first_set(const char *const *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] && *values[i])
            return values[i];
    return "";
}
#define FIRST_SET(...) first_set((const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__})))

static char *gnupg_home(const Survey *survey, const Policy *policy)
{
    return policy_expand_with(policy, request_own_env(&survey->request), "${GNUPGHOME:-~/.gnupg}");
}

/* Without user.signingkey, git gives gpg the committer's name and address. */
static const char *key_of(const Survey *survey, const Policy *policy, const GitConfig *config, SignFormat chosen)
{
    const Strings *env = request_own_env(&survey->request);
    const char *key = FIRST_SET(git_config_last(config, "user/signingkey"));
    if (*key || chosen == SIGN_SSH)
        return chosen == SIGN_SSH ? git_config_path(policy, key) : key;
    const char *name = FIRST_SET(env_get(env, "GIT_COMMITTER_NAME"), git_config_last(config, "committer/name"),
                                 git_config_last(config, "user/name"), policy->user.full_name);
    const char *address = FIRST_SET(env_get(env, "GIT_COMMITTER_EMAIL"), git_config_last(config, "committer/email"),
                                    git_config_last(config, "user/email"), env_get(env, "EMAIL"));
    return *address ? format("%s <%s>", name, address) : "";
}

/* Where the private key is, or the socket of the gpg-agent that holds it. */
static Strings key_places(const Survey *survey, const Policy *policy, SignFormat chosen, const char *key)
{
    Strings places = {0};
    if (chosen == SIGN_SSH && *key == '/')
        strings_take(&places, xstrndup(key, strlen(key) - (ends_with(key, ".pub") ? strlen(".pub") : 0)));
    AUTO_FREE char *home = chosen == SIGN_SSH ? NULL : gnupg_home(survey, policy);
    if (home && *home == '/')
        strings_take(&places, path_tidy(home));
    return places;
}

static const char *repositorys_value(const Survey *survey, const char *key)
{
    const char *value = NULL;
    FOR_EACH (setting, &survey->found[FINDING_SIGNING_SETTING])
        value = equal(setting->subject, key) ? setting->text : value;
    return value;
}

/* The repository's settings count here, as they decide only whether git inside goes on trying to sign. */
static void find_keys_for_inside(Survey *survey, const Policy *policy, const GitConfig *config)
{
    SigningSurvey *signing = &survey->signing;
    const SignFormat chosen = sign_format_named(
        FIRST_SET(repositorys_value(survey, "gpg/format"), git_config_last(config, "gpg/format"), "openpgp"));
    AUTO_FREE char *key = git_config_path(
        policy, FIRST_SET(repositorys_value(survey, "user/signingkey"), git_config_last(config, "user/signingkey")));
    signing->settings.format = chosen;
    signing->places = key_places(survey, policy, chosen, key);
    if (chosen != SIGN_SSH && signing->places.count) {
        strings_take(&signing->places, path_join(*signing->places.items, "S.gpg-agent"));
        strings_take(&signing->places, format("/run/user/%u/gnupg/S.gpg-agent", policy->user.uid));
    }
    FOR_EACH (place, &signing->places)
        view_look_up(&survey->paths, *place);
}

static bool note_program(Survey *survey, const Policy *policy, const char *setting, const char *word, Error *error)
{
    AUTO_FREE char *named = git_config_path(policy, word);
    AUTO_FREE char *found = strchr(named, '/') ? xstrdup(named) : find_program(survey, named);
    if (!found || !may_run_outside(survey, found))
        return fail(error, "%s (%s) is not installed, or is where a jail could have written it", word, setting);
    strings_add(&survey->signing.used_outside, found);
    return true;
}

static bool find_signing_program(Survey *survey, const Policy *policy, const GitConfig *config, Error *error)
{
    SigningSurvey *signing = &survey->signing;
    const SignFormatInfo *info = &sign_formats[signing->settings.format];
    AUTO_FREE char *key = format("gpg/%s/program", info->name), *name = replaced(key, "/", ".");
    const char *program = info->program;
    FOR_EACH (setting, &config->settings)
        if (equal(setting->key, key) || (equal(setting->key, "gpg/program") && info == &sign_formats[SIGN_OPENPGP]))
            program = setting->value;
    if (!note_program(survey, policy, name, program, error))
        return false;
    signing->settings.program = signing->used_outside.items[signing->used_outside.count - 1];
    return true;
}

/* A home that only this jail can write is no obstacle, because the key's places are hidden from it. */
static bool note_path(Survey *survey, const char *path, Error *error)
{
    strings_add(&survey->signing.used_outside, path);
    return path_taint(&survey->paths, path) != TAINTED ||
           fail(error, "a jail could have written %s, so it is not used outside; keep a copy elsewhere, and name that",
                path);
}

/* Neither the program nor a path among its arguments may be a jail's to write. */
static bool check_key_command(Survey *survey, const Policy *policy, Error *error)
{
    SigningSurvey *signing = &survey->signing;
    AUTO_STRINGS Strings words = shell_command_words(signing->settings.key_command);
    if (!words.count)
        return fail(error, "your own git configuration has neither user.signingkey nor gpg.ssh.defaultKeyCommand");
    if (!note_program(survey, policy, "gpg.ssh.defaultKeyCommand", *words.items, error))
        return false;
    AUTO_FREE char *dir = path_parent(signing->used_outside.items[signing->used_outside.count - 1]);
    AUTO_FREE char *search = format(SYSTEM_PATH ":%s", dir);
    env_set(&signing->env, "PATH", path_taint(&survey->paths, dir) ? SYSTEM_PATH : search);
    AUTO_FREE char *path = tainted_in_command(&survey->paths, policy->user.home, signing->settings.key_command);
    return !path || fail(error, "gpg.ssh.defaultKeyCommand names %s, which a jail could write; move it", path);
}

static bool check_ssh_key(Survey *survey, const Policy *policy, Error *error)
{
    const char *key = survey->signing.settings.key;
    if (!*key)
        return check_key_command(survey, policy, error);
    if (literal_ssh_key(key))
        return true;
    if (*key != '/')
        return fail(error, "user.signingkey is %s, which would be looked for in the project; give its full path", key);
    return note_path(survey, key, error) && note_path(survey, *survey->signing.places.items, error);
}

/* GnuPG's settings name programs that it runs, and are often links into a dotfiles repository. */
static bool check_gnupg_home(Survey *survey, Error *error)
{
    const SigningSurvey *signing = &survey->signing;
    if (!*signing->settings.key)
        return fail(error, "your own git configuration has neither user.signingkey nor user.email");
    if (!signing->places.count)
        return fail(error, "GNUPGHOME is not a full path");
    const Strings *names = WORDS(".", "gpg.conf", "gpgsm.conf", "gpg-agent.conf", "common.conf", "dirmngr.conf",
                                 "scdaemon.conf", "private-keys-v1.d");
    FOR_EACH (name, names) {
        AUTO_FREE char *joined = path_join(*signing->places.items, *name), *path = path_tidy(joined);
        if (!note_path(survey, path, error))
            return false;
    }
    return true;
}

/* A link that a jail has made could lead to a private key. */
static PublicList read_list(const Survey *survey, const Policy *policy, const GitConfig *config, const char *key)
{
    PublicList list = {.path = git_config_path(policy, FIRST_SET(git_config_last(config, key)))};
    if (*list.path != '/' || path_taint(&survey->paths, list.path) ||
        !read_file(AT_FDCWD, list.path, LIST_MAX, &list.content) || strstr(list.content.data, "PRIVATE KEY"))
        return (PublicList){0};
    return list;
}

static Strings signer_environment(const Survey *survey, const Policy *policy)
{
    const Strings *given = request_own_env(&survey->request);
    const Strings *copied = WORDS("GNUPGHOME", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS");
    Strings env = {0};
    env_set(&env, "PATH", SYSTEM_PATH);
    env_set(&env, "HOME", policy->user.home);
    env_set(&env, "USER", policy->user.name);
    FOR_EACH (name, copied)
        if (env_get(given, *name))
            env_set(&env, *name, env_get(given, *name));
    return env;
}

static bool prepare_signer(Survey *survey, const Policy *policy, const GitConfig *config, Error *error)
{
    SigningSurvey *signing = &survey->signing;
    SignerSettings *settings = &signing->settings;
    const char *name = FIRST_SET(git_config_last(config, "gpg/format"), "openpgp");
    if (sign_format_named(name) == SIGN_FORMAT_COUNT)
        return fail(error, "gpg.format is '%s', not openpgp, x509 or ssh", name);
    settings->format = sign_format_named(name);
    settings->key = key_of(survey, policy, config, settings->format);
    settings->key_command = FIRST_SET(git_config_last(config, "gpg/ssh/defaultkeycommand"));
    signing->places = key_places(survey, policy, settings->format, settings->key);
    FOR_EACH (place, &signing->places)
        view_look_up_block(&survey->paths, *place);
    signing->allowed_signers = read_list(survey, policy, config, "gpg/ssh/allowedsignersfile");
    signing->revoked_keys = read_list(survey, policy, config, "gpg/ssh/revocationfile");
    return (settings->format == SIGN_SSH ? check_ssh_key(survey, policy, error) : check_gnupg_home(survey, error)) &&
           find_signing_program(survey, policy, config, error);
}

void survey_signing(Survey *survey, const Policy *policy)
{
    SigningSurvey *signing = &survey->signing;
    const bool is_offered = policy_bool(policy, KEY_GIT_SIGN);
    if (!is_offered && !survey->found[FINDING_SIGNS_COMMITS].count)
        return;
    const GitConfig config = users_git_config(survey, policy);
    signing->settings = (SignerSettings){.problem = "", .program = "", .key = "", .key_command = ""};
    signing->env = signer_environment(survey, policy);
    Error error;
    if (!is_offered)
        find_keys_for_inside(survey, policy, &config);
    else if (!prepare_signer(survey, policy, &config, &error))
        signing->settings.problem =
            config.skipped ? format("%s (%s was not read, as a jail could have written it)", error.text, config.skipped)
                           : xstrdup(error.text);
}
