/* Expands "~", variables and relative names in paths. */
#include <ctype.h>
#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/path.h"
#include "policy/internal.h"

typedef struct {
    const User *user;
    const Strings *env; /* NULL for our own */
    bool for_admin;
    const char *moved_by; /* the name, within the text, of a variable that moved the path from its default */
    int moved_by_length;
    Error error;
} Expansion;

static const char *lookup(const Expansion *how, const char *name)
{
    if (equal(name, "HOME"))
        return how->for_admin ? how->user->account_home : how->user->home;
    const char *given = how->env ? env_get(how->env, name) : env_nonempty(name);
    const char *value = given && *given ? given : NULL;
    return equal(name, "USER") && (how->for_admin || !value) ? how->user->name : value;
}

/* A fallback may hold further variables. */
static const char *closing_brace(const char *text)
{
    for (int depth = 0; *text; text++) {
        depth += starts_with(text, "${") - (*text == '}');
        if (depth < 0)
            return text;
    }
    return NULL;
}

/* The whole text if it starts with no variable. */
static const char *after_first_variable(const char *text)
{
    const char *close = starts_with(text, "${") ? closing_brace(text + 2) : NULL;
    return close ? close + 1 : *text == '$' ? text + strcspn(text, "/") : text;
}

static bool expand_into(Expansion *how, const char *text, Buf *out);

static bool is_as_usual(const Expansion *how, const char *value, const char *fallback)
{
    AUTO_BUF Buf usual = {0};
    if (!fallback || !expand_into(&(Expansion){.user = how->user, .env = how->env}, fallback, &usual))
        return false;
    AUTO_FREE char *chosen = path_tidy(value);
    return equal(chosen, usual.data);
}

/* $NAME, ${NAME} or ${NAME:-FALLBACK}. Returns what follows it, or NULL. */
static const char *expand_variable(Expansion *how, const char *text, Buf *out)
{
    const bool braced = text[1] == '{';
    const char *start = text + 1 + braced, *end = start;
    const bool is_setting = braced && *start == '.';
    while (isalnum((unsigned char)*end) || *end == '_' || (is_setting && (*end == '.' || *end == '-')))
        end++;
    AUTO_FREE char *name = xstrndup(start, (size_t)(end - start));
    const char *close = braced ? closing_brace(end) : end;
    if (!close || (close != end && !starts_with(end, ":-"))) {
        fail(&how->error, "write a variable as $NAME, ${NAME} or ${NAME:-FALLBACK}");
        return NULL;
    }
    const char *value = lookup(how, name);
    AUTO_FREE char *fallback = close == end ? NULL : xstrndup(end + 2, (size_t)(close - end - 2));
    if (value && !equal(name, "HOME") && !equal(name, "USER") && !is_as_usual(how, value, fallback)) {
        how->moved_by = start;
        how->moved_by_length = (int)(end - start);
    }
    if (value)
        buf_text(out, value);
    else if (fallback ? !expand_into(how, fallback, out)
                      : !fail(&how->error, "$%s is not set; set it, or write ${%s:-FALLBACK}", name, name))
        return NULL;
    return close + braced;
}

static const char *expand_tilde(Expansion *how, const char *text, Buf *out)
{
    AUTO_FREE char *name = xstrndup(text + 1, strcspn(text + 1, "/"));
    const struct passwd *account = *name ? getpwnam(name) : NULL;
    if (*name && !account) {
        fail(&how->error, "there is no user '%s'; write ~/ for your own home", name);
        return NULL;
    }
    buf_text(out, account ? account->pw_dir : lookup(how, "HOME"));
    return text + 1 + strlen(name);
}

static const char *copy_plain(const char *text, Buf *out)
{
    const char *end = strchrnul(text + 1, '$');
    buf_add(out, text, (size_t)(end - text));
    return end;
}

static bool expand_into(Expansion *how, const char *text, Buf *out)
{
    if (*text == '~')
        text = expand_tilde(how, text, out);
    while (text && *text) {
        if (text[0] == '$' && (text[1] == '{' || text[1] == '_' || isalpha((unsigned char)text[1])))
            text = expand_variable(how, text, out);
        else
            text = copy_plain(text, out);
    }
    buf_text(out, "");
    return text != NULL;
}

char *policy_expand(const Policy *policy, const char *path)
{
    Expansion how = {.user = &policy->user};
    AUTO_BUF Buf out = {0};
    return expand_into(&how, path, &out) ? path_tidy(out.data) : NULL;
}

char *policy_expand_with(const Policy *policy, const Strings *env, const char *text)
{
    Expansion how = {.user = &policy->user, .env = env};
    AUTO_BUF Buf out = {0};
    return expand_into(&how, text, &out) ? buf_take(&out) : NULL;
}

static void add_at_home(const Policy *policy, const char *path, const Entry *entry, Entries *paths)
{
    AUTO_FREE char *whole = path_from(policy->user.home, path);
    PUSH(paths, (Entry){path_tidy(whole), entry->origin});
}

/* A variable such as GOPATH may hold several directories, and a path that starts with it is taken in each. */
void expand_tool_path(const Policy *policy, const Strings *env, const Entry *entry, Entries *paths)
{
    if (!strpbrk(entry->text, "$~")) {
        add_at_home(policy, entry->text, entry, paths);
        return;
    }
    const char *after = after_first_variable(entry->text);
    AUTO_FREE char *variable = xstrndup(entry->text, (size_t)(after - entry->text));
    AUTO_FREE char *list = policy_expand_with(policy, env, variable);
    AUTO_FREE char *rest = list ? policy_expand_with(policy, env, after) : NULL;
    AUTO_STRINGS Strings starts = split(rest ? list : NULL, ":");
    if (rest && !*variable)
        strings_add(&starts, "");
    FOR_EACH (start, &starts) {
        const bool has_tilde = starts_with(*start, "~/");
        AUTO_BUF Buf joined = {0};
        buf_text(&joined, *start + (has_tilde ? 2 : 0));
        buf_text(&joined, rest);
        add_at_home(policy, joined.data, entry, paths);
    }
}

static char *relative_base(const Policy *policy, KeyId key, const Entry *entry)
{
    if (keys[key].flags & AT_HOME)
        return xstrdup(entry_is_admin(entry) ? policy->user.account_home : policy->user.home);
    char *here = entry->origin.layer >= LAYER_ENVIRONMENT ? getcwd(NULL, 0) : NULL;
    return here ? here : xstrdup(policy->project);
}

Entry expand_entry(const Policy *policy, KeyId key, const Entry *entry)
{
    Expansion how = {.user = &policy->user, .for_admin = entry_is_admin(entry)};
    AUTO_BUF Buf out = {0};
    /* The shell has already expanded the argument of an option such as --ro, so a "$" there is part of the name. */
    const bool literal =
        starts_with(entry->origin.file, "--") && !equal(entry->origin.file, "--set") && *entry->text != '~';
    if (literal) {
        buf_text(&out, entry->text);
    } else if (!expand_into(&how, entry->text, &out)) {
        if (entry->origin.layer <= LAYER_AGENT)
            return (Entry){NULL, entry->origin};
        die("%s: %s", origin_text(entry->origin), how.error.text);
    }
    AUTO_FREE char *base = *out.data == '/' ? NULL : relative_base(policy, key, entry);
    AUTO_FREE char *whole = base ? path_join(base, out.data) : xstrdup(out.data);
    Entry expanded = {path_tidy(whole), entry->origin};
    if (how.moved_by && keys[key].grant && entry->origin.layer <= LAYER_AGENT)
        expanded.origin = (Origin){entry->origin.layer, format("$%.*s", how.moved_by_length, how.moved_by), 0};
    return expanded;
}

void note_followed_headers(Policy *policy, const Config *config)
{
    FOR_EACH (assignment, &config->assignments) {
        const Entry header = {assignment->section_name, assignment->origin};
        if (assignment->section != SECTION_PROJECT || *header.text == '*' || !project_matches(policy, assignment))
            continue;
        AUTO_FREE const char *pattern = expand_entry(policy, KEY_HOME_READONLY, &header).text;
        strings_add_once(&policy->followed, pattern);
    }
}

/*
 * A section also covers the subdirectories of the path that it names, so that starting in one cannot escape its rules.
 */
bool project_matches(const Policy *policy, const Assignment *assignment)
{
    const Entry header = {assignment->section_name, assignment->origin};
    if (*header.text == '*')
        return fnmatch(header.text, policy->project, FNM_LEADING_DIR) == 0;
    AUTO_FREE const char *pattern = expand_entry(policy, KEY_HOME_READONLY, &header).text;
    return pattern && parent_matches(pattern, policy->project);
}
