/* The shell tool's files: assignments, arrays, and one form of guard. All other shell is reported. */
#include <stdlib.h>
#include <string.h>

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

/* NULL if it cannot be carried over. Our paths expand variables of the environment by themselves. */
static char *value_of(const Script *script, KeyId key, const Word *word)
{
    const bool is_path = keys[key].type == TYPE_PATH || keys[key].type == TYPE_PATHS;
    const char *text = word->text.data;
    if (is_path && starts_with(text, PROJECT "/") && !starts_with(keys[key].name, "HOME_"))
        text += strlen(PROJECT "/");
    AUTO_FREE char *at_home = replaced(text, "${HOME}", script->import->home);
    AUTO_FREE char *left = replaced(at_home, "${USER}", "");
    const char *variable = strstr(left, "${");
    AUTO_FREE char *name = variable ? xstrndup(variable + 2, strcspn(variable + 2, "}")) : NULL;
    if (word->is_opaque || (is_path ? name && !getenv(name) : strstr(at_home, "${") != NULL))
        return NULL;
    return xstrdup(is_path ? text : at_home);
}

static void read_value(Script *script, const KeyId *key, Strings *values)
{
    Word word = {0};
    const char *start = script->at;
    read_word(script, &word);
    char *value = key ? value_of(script, *key, &word) : NULL;
    if (value && *value)
        strings_add(values, value);
    else if (key && !value)
        import_leave_out(script->import, line_at(script->text, start), key_protects(*key),
                         "%s: only a shell could work out %.*s", keys[*key].name, (int)(script->at - start), start);
    free(value);
    buf_free(&word.text);
}

/* False if an array is not closed. One that begins with its own earlier value adds to it. */
static bool read_values(Script *script, const KeyId *key, Strings *values, bool *adds)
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

static bool is_needless(const char *name)
{
    return equal(name, "BIND_DEV_PTS") || equal(name, "NETWORK_FILTER_SKIP_HELPER_PROBE") ||
           starts_with(name, "LANDLOCK_");
}

static bool read_assignment(Script *script)
{
    const char *start = script->at + (starts_with(script->at, "export ") ? strlen("export ") : 0);
    AUTO_FREE char *name = xstrndup(start, strspn(start, NAME_LETTERS));
    bool adds = starts_with(start + strlen(name), "+=");
    AUTO_STRINGS Strings values = {0};
    KeyId key = KEY_COUNT;
    if (!*name || start[strlen(name) + adds] != '=')
        return false;
    script->at = start + strlen(name) + adds + 1;
    const bool is_known = key_find(name, &key, NULL) && equal(name, keys[key].name);
    if (!read_values(script, is_known ? &key : NULL, &values, &adds))
        import_leave_out(script->import, script->line, true, "the array %s is not closed", name);
    else if (!is_known)
        import_leave_out(script->import, script->line, !is_needless(name),
                         is_needless(name) ? "%s is not needed, and is dropped" : "there is no key %s", name);
    else if (script->depth || script->may_have_returned)
        import_leave_out(script->import, script->line, key_protects(key),
                         "%s is set under a condition that only a shell could judge", name);
    else
        import_setting(script->import, script->line, key, adds, &values);
    return true;
}

/* Operators are words too. */
static Strings read_command(Script *script, bool *is_opaque)
{
    Strings words = {0};
    for (skip_blanks(script, false); *script->at && !strchr(";\n", *script->at); skip_blanks(script, false)) {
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

static bool is_guard(const Strings *words)
{
    static const char *const form[] = {"[[", PROJECT, "==", NULL, "]]", "||", "return", "0"};
    bool fits = words->count == COUNT(form) || words->count == COUNT(form) - 1;
    for (size_t i = 0; fits && i < words->count; i++)
        fits = form[i] ? equal(words->items[i], form[i]) : !strpbrk(words->items[i], "\r\n");
    return fits;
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

static void read_statement(Script *script, char **section)
{
    bool is_opaque = false;
    const char *start = script->at;
    script->line = line_at(script->text, start);
    if (read_assignment(script))
        return;
    AUTO_STRINGS Strings words = read_command(script, &is_opaque);
    script->at += *script->at == ';';
    if (is_guard(&words) && !is_opaque && !*section && !script->depth) {
        script->import->section = *section = format("project %s", words.items[3]);
        if (!ends_with(*section, "*"))
            import_leave_out(script->import, script->line, false, "[%s] also applies in projects below that one",
                             *section);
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
    AUTO_FREE char *section = NULL;
    for (skip_blanks(&script, true); *script.at; skip_blanks(&script, true))
        read_statement(&script, &section);
    import->section = NULL;
}
