/* Splits and expands a shell's words. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/glob.h"
#include "base/path.h"
#include "shell.h"

enum { VALUES_MAX = 32, VARIABLES_MAX = 500, LENGTH_MAX = 4096, NESTING_MAX = 8, MATCHES_MAX = 300 };

/* Start-up files share their variables, as they do in a shell. */
static LIST(struct ShellVariable {
    char *name;
    Strings values;
}) variables;

static Strings *values_of(const char *name)
{
    FOR_EACH (variable, &variables)
        if (equal(variable->name, name))
            return &variable->values;
    return NULL;
}

/* A line that is not the user's must not change where the user's lines lead. */
void shell_assign(const Shell *shell, const char *name, const Strings *values, bool replaces)
{
    const Author author = shell->pointer.author;
    AUTO_FREE char *key = format("%d%s", author, name);
    if (!values_of(key) && variables.count < VARIABLES_MAX)
        PUSH(&variables, (struct ShellVariable){xstrdup(key), {0}});
    Strings *known = values_of(key);
    if (known && replaces)
        strings_free(known);
    FOR_EACH (value, values)
        if (known && known->count < VALUES_MAX)
            strings_add_once(known, *value);
}

/* Returns the end of the quotes or brackets that open at `at`. */
static const char *group_end(const char *at, int nesting)
{
    const char close = (char)(*at == '(' ? ')' : *at == '{' ? '}' : *at);
    const char *opens = close == '\'' || close == '`' ? "" : close == '"' ? "`" : "\"'`({";
    for (at++; *at && *at != close && nesting < NESTING_MAX;) {
        if (*at == '\\' && at[1] && close != '\'')
            at += 2;
        else if (strchr(opens, *at) || (close == '"' && at[-1] == '$' && strchr("({", *at)))
            at = group_end(at, nesting + 1);
        else
            at++;
    }
    return at + (*at != '\0');
}

const char *shell_word_end(const char *at)
{
    if (starts_with(at, "<("))
        return group_end(at + 1, 0);
    for (const char *start = at; *at;) {
        const bool follows_mark = at > start && (at[-1] == '$' || (at[-1] == '=' && *at == '('));
        if (*at == '\\' && at[1])
            at += 2;
        else if (strchr("\"'`", *at) || (follows_mark && strchr("({", *at)))
            at = group_end(at, 0);
        else if (strchr(" \t\r\n;&|()<>", *at))
            break;
        else
            at++;
    }
    return at;
}

static Strings only(const char *text)
{
    Strings one = {0};
    strings_add(&one, text);
    return one;
}

/* The user's variables must not steer root's pointers. */
static const char *given_value(const Shell *shell, const char *name)
{
    const Policy *policy = shell->self->policy;
    if (equal(name, "HOME"))
        return policy->user.home;
    if (equal(name, "USER") || equal(name, "LOGNAME"))
        return path_name(policy->user.account_home);
    if (ends_with(name, "_PROJECT_DIR"))
        return policy->project;
    if (equal(name, "0") || equal(name, "BASH_SOURCE"))
        return shell->pointer.holder;
    return shell->pointer.author == BY_ROOT ? NULL : env_get(&shell->self->input[INPUT_PATH_VARIABLES], name);
}

Strings shell_look_up(const Shell *shell, const char *name)
{
    AUTO_FREE char *key = format("%d%s", shell->pointer.author, name);
    const Strings *assigned = values_of(key);
    if (!assigned && (equal(name, "HOSTNAME") || equal(name, "HOST")))
        return shell_output(shell, "hostname");
    const char *given = assigned ? NULL : given_value(shell, name);
    Strings values = given ? only(given) : (Strings){0};
    strings_add_all(&values, assigned ? assigned->items : NULL);
    return values;
}

size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

static size_t parameter_length(const char *text)
{
    return *text == '@' ? 1 : name_length(text);
}

/* Scripts find their own directory in many ways, and all of them name the script. A link to it may count or not. */
static Strings own_directories(const Shell *shell)
{
    AUTO_FREE char *real = resolve_path(&shell->self->paths, shell->pointer.holder);
    AUTO_FREE char *real_dir = path_parent(real);
    Strings dirs = {0};
    strings_take(&dirs, path_parent(shell->pointer.holder));
    strings_add_once(&dirs, real_dir);
    return dirs;
}

static bool names_own_file(const char *text)
{
    return strstr(text, "$0") || strstr(text, "{0") || strstr(text, "BASH_SOURCE") || strstr(text, "%):-%");
}

/* A function may be called without its argument. */
static void add_default(const Shell *shell, const char *name, const char *rest, Strings *values)
{
    if (values->count && !strings_have(values, FIRST_ARGUMENT))
        return;
    AUTO_STRINGS Strings defaults = shell_expand(shell, rest + 1);
    strings_add_all(values, defaults.items);
    if (*rest == '=')
        shell_assign(shell, name, values, true);
}

/* `text` is all of ${...}. */
static Strings braced_values(const Shell *shell, const char *text, const char *inner)
{
    AUTO_FREE char *name = xstrndup(inner, parameter_length(inner));
    const char *rest = inner + strlen(name);
    if (names_own_file(text) && (ends_with(inner, ":h") || ends_with(inner, "%/*")))
        return own_directories(shell);
    rest += *rest == '[' ? strcspn(rest, "]") + (strchr(rest, ']') != NULL) : 0;
    rest += *rest == ':';
    const bool has_default = *rest == '-' || *rest == '=';
    Strings values = !*rest || has_default ? shell_look_up(shell, name) : (Strings){0};
    if (has_default)
        add_default(shell, name, rest, &values);
    return values;
}

static Strings substituted_values(const Shell *shell, const char *command)
{
    Strings values = shell_output(shell, command);
    const bool is_known = values.count && *values.items[0] == '/' && !strstr(values.items[0], UNKNOWN);
    if (is_known || !strstr(command, "dirname") || !names_own_file(command))
        return values;
    strings_free(&values);
    return own_directories(shell);
}

/* The values of the $..., `...` or <(...) at `*at`, which is moved past it. */
static Strings dollar_values(const Shell *outer, const char **at)
{
    const Shell shell = {outer->self, outer->pointer, outer->nesting + 1};
    const char *start = *at, *open = start + (*start != '`');
    const bool is_group = *open && strchr("({`", *open);
    *at = is_group ? group_end(open, 0) : open + parameter_length(open);
    AUTO_FREE char *text = xstrndup(start, (size_t)(*at - start));
    AUTO_FREE char *inner =
        xstrndup(open + is_group, is_group && *at - open < 2 ? 0 : (size_t)(*at - open - 2 * is_group));
    Strings values = shell.nesting > NESTING_MAX ? (Strings){0}
                     : !is_group                 ? shell_look_up(&shell, inner)
                     : *open == '{'              ? braced_values(&shell, text, inner)
                                                 : substituted_values(&shell, inner);
    return values.count ? values : only(UNKNOWN);
}

static void append_each(Strings *starts, Buf *plain, const Strings *ends)
{
    Strings joined = {0};
    FOR_EACH (start, starts)
        FOR_EACH (end, ends)
            if (joined.count < VALUES_MAX && strlen(*start) + plain->size + strlen(*end) < LENGTH_MAX)
                strings_take(&joined, format("%s%s%s", *start, plain->size ? plain->data : "", *end));
    strings_free(starts);
    buf_free(plain);
    *starts = joined;
}

/* What ~ or ~USER stands for at the start of a word, or NULL. */
static const char *home_named(const User *user, const char *word)
{
    AUTO_FREE char *name = *word == '~' ? xstrndup(word + 1, strcspn(word + 1, "/")) : NULL;
    return !name ? NULL : !*name ? user->home : equal(name, path_name(user->account_home)) ? user->account_home : NULL;
}

Strings shell_expand(const Shell *shell, const char *word)
{
    const char *home = home_named(&shell->self->policy->user, word);
    Strings values = only(home ? home : "");
    AUTO_BUF Buf plain = {0};
    char quote = 0;
    for (const char *at = word + (home ? strcspn(word, "/") : 0); *at;) {
        if (quote ? *at == quote : *at == '"' || *at == '\'') {
            quote = (char)(quote ? 0 : *at);
            at++;
        } else if ((*at == '$' || *at == '`' || (at == word && starts_with(at, "<("))) && quote != '\'') {
            AUTO_STRINGS Strings parts = dollar_values(shell, &at);
            append_each(&values, &plain, &parts);
        } else {
            at += *at == '\\' && at[1] && quote != '\'';
            buf_add(&plain, at++, 1);
        }
    }
    append_each(&values, &plain, WORDS(""));
    return values;
}

Strings shell_expand_all(const Shell *shell, char *const *words)
{
    Strings values = {0};
    for (; *words; words++) {
        AUTO_STRINGS Strings more = shell_expand(shell, *words);
        strings_add_all(&values, more.items);
    }
    return values;
}

static void add_matches(const char *pattern, Strings *paths)
{
    AUTO_STRINGS Strings matches = expand_glob(pattern);
    FOR_EACH (match, &matches)
        if (paths->count < MATCHES_MAX && (*path_name(*match) != '.' || *path_name(pattern) == '.'))
            strings_add(paths, *match);
}

static void expand_braces(const char *pattern, size_t *left, Strings *paths)
{
    const char *close = strchr(pattern, '}'), *open = close ? memrchr(pattern, '{', (size_t)(close - pattern)) : NULL;
    if (!open)
        add_matches(pattern, paths);
    for (const char *at = open; at && at < close && *left; at += 1 + strcspn(at + 1, ",}")) {
        AUTO_FREE char *one =
            format("%.*s%.*s%s", (int)(open - pattern), pattern, (int)strcspn(at + 1, ",}"), at + 1, close + 1);
        (*left)--;
        expand_braces(one, left, paths);
    }
}

Strings shell_matches(const char *pattern)
{
    Strings paths = {0};
    if (*pattern == '/' && !strstr(pattern, UNKNOWN))
        expand_braces(pattern, &(size_t){MATCHES_MAX}, &paths);
    return paths;
}

/* The path may follow an option, as in --config=PATH. */
Strings shell_paths(const Shell *shell, const char *word)
{
    AUTO_STRINGS Strings values = shell_expand(shell, *word == '-' && strchr(word, '=') ? strchr(word, '=') + 1 : word);
    Strings paths = {0};
    FOR_EACH (value, &values)
        if (**value == '/' && path_type(&shell->self->paths, *value))
            strings_add(&paths, *value);
    return paths;
}
