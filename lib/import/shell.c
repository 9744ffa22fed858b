/* The shell tool's files: assignments, arrays, and guards on the project. All other shell is reported. */
#include <stdlib.h>
#include <string.h>

#include "config/values.h"
#include "import/import.h"

#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
#define PROJECT "${_PROJECT_DIR}"

typedef struct {
    Import *import;
    const char *text, *at;
    unsigned line; /* of the statement */
    int depth;     /* of if, case, loops and functions */
    bool may_have_returned;
} Script;

/* With quotes removed, and each variable spelled ${NAME}. */
typedef struct {
    Buf text;
    bool is_opaque; /* only a shell could tell its value */
    bool has_quoted_glob;
} Word;

static void skip_blanks(Script *script, bool and_lines)
{
    for (const char *before = NULL; before != script->at;) {
        before = script->at;
        script->at += strspn(script->at, and_lines ? " \t\r\n" : " \t\r");
        script->at += starts_with(script->at, "\\\n") ? 2 : *script->at == '#' ? strcspn(script->at, "\n") : 0;
    }
}

static void skip_nested(Script *script, char open, char close)
{
    for (int depth = 1; *script->at && depth; script->at++)
        depth += *script->at == close ? -1 : *script->at == open;
}

static void read_expansion(Script *script, Word *word)
{
    const char first = *script->at++, next = *script->at;
    const size_t braces = next == '{', length = strspn(script->at + braces, NAME_LETTERS);
    if (first == '$' && length && (!braces || script->at[1 + length] == '}')) {
        buf_format(&word->text, "${%.*s}", (int)length, script->at + braces);
        script->at += length + 2 * braces;
        return;
    }
    word->is_opaque = true;
    script->at += first == '$' && (next == '(' || next == '{');
    if (first == '`')
        skip_nested(script, '`', '`');
    else if (next == '(' || next == '{')
        skip_nested(script, next, next == '(' ? ')' : '}');
}

static void read_word(Script *script, Word *word)
{
    buf_text(&word->text, "");
    for (char quote = 0, c; (c = *script->at) && (quote || !strchr(" \t\r\n;()|&<>", c));) {
        if (quote != '\'' && (c == '$' || c == '`')) {
            read_expansion(script, word);
            continue;
        }
        script->at++;
        if (quote ? c == quote : c == '"' || c == '\'') {
            quote = quote ? 0 : c;
            continue;
        }
        const bool escapes = c == '\\' && *script->at && (!quote || (quote == '"' && strchr("\"\\$`\n", *script->at)));
        c = escapes ? *script->at++ : c;
        word->is_opaque |= c == '$' || (c == '{' && !quote) || (quote && !*script->at);
        word->has_quoted_glob |= (quote || escapes) && strchr("*?[", c);
        buf_add(&word->text, &c, !(escapes && c == '\n'));
    }
}

/*
 * A variable that is not in the environment may be one that the script set, whose value we do not know. `own` is the
 * variable being extended, as in PATH=/x:${PATH}, or "".
 */
static bool has_only_known_variables(const char *text, const char *own)
{
    for (const char *at = text; (at = strstr(at, "${")); at++) {
        AUTO_FREE char *name = xstrndup(at + 2, strcspn(at + 2, "}"));
        if (!getenv(name) && !equal(name, "HOME") && !equal(name, "USER") && !equal(name, own))
            return false;
    }
    return true;
}

/* With ":=", variables are filled in at each launch, as the shell did. */
static char *assignment_of(const char *text)
{
    AUTO_FREE char *name = xstrndup(text, strcspn(text, "="));
    if (!strstr(text, "${"))
        return xstrdup(text);
    return has_only_known_variables(text, name) ? format("%s:%s", name, text + strlen(name)) : NULL;
}

/* NULL if it cannot be carried over. Our paths expand variables of the environment by themselves. */
static char *value_of(const Script *script, KeyId key, const Word *word)
{
    const char *text = word->text.data;
    if (word->is_opaque)
        return NULL;
    if (key == KEY_SANDBOX_ENV)
        return assignment_of(text);
    if (keys[key].type != TYPE_PATH && keys[key].type != TYPE_PATHS) {
        AUTO_FREE char *at_home = replaced(text, "${HOME}", script->import->ours->user.home);
        return strstr(at_home, "${") ? NULL : take_pointer(&at_home);
    }
    if (starts_with(text, PROJECT "/") && !starts_with(keys[key].name, "HOME_"))
        text += strlen(PROJECT "/");
    return has_only_known_variables(text, "") ? xstrdup(text) : NULL;
}

static void read_value(Script *script, const KeyId *key, Items *values)
{
    Word word = {0};
    const char *start = script->at;
    const unsigned line = line_at(script->text, start);
    read_word(script, &word);
    AUTO_FREE char *value = key ? value_of(script, *key, &word) : NULL;
    if (value && *value)
        PUSH(values, (Item){take_pointer(&value), line});
    else if (key && !value)
        import_leave_out(script->import, line, key_protects(*key), "%s: only a shell could work out %.*s",
                         keys[*key].name, (int)(script->at - start), start);
    buf_free(&word.text);
}

/* False if an array is not closed. One that begins with its own earlier value adds to it. */
static bool read_values(Script *script, const KeyId *key, Items *values, bool *adds)
{
    if (*script->at != '(') {
        read_value(script, key, values);
        return true;
    }
    script->at++;
    AUTO_FREE char *itself = format("\"${%s[@]}\"", key ? keys[*key].name : "");
    skip_blanks(script, true);
    if (starts_with(script->at, itself)) {
        script->at += strlen(itself);
        *adds = true;
    }
    for (skip_blanks(script, true); *script->at && !strchr(";()|&<>", *script->at); skip_blanks(script, true))
        read_value(script, key, values);
    const bool is_closed = *script->at == ')';
    script->at += is_closed;
    return is_closed;
}

static void report_unknown(const Script *script, const char *name)
{
    if (equal(name, "BIND_DEV_PTS") || equal(name, "NETWORK_FILTER_SKIP_HELPER_PROBE") ||
        starts_with(name, "LANDLOCK_"))
        import_leave_out(script->import, script->line, false, "%s is not needed, and is dropped", name);
    else
        import_leave_out(script->import, script->line, true, "there is no key %s", name);
}

static bool read_assignment(Script *script)
{
    const char *start = script->at + (starts_with(script->at, "export ") ? strlen("export ") : 0);
    AUTO_FREE char *name = xstrndup(start, strspn(start, NAME_LETTERS));
    bool adds = starts_with(start + strlen(name), "+=");
    AUTO_ITEMS Items values = {0};
    KeyId key = KEY_COUNT;
    if (!*name || start[strlen(name) + adds] != '=')
        return false;
    script->at = start + strlen(name) + adds + 1;
    const bool is_known = key_find(name, &key, NULL) && equal(name, keys[key].name);
    if (!read_values(script, is_known ? &key : NULL, &values, &adds))
        import_leave_out(script->import, script->line, true, "the array %s is not closed", name);
    else if (!is_known)
        report_unknown(script, name);
    else if (script->depth || script->may_have_returned)
        import_leave_out(script->import, script->line, key_protects(key),
                         "%s is set under a condition that only a shell could judge", name);
    else
        import_setting(script->import, script->line, key, adds, &values);
    return true;
}

/* A command goes on over a line's end inside [[ ]], and after || or &&. */
static bool is_unfinished(const Strings *words)
{
    const char *last = words->count ? words->items[words->count - 1] : "";
    return equal(last, "||") || equal(last, "&&") ||
           (*last && equal(words->items[0], "[[") && !strings_have(words, "]]"));
}

/* Operators are words too. */
static Strings read_command(Script *script, bool *is_opaque)
{
    Strings words = {0};
    for (skip_blanks(script, false); *script->at && !strchr(";\n", *script->at);
         skip_blanks(script, is_unfinished(&words))) {
        Word word = {0};
        const size_t length = strspn(script->at, "()|&<>");
        buf_add(&word.text, script->at, length);
        script->at += length;
        if (!length)
            read_word(script, &word);
        *is_opaque |= word.is_opaque || word.has_quoted_glob;
        strings_take(&words, buf_take(&word.text));
    }
    return words;
}

static bool is_project_test(char *const *words)
{
    return equal(words[0], PROJECT) && (equal(words[1], "==") || equal(words[1], "=")) && *words[2] &&
           !strpbrk(words[2], "\r\n") && has_only_known_variables(words[2], "");
}

/* The patterns of [[ $_PROJECT_DIR == A || $_PROJECT_DIR == B ]] || return 0; none for any other command. */
static Strings guard_patterns(const Strings *words)
{
    Strings patterns = {0};
    size_t at = 0;
    for (; at + 4 < words->count && equal(words->items[at], at ? "||" : "[[") && is_project_test(words->items + at + 1);
         at += 4)
        strings_add(&patterns, words->items[at + 3]);
    AUTO_FREE char *rest = strings_join(&(Strings){words->items + at, words->count - at}, " ");
    if (!equal(rest, "]] || return") && !equal(rest, "]] || return 0"))
        strings_free(&patterns);
    return patterns;
}

/* A [project] section also covers subdirectories, so DIR alone replaces the two patterns for DIR and its contents. */
static void open_sections(const Script *script, const Strings *patterns)
{
    FOR_EACH (pattern, patterns) {
        AUTO_FREE char *below = format("%s/*", *pattern);
        AUTO_FREE char *above = ends_with(*pattern, "/*") ? xstrndup(*pattern, strlen(*pattern) - 2) : NULL;
        AUTO_FREE char *quoted = value_quoted(*pattern);
        if (above && strings_have(patterns, above))
            continue;
        strings_take(&script->import->under, format("project %s", quoted));
        if (!ends_with(*pattern, "*") && !strings_have(patterns, below))
            import_leave_out(script->import, script->line, false,
                             "[project %s] also applies in projects below that one", quoted);
    }
}

static int nesting_of(const Strings *words)
{
    AUTO_STRINGS Strings opening = split("if case for while until {", " ");
    AUTO_STRINGS Strings closing = split("fi esac done }", " ");
    int change = 0;
    FOR_EACH (word, words)
        change += strings_have(&opening, *word) - strings_have(&closing, *word);
    return change;
}

static void read_statement(Script *script)
{
    bool is_opaque = false;
    const char *start = script->at;
    script->line = line_at(script->text, start);
    if (read_assignment(script))
        return;
    AUTO_STRINGS Strings words = read_command(script, &is_opaque);
    script->at += *script->at == ';';
    AUTO_STRINGS Strings patterns = words.count ? guard_patterns(&words) : (Strings){0};
    if (patterns.count && !is_opaque && !script->import->under.count && !script->depth) {
        open_sections(script, &patterns);
    } else if (words.count) {
        const int depth = script->depth + nesting_of(&words);
        script->depth = depth > 0 ? depth : 0;
        script->may_have_returned |= strings_have(&words, "return") || strings_have(&words, "exit");
        import_leave_out(script->import, script->line, true, "this is shell, not a setting: %.*s",
                         (int)strcspn(start, "\n"), start);
    }
}

void import_shell(Import *import, const char *text)
{
    Script script = {.import = import, .text = text, .at = text};
    for (skip_blanks(&script, true); *script.at; skip_blanks(&script, true))
        read_statement(&script);
    strings_free(&import->under);
}
