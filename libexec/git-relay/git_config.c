/* The user's own git settings: URL aliases, HTTP options and credential helpers. */
#include "base/environment.h"
#include "base/path.h"
#include "outside.h"

#define FILE_ORIGIN "file:"

static bool ask_git(const Outside *outside, const Strings *words, const char *input, Buf *output, Problem *problem)
{
    AUTO_STRINGS Strings argv = {0};
    char *git = outside_program(outside, "git", problem);
    if (!git)
        return false;
    strings_take(&argv, git);
    strings_add_all(&argv, words->items);
    return outside_run(outside, &argv, input, output, NULL) == 0 ||
           fail(&problem->why, "`git %s` fails outside the jail; the user can run it there to see why",
                words->items[0]);
}

/* The value in an entry whose key matches that pattern, or NULL. */
static const char *value_for(const char *entry, const char *pattern)
{
    AUTO_FREE char *key = xstrndup(entry, strcspn(entry, "\n"));
    return entry[strlen(key)] && name_matches(pattern, key) ? entry + strlen(key) + 1 : NULL;
}

const char *git_config_get(const Outside *outside, const char *key)
{
    const char *value = NULL;
    FOR_EACH (entry, &outside->config)
        value = value_for(*entry, key) ? value_for(*entry, key) : value;
    return value;
}

/* Each is checked even if it does not exist, as a jail could make it a moment later. */
static bool usual_files_are_users(const Outside *outside, Problem *problem)
{
    const char *chosen = env_nonempty("GIT_CONFIG_GLOBAL"), *base = env_nonempty("XDG_CONFIG_HOME");
    AUTO_FREE char *second = path_join(base ? base : "~/.config", "git/config");
    return chosen
               ? file_is_users(outside, "/", chosen, problem)
               : file_is_users(outside, "/", "~/.gitconfig", problem) && file_is_users(outside, "/", second, problem);
}

static bool entry_is_users(const Outside *outside, const char *origin, const char *entry, Problem *problem)
{
    const char *file = starts_with(origin, FILE_ORIGIN) ? origin + strlen(FILE_ORIGIN) : "/";
    const char *included = value_for(entry, "include.path");
    AUTO_FREE char *dir = path_parent(file);
    return file_is_users(outside, "/", file, problem) && (!included || file_is_users(outside, dir, included, problem));
}

bool git_config_read(Outside *outside, Problem *problem)
{
    AUTO_BUF Buf output = {0};
    if (!usual_files_are_users(outside, problem) ||
        !ask_git(outside, WORDS("config", "--list", "--show-origin", "-z"), NULL, &output, problem))
        return false;
    AUTO_STRINGS Strings fields = strings_from(&output);
    for (size_t i = 0; i + 1 < fields.count; i += 2) {
        if (!entry_is_users(outside, fields.items[i], fields.items[i + 1], problem))
            return false;
        strings_add(&outside->config, fields.items[i + 1]);
    }
    return true;
}

bool is_named(const RelaySettings *settings, const Remote *remote)
{
    FOR_EACH (pattern, &settings->remotes)
        if (remote_is_covered(*pattern, remote))
            return true;
    return false;
}

/* As in git, the longest prefix wins. `key` is a pattern such as "url.*.insteadof". NULL if none applies. */
static char *rewritten(const Outside *outside, const char *key, const char *url)
{
    const char *best = NULL;
    size_t longest = 0;
    FOR_EACH (entry, &outside->config) {
        const char *prefix = value_for(*entry, key);
        if (prefix && starts_with(url, prefix) && strlen(prefix) > longest) {
            best = *entry;
            longest = strlen(prefix);
        }
    }
    if (!best)
        return NULL;
    const size_t base = strcspn(best, "\n") - (strlen(key) - strlen("*"));
    return format("%.*s%s", (int)base, best + strlen("url."), url + longest);
}

bool is_named_by_alias(const Outside *outside, const Remote *remote)
{
    FOR_EACH (pattern, &outside->settings->remotes) {
        const Strings *kinds = WORDS("url.*.insteadof", "url.*.pushinsteadof");
        FOR_EACH (key, kinds) {
            AUTO_FREE char *other = rewritten(outside, *key, *pattern);
            AUTO_FREE char *login = other ? url_take_login(other) : NULL;
            if (other && remote_is_covered(other, remote))
                return true;
        }
    }
    return false;
}

/* An alias that only adds a token to a URL is a common way to store one. The jail's copy of the settings lacks it. */
static void add_login_of_alias(const Outside *outside, const Remote *remote, Strings *values)
{
    AUTO_FREE char *url = remote_location(remote);
    AUTO_FREE char *other = rewritten(outside, "url.*.insteadof", url);
    AUTO_FREE char *login = other ? url_take_login(other) : NULL;
    if (login && equal(other, url))
        env_set(values, "userinfo", login);
}

static bool helpers_are_users(const Outside *outside, Problem *problem)
{
    const Strings *kinds = WORDS("credential.helper", "credential.*.helper", "core.askpass");
    FOR_EACH (entry, &outside->config)
        FOR_EACH (key, kinds)
            if (value_for(*entry, *key) && !command_is_users(outside, value_for(*entry, *key), problem))
                return false;
    return command_is_users(outside, env_nonempty("GIT_ASKPASS"), problem);
}

/* The helper is never told to store or erase anything. Its messages are dropped, as they could hold the secret. */
static bool add_login(const Outside *outside, const Remote *remote, Strings *values, Problem *problem)
{
    AUTO_FREE char *url = remote_text(remote);
    AUTO_FREE char *question = format("url=%s\n\n", url);
    AUTO_BUF Buf output = {0};
    if (!helpers_are_users(outside, problem))
        return false;
    if (!ask_git(outside, WORDS("credential", "fill"), question, &output, problem))
        return fail(&problem->why,
                    "%s wants a login, and the user's credential helper has none. The user can store one by running "
                    "this outside the jail: git ls-remote %s",
                    remote->host, url);
    AUTO_STRINGS Strings lines = split(output.data, "\n");
    FOR_EACH (line, &lines)
        if (starts_with(*line, "username=") || starts_with(*line, "password="))
            env_put(values, *line);
    return true;
}

/* Whoever writes the file of authorities could pose as the server. */
static bool add_file(const Outside *outside, const char *key, const char *path, Strings *values, Problem *problem)
{
    AUTO_FREE char *whole = path ? full_path(outside, "/", path) : NULL;
    if (whole)
        env_set(values, key, whole);
    return !whole || file_is_users(outside, "/", whole, problem);
}

static bool add_files(const Outside *outside, const Outside *matched, Strings *values, Problem *problem)
{
    static const struct {
        const char *key, *variable;
    } files[] = {{"http.sslcainfo", "GIT_SSL_CAINFO"},
                 {"http.sslcapath", "GIT_SSL_CAPATH"},
                 {"http.sslcert", NULL},
                 {"http.sslkey", NULL}};
    const char *usual = env_nonempty("CURL_CA_BUNDLE") ? env_nonempty("CURL_CA_BUNDLE") : env_nonempty("SSL_CERT_FILE");
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *path = files[i].variable ? env_nonempty(files[i].variable) : NULL;
        path = path ? path : git_config_get(matched, files[i].key);
        if (!add_file(outside, files[i].key, path || i ? path : usual, values, problem))
            return false;
    }
    return true;
}

bool http_settings(const Outside *outside, const Remote *remote, bool with_login, Strings *values, Problem *problem)
{
    AUTO_FREE char *url = remote_text(remote);
    AUTO_BUF Buf output = {0};
    /* It fails if nothing is set. */
    (void)ask_git(outside, WORDS("config", "-z", "--get-urlmatch", "http", url), NULL, &output, &(Problem){0});
    const Outside matched = {.config = strings_from(&output)};
    const Strings *plain = WORDS("http.proxy", "http.extraheader");
    FOR_EACH (key, plain)
        if (git_config_get(&matched, *key))
            env_set(values, *key, git_config_get(&matched, *key));
    add_login_of_alias(outside, remote, values);
    return add_files(outside, &matched, values, problem) &&
           (!with_login || add_login(outside, remote, values, problem));
}
