#include "policy/setting_secrets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "policy/variable_rules.h"

#define BLANKS " \t"
#define SPACE " \t\r\n"

static bool ends_like(Word word, const char *ending)
{
    const size_t length = strlen(ending);
    return (size_t)(word.end - word.start) >= length && strncasecmp(word.end - length, ending, length) == 0;
}

static bool comes_after(Word word, const char *text)
{
    return ends_like((Word){word.line, word.line, word.start}, text);
}

/* The start of a name such as systemProp.http.proxyPassword or //host/:_authToken, of which the word is the end. */
static const char *whole_name(Word word)
{
    const char *start = word.start;
    while (start > word.line && (isalnum((unsigned char)start[-1]) || strchr("_.:/@-", start[-1])))
        start--;
    return start;
}

static bool starts_line(Word word)
{
    return word.line + strspn(word.line, BLANKS "-#;") >= whole_name(word);
}

static bool is_blocked_variable(const Policy *policy, Word word)
{
    const size_t length = (size_t)(word.end - word.start);
    AUTO_FREE char *name =
        strspn(word.start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == length ? xstrndup(word.start, length) : NULL;
    return name && !variable_decision(policy, (Variable){.name = name, .route = VARIABLE_IN_FILE}).allowed;
}

/* Bundler keeps a server's password under the server's name, as in BUNDLE_GEMS__EXAMPLE__ORG. */
static bool names_gem_server(Word word)
{
    static const char *const others[] = {"BUNDLE_MIRROR__", "BUNDLE_BUILD__", "BUNDLE_LOCAL__", "BUNDLE_GEM__"};
    const char *name = whole_name(word);
    for (size_t i = 0; i < COUNT(others); i++)
        if (starts_with(name, others[i]))
            return false;
    return starts_with(name, "BUNDLE_") && memmem(name, (size_t)(word.end - name), "__", 2);
}

static bool names_secret(const Policy *policy, Word word)
{
    static const char *const endings[] = {"token",      "password",  "passwd",      "passphrase",    "secret",
                                          "apikey",     "api_key",   "secretkey",   "secret_key",    "accesskey",
                                          "access_key", "authident", "extraheader", "authorization", "_auth"};
    for (size_t i = 0; i < COUNT(endings); i++)
        if (ends_like(word, endings[i]))
            return true;
    if (ends_like(word, "pass"))
        return starts_line(word) && !ends_like(word, "askpass") && !ends_like(word, "bypass");
    if (word.end - word.start == 3 && ends_like(word, "key"))
        return comes_after(word, ".") || comes_after(word, "api-") || comes_after(word, "access-") ||
               comes_after(word, "secret-");
    return names_gem_server(word) || is_blocked_variable(policy, word);
}

/* The closing quote of the string that starts here, or NULL. Only a triple quote reaches beyond its line. */
static const char *closing_quote(const char *text, size_t *width)
{
    const char triple[] = {*text, *text, *text, 0};
    *width = starts_with(text, triple) ? 3 : 1;
    if (*width == 3)
        return strstr(text + 3, triple);
    for (const char *at = text + 1; *at && *at != '\n'; at += *at == '\\' && at[1] ? 2 : 1)
        if (*at == *text)
            return at;
    return NULL;
}

static const char *empty_string(Word word, const char *value, Buf *out)
{
    size_t width;
    const char *close = *value == '"' || *value == '\'' ? closing_quote(value, &width) : NULL;
    if (!close || (value[1] == '$' && !starts_line(word)))
        return NULL;
    buf_add(out, word.end, (size_t)(value - word.end) + width);
    buf_add(out, close, width);
    return close + width;
}

/* A YAML value can go on in lines that are indented further. */
static const char *end_of_block(const char *line, const char *end)
{
    while (*end == '\n' && strspn(end + 1, BLANKS) > strspn(line, BLANKS))
        end = strchrnul(end + 1, '\n');
    return end;
}

/* A switch or a function call, such as Sys.getenv("NAME"), is no secret itself. */
static bool is_harmless(const char *value)
{
    const char *after = value;
    while (isalpha((unsigned char)*after) || *after == '.' || *after == '_')
        after++;
    const bool is_switch = strchr(SPACE, *after) && (after == value + (*value == 't' ? 4 : 5)) &&
                           (starts_with(value, "true") || starts_with(value, "false"));
    return is_switch || (after > value && *after == '(' && after[1] && strchr("\"')", after[1]));
}

static const char *empty_rest_of_line(Word word, const char *sign, Buf *out)
{
    const char *value = sign + 1 + strspn(sign + 1, BLANKS), *end = value + strcspn(value, "\r\n");
    if (end == value || is_harmless(value))
        return NULL;
    buf_add(out, word.end, (size_t)(sign + 1 - word.end));
    buf_text(out, *sign == '=' && sign == word.end ? "" : " \"\"");
    return *sign == ':' && strchr("|>", *value) ? end_of_block(word.line, strchrnul(end, '\n')) : end;
}

/* <password>TEXT</password>, or Maven's <name>Private-Token</name> <value>TEXT</value>. */
static const char *empty_element(Word word, Buf *out)
{
    const char *name = whole_name(word), *text = NULL;
    if (*word.end == '>' && name > word.line && name[-1] == '<' && *name != '/')
        text = word.end + 1;
    const char *next = starts_with(word.end, "</name>") ? word.end + strlen("</name>") : NULL;
    if (next && starts_with(next + strspn(next, SPACE), "<value>"))
        text = next + strspn(next, SPACE) + strlen("<value>");
    AUTO_FREE char *closing = next ? xstrdup("</value") : format("</%.*s", (int)(word.end - name), name);
    const char *end = text ? strstr(text, closing) : NULL;
    if (end)
        buf_add(out, word.end, (size_t)(text - word.end));
    return end;
}

/* What stands between a name and its value, or NULL. A comma or a blank does so only in a few known places. */
static const char *after_separator(Word word, const char *at, bool is_quoted)
{
    static const char *const signs[] = {"=>", "<-", "=", ":", "value="};
    const char *sign = at + strspn(at, BLANKS);
    for (size_t i = 0; i < COUNT(signs); i++)
        if (starts_with(sign, signs[i]))
            return sign + strlen(signs[i]);
    const Word before = {word.line, whole_name(word) - is_quoted, word.end};
    if (*sign == ',' && is_quoted &&
        (comes_after(before, "env(") || comes_after(before, "Property(") || before.start[1] == '-'))
        return sign + 1;
    const bool is_statement = starts_line(before) || comes_after(before, "{ ") || comes_after(before, "; ");
    return sign > at && is_statement ? sign : NULL;
}

const char *empty_secret_setting(const Policy *policy, Word word, Buf *out)
{
    const char next = word.end[strspn(word.end, BLANKS)];
    if (!next || !strchr("=:<>\"'", next) || !names_secret(policy, word))
        return NULL;
    const char *element = *word.end == '>' || *word.end == '<' ? empty_element(word, out) : NULL;
    if (element)
        return element;
    const char *name = whole_name(word);
    const bool is_quoted = name > word.line && strchr("\"'", name[-1]) && *word.end == name[-1];
    const char *at = word.end + is_quoted,
               *value = after_separator(word, at + (is_quoted && (*at == ']' || *at == '}')), is_quoted);
    /* In a prompt such as "Enter password: ", the next quote ends a string and starts none. */
    const char *string = value && (is_quoted || !open_quote(word.line, word.start))
                             ? empty_string(word, value + strspn(value, BLANKS), out)
                             : NULL;
    const bool is_plain =
        value && strchr("=:", value[-1]) && starts_line((Word){word.line, name - is_quoted, word.end});
    return string || !is_plain || (is_quoted && value[-1] == ':') ? string : empty_rest_of_line(word, value - 1, out);
}

size_t private_key_length(const char *text)
{
    static const char mark[] = "PRIVATE KEY-----";
    const char *begin = starts_with(text, "-----BEGIN ") ? memmem(text, strcspn(text, "\n"), mark, strlen(mark)) : NULL;
    const char *end = begin ? strstr(begin + strlen(mark), mark) : NULL;
    return end ? (size_t)(end - text) + strlen(mark) : 0;
}

char open_quote(const char *line, const char *at)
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
