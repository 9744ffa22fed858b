#include "sensitive.h"

#include <fnmatch.h>
#include <regex.h>
#include <string.h>

#include "base/path.h"
#include "paths/host.h"
#include "policy/redact.h"

enum { FILES_READ_MAX = 5000, SETTINGS_SIZE_MAX = 64 * 1024 };

#define CREDENTIAL_NAMES                                                                                               \
    "?(.)@(token?(s)|credential?(s)|secret?(s)|password?(s)|*[-_.]@(token|credential?(s)|secret?(s)|key))"             \
    "?(.json|.y?(a)ml|.toml|.txt|.ini)|auth.json|.env?(.*)|id_@(rsa|dsa|ecdsa|ed25519)|*.@(p12|pfx|keytab|kdbx)|.*_"   \
    "history"
#define SETTINGS_NAMES "?(.)+([!.])|*.@(json|y?(a)ml|toml|ini|conf|cfg|xml|properties|pem)"
/* A long value under a telling name, in any syntax. */
#define SECRET_SETTING "(token|secret|password|(api|access|secret)[-_]?key)[\"']? *[:=>] *[\"']?[[:alnum:]_+/.-]{16}"

Sensitive sensitive_paths(const Plan *plan)
{
    Sensitive known = {.plan = plan, .paths = host_path_map_like(plan->view.rules.paths)};
    FOR_EACH (rule, &plan->view.rules.list)
        if (rule_hides(rule))
            PUSH(&known.hidden, (Hidden){resolve_path(&known.paths, rule->path), rule});
    return known;
}

const Hidden *hidden_by(const Sensitive *known, const char *path)
{
    const Hidden *found = NULL;
    FOR_EACH (hidden, &known->hidden)
        if (path_within(path, hidden->path) && (!found || hidden->rule->binding))
            found = hidden;
    return found;
}

static bool is_named(const char *patterns, const char *path)
{
    AUTO_FREE char *any = format("@(%s)", patterns);
    return fnmatch(any, path_name(path), FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool has_secret_setting(const char *text)
{
    static regex_t pattern;
    static bool is_compiled;
    if (!is_compiled && !(is_compiled = regcomp(&pattern, SECRET_SETTING, REG_EXTENDED | REG_ICASE | REG_NOSUB) == 0))
        die("out of memory");
    return regexec(&pattern, text, 0, NULL, 0) == 0 || strstr(text, "PRIVATE KEY-----");
}

static bool holds_credential(Sensitive *known, const char *path)
{
    const bool is_settings =
        is_named(SETTINGS_NAMES, path) && path_ask(&known->paths, PATH_INFO, path)->info.st_size <= SETTINGS_SIZE_MAX;
    AUTO_FREE char *text =
        is_settings && known->files_read++ < FILES_READ_MAX ? read_unplanted(&known->paths, path) : NULL;
    AUTO_FREE char *cleaned = text ? without_secrets(known->plan->policy, text) : NULL;
    return text && (!equal(text, cleaned) || has_secret_setting(text));
}

bool looks_like_credential(Sensitive *known, const char *path)
{
    return is_named(CREDENTIAL_NAMES, path) || holds_credential(known, path);
}

bool is_ancestor(const Sensitive *known, const char *dir)
{
    const Places *places = &known->plan->survey->places;
    return path_within(places->home, dir) || path_within(places->account_home, dir) ||
           path_within(known->plan->policy->project, dir);
}

static bool lists_credential(Sensitive *known, const char *dir)
{
    const Strings *names = &path_ask(&known->paths, PATH_NAMES, dir)->found;
    FOR_EACH (name, names) {
        AUTO_FREE char *path = path_join(dir, *name);
        if (looks_like_credential(known, path))
            return true;
    }
    return false;
}

/* A directory beside home is somebody else's home, and one with the user's name is a second home, as in /scratch. */
bool is_too_wide(Sensitive *known, const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    AUTO_FREE char *homes = path_parent(known->plan->survey->places.account_home);
    FOR_EACH (hidden, &known->hidden)
        if (path_within(hidden->path, dir))
            return true;
    return equal(parent, "/") || equal(parent, homes) || equal(path_name(dir), known->plan->policy->user.name) ||
           is_ancestor(known, dir) || lists_credential(known, dir);
}
