#include "policy/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/environment.h"
#include "policy/tokens.h"
#include "policy/variable_rules.h"

/* Shorter values, such as "1" or "true", would match unrelated text. */
enum { SHORTEST_SECRET = 6 };

/* The quote that is open at `at`, as in: echo "NAME=value", or 0. */
static char open_quote(const char *line, const char *at)
{
    char quote = 0;
    for (; line < at; line++) {
        if (*line == '\\' && quote != '\'')
            line++;
        else if (quote ? *line == quote : *line == '\'' || *line == '"')
            quote = (char)(quote ? 0 : *line);
    }
    return quote;
}

/* The end of a shell word, which quotes, brackets and backslashes may carry over several lines. */
static const char *word_end(const char *text, char outer)
{
    char quote = 0;
    for (int depth = 0; *text && *text != outer && (quote || depth || !strchr(" \t\n;&|)", *text)); text++) {
        if (*text == '\\' && quote != '\'' && text[1])
            text++;
        else if (quote ? *text == quote : strchr("'\"`", *text) != NULL)
            quote = (char)(quote ? 0 : *text);
        else if (!quote)
            depth += (*text == '(' || *text == '{') - (depth && (*text == ')' || *text == '}'));
    }
    return text;
}

/*
 * Writes an empty value, which keeps the shell's syntax valid and means "not set" to most programs. A `kept` variable
 * is written as NAME="$NAME" instead.
 */
static const char *drop_value(const char *line, const char *value, const char *kept, Buf *out)
{
    const char outer = open_quote(line, value);
    const bool in_comment = line[strspn(line, " \t")] == '#';
    if (kept && !outer)
        buf_format(out, "\"$%s\"", kept);
    else
        buf_text(out, outer ? "" : "''");
    return in_comment ? value + strcspn(value, "\n") : word_end(value, outer);
}

static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* "setenv NAME VALUE" in csh, "set -gx NAME VALUE" in fish. */
static bool follows_setter(const char *line, const char *name)
{
    const size_t length = (size_t)(name - line);
    return memmem(line, length, "setenv", strlen("setenv")) || memmem(line, length, "set -", strlen("set -"));
}

static bool secret_setting(const char *line, const char *name, const char *key)
{
    static const char *const patterns[] = {"*token/i",  "*password/i", "*passwd/i",     "*pass/i", "*secret/i",
                                           "*apikey/i", "*api_key/i",  "extraheader/i", "_auth"};
    const bool starts_line = line + strspn(line, " \t-") == name;
    for (size_t i = 0; starts_line && i < COUNT(patterns); i++)
        if (env_pattern_matches(patterns[i], key) && !env_pattern_matches("*askpass/i", key) &&
            !env_pattern_matches("*bypass/i", key))
            return true;
    return false;
}

/* Copies the name at `text`, and drops its value if that is secret. Returns where to go on. */
static const char *copy_name(const Policy *policy, const Strings *kept, const char *line, const char *text, Buf *out)
{
    const char *after = text + name_length(text), *sign = after + strspn(after, " \t");
    const bool is_default = after[0] == ':' && after[1] == '=';
    const bool in_shell = *after == '=' || is_default || (sign > after && follows_setter(line, text));
    buf_add(out, text, (size_t)(after - text));
    AUTO_FREE char *name = in_shell || *sign == '=' || *sign == ':' ? xstrndup(text, (size_t)(after - text)) : NULL;
    const bool is_kept = in_shell && strings_have(kept, name);
    if (is_kept ||
        (in_shell && !variable_decision(policy, (Variable){.name = name, .route = VARIABLE_IN_FILE}).allowed)) {
        const char *value = sign > after ? sign : after + 1 + is_default;
        buf_add(out, after, (size_t)(value - after));
        return is_default ? value + strcspn(value, "}\n") : drop_value(line, value, is_kept ? name : NULL, out);
    }
    if ((*sign != '=' && *sign != ':') || !secret_setting(line, text, name))
        return after;
    buf_add(out, after, (size_t)(sign + 1 - after));
    if (*after == '=')
        return drop_value(line, after + 1, NULL, out);
    buf_text(out, " \"\"");
    return sign + strcspn(sign, "\n");
}

char *without_secrets_keeping(const Policy *policy, const Strings *kept, const char *text)
{
    Buf out = {0};
    for (const char *line = text; *text;) {
        const size_t token = token_length(line, text);
        if (token) {
            buf_text(&out, SECRET_REMOVED);
            text += token;
        } else if (isalnum((unsigned char)*text) || *text == '_') {
            text = copy_name(policy, kept, line, text, &out);
        } else if (*text == ':' && starts_with(text, "://")) {
            text = copy_url_host(line, text, &out);
        } else {
            line = *text == '\n' ? text + 1 : line;
            buf_add(&out, text++, 1);
        }
    }
    return buf_take(&out);
}

char *without_secrets(const Policy *policy, const char *text)
{
    return without_secrets_keeping(policy, &(Strings){0}, text);
}

Strings command_without_secrets(const Policy *policy, const Strings *command, const Strings *env)
{
    Strings words = {0};
    FOR_EACH (word, command)
        strings_take(&words, without_secrets(policy, *word));
    FOR_EACH (assignment, env) {
        AUTO_FREE char *name = env_name(*assignment);
        const char *value = *assignment + strlen(name) + ((*assignment)[strlen(name)] == '=');
        FOR_EACH (word, &words) {
            if (strlen(value) < SHORTEST_SECRET || *value == '/' || !strstr(*word, value))
                continue;
            const Decision decision =
                variable_decision(policy, (Variable){.name = name, .value = value, .route = VARIABLE_IN_FILE});
            AUTO_FREE char *before = !decision.allowed || decision.entry ? *word : NULL;
            if (before)
                *word = replaced(before, value, SECRET_REMOVED);
        }
    }
    return words;
}
