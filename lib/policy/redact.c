#include "policy/redact.h"

#include <ctype.h>
#include <string.h>

#include "base/environment.h"
#include "policy/setting_secrets.h"
#include "policy/tokens.h"
#include "policy/variable_rules.h"

/* Shorter values, such as "1" or "true", would match unrelated text. */
enum { SHORTEST_SECRET = 6 };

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

/* "setenv NAME VALUE" in csh, "set -gx NAME VALUE" in fish. */
static bool follows_setter(const char *line, const char *name)
{
    const size_t length = (size_t)(name - line);
    return memmem(line, length, "setenv ", strlen("setenv ")) || memmem(line, length, "setenv\t", strlen("setenv\t")) ||
           memmem(line, length, "set -", strlen("set -"));
}

/* IPython's "%env NAME VALUE". */
static bool follows_magic(Word name)
{
    return comes_after(name, "%env ") || comes_after(name, "%set_env ");
}

/*
 * Whether a variable that no rule names is given a key. In a shell the value must be opaque, as in the environment. A
 * line that is only NAME=VALUE may be from a file such as .Renviron, so there any literal counts.
 */
static bool is_given_key(Word word, const char *name, const char *value)
{
    const bool is_quoted = *value == '"' || *value == '\'';
    const char *start = value + is_quoted, *end = start + strcspn(start, is_quoted ? "\"'\n" : " \t\r\n;&|)}\"'");
    const char *rest = end + (is_quoted && *end == *value);
    const bool is_alone = word.start == word.line && strchr("#\r\n", rest[strspn(rest, " \t")]);
    AUTO_FREE char *text = xstrndup(start, (size_t)(end - start));
    return is_named_key(name, text) ||
           (could_be_key(word, start, strlen(text)) && (is_alone || follows_magic(word) || looks_opaque(text)));
}

static bool is_blocked_assignment(const Policy *policy, Word word, const char *name, const char *value)
{
    const Decision decision = variable_decision(policy, (Variable){.name = name, .route = VARIABLE_IN_FILE});
    /* A lower-case name may be a setting such as git's signingkey. */
    return !decision.allowed || (!decision.entry && isupper((unsigned char)*name) && is_given_key(word, name, value));
}

/* A properties file goes on with "name=text\" in the next line, after any indentation. A shell would stop there. */
static bool is_continued_property(Word word)
{
    const char *end = word.end + strcspn(word.end, " \t\r\n");
    return word.start == word.line && islower((unsigned char)*word.start) && end[-1] == '\\' && strchr("\r\n", *end);
}

/* Code such as `local password=$1` in a function holds no secret. */
static bool only_passes_on(Word word)
{
    const char *value = word.end + (*word.end == '='), *name = value + (*value == '"') + 1;
    return word.start > word.line && isblank((unsigned char)word.start[-1]) && islower((unsigned char)*word.start) &&
           *word.end == '=' && name[-1] == '$' && word_length(name) && strchr("\" ;\n", name[word_length(name)]);
}

/* Copies the name at `text`, and drops its value if that is secret. Returns where to go on. */
static const char *copy_name(const Policy *policy, const Strings *kept, const char *line, const char *text, Buf *out)
{
    const char *after = text + word_length(text), *sign = after + strspn(after, " \t");
    const Word word = {line, text, after};
    const bool is_default = after[0] == ':' && after[1] == '=';
    const bool is_qualified = text > line && strchr(".:", text[-1]);
    const bool is_universal = *after == ':' && starts_with(line, "SETUVAR "); /* in fish_variables */
    const bool in_shell = *after == '=' || is_default || is_universal ||
                          (sign > after && (follows_setter(line, text) || follows_magic(word)));
    const char *value = sign > after ? sign : after + in_shell + is_default;
    buf_add(out, text, (size_t)(after - text));
    if (in_shell && only_passes_on(word))
        return after;
    AUTO_FREE char *name = in_shell ? xstrndup(text, (size_t)(after - text)) : NULL;
    const bool is_kept = in_shell && strings_have(kept, name);
    const bool is_blocked = is_kept || (in_shell && is_blocked_assignment(policy, word, name, value));
    const bool is_setting =
        !is_blocked || (*after == '=' && (is_qualified || is_argument(value) || is_continued_property(word)));
    const char *rest = is_setting ? empty_secret_setting(policy, word, out) : NULL;
    rest = rest || is_blocked ? rest : skip_proxy_login(word, out);
    if (rest || !is_blocked)
        return rest ? rest : after;
    buf_add(out, after, (size_t)(value - after));
    return is_default ? value + strcspn(value, "}\n") : drop_value(line, value, is_kept ? name : NULL, out);
}

char *without_secrets_keeping(const Policy *policy, const Strings *kept, const char *text)
{
    Buf out = {0};
    /* A command starts in an earlier line if backslashes join them. */
    for (const char *line = text, *command = text, *rest; *text;) {
        const size_t token = *text == '-' ? private_key_length(text) : token_length(line, text);
        if (token) {
            buf_text(&out, SECRET_REMOVED);
            text += token;
        } else if (isalnum((unsigned char)*text) || *text == '_') {
            text = copy_name(policy, kept, line, text, &out);
        } else if (*text == ':' && starts_with(text, "://")) {
            text = copy_url_host(line, text, &out);
        } else if (*text == '-' && (rest = copy_option(policy, command, text, &out))) {
            text = rest;
        } else {
            command = *text == '\n' && (text == line || text[-1] != '\\') ? text + 1 : command;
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

char *only_settings(const char *text)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    Buf out = {0};
    FOR_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t");
        const bool is_switch = strchr(start, '-') && !start[strspn(start, "abcdefghijklmnopqrstuvwxyz- \r")];
        if (!strchr("#;", *start) && (is_switch || strpbrk(start, "=:[")))
            buf_format(&out, "%s\n", *line);
    }
    return buf_take(&out);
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
