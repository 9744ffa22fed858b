#include "policy/setting_secrets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "policy/tokens.h"
#include "policy/variable_rules.h"

#define BLANKS " \t"
#define SPACE " \t\r\n"
#define UPPER_CASE_NAME "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum { SHORT_WORD_MAX = 5 };

/* Which values of a name are secret. */
typedef enum { NO_VALUE, OPAQUE_VALUE, LITERAL_VALUE, ANY_VALUE } Suspicion;

static bool ends_like(Word word, const char *ending)
{
    const size_t length = strlen(ending);
    return (size_t)(word.end - word.start) >= length && (word.end[-1] | ' ') == (ending[length - 1] | ' ') &&
           strncasecmp(word.end - length, ending, length) == 0;
}

/* Whether the word ends with a part of its own, as githubPat and github_pat do, but compat does not. */
static bool has_last_part(Word word, const char *part)
{
    if (!ends_like(word, part) || word.end - strlen(part) == word.line)
        return false;
    const char *start = word.end - strlen(part);
    return (strchr("._", start[-1]) && islower((unsigned char)*start)) ||
           (isupper((unsigned char)*start) && islower((unsigned char)start[1]) && start > word.start);
}

bool comes_after(Word word, const char *text)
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
    AUTO_FREE char *name = strspn(word.start, UPPER_CASE_NAME) == length ? xstrndup(word.start, length) : NULL;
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

bool names_secret(const Policy *policy, Word word)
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
    return (ends_like(word, "login") && comes_after(word, "sonar.")) || names_gem_server(word) ||
           is_blocked_variable(policy, word);
}

static bool is_key_variable(Word word)
{
    static const char *const endings[] = {"_KEY", "_PAT", "_JWT", "_PWD", "_PASS"};
    for (size_t i = 0; i < COUNT(endings); i++)
        if (ends_like(word, endings[i]))
            return word.start + strspn(word.start, UPPER_CASE_NAME) == word.end;
    return false;
}

/* A shell's assignment is judged elsewhere, $NAME is no assignment, and the user may have allowed the variable. */
static bool sets_key_variable(const Policy *policy, Word word)
{
    const bool is_shell = *word.end == '=' && !is_argument(word.end + 1) && !comes_after(word, ".");
    const bool is_use = (comes_after(word, "$") && !comes_after(word, "let $")) || comes_after(word, "${");
    AUTO_FREE char *name = is_shell || is_use ? NULL : xstrndup(word.start, (size_t)(word.end - word.start));
    return name && !variable_decision(policy, (Variable){.name = name, .route = VARIABLE_IN_FILE}).entry;
}

static Suspicion suspicion_of(const Policy *policy, Word word)
{
    if (names_secret(policy, word)) /* FIRST_PASS=1 is no password */
        return ends_like(word, "_PASS") && is_key_variable(word) && !is_blocked_variable(policy, word) ? LITERAL_VALUE
                                                                                                       : ANY_VALUE;
    if (is_key_variable(word))
        return sets_key_variable(policy, word) ? LITERAL_VALUE : NO_VALUE;
    if (has_last_part(word, "pwd") || has_last_part(word, "jwt"))
        return LITERAL_VALUE;
    /* In snake case, "pat" is more often a pattern. */
    if (has_last_part(word, "pat"))
        return word.end[-4] == '_' ? OPAQUE_VALUE : LITERAL_VALUE;
    if (!has_last_part(word, "key") || ends_like(word, "publicKey") || ends_like(word, "public_key"))
        return NO_VALUE;
    return ends_like(word, "signingKey") || ends_like(word, "privateKey") ? LITERAL_VALUE : OPAQUE_VALUE;
}

bool is_short_word(const char *text, size_t length)
{
    return length <= SHORT_WORD_MAX && strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789") >= length;
}

/* Whether the value is a variable or an expression. Outside quotes, so is a name such as OTHER_KEY. */
static bool is_computed(const char *value, bool is_quoted)
{
    if (strchr("$`%{", *value) || strstr(value, "${") || strstr(value, "$("))
        return true;
    return !is_quoted && (strpbrk(value, "$([{") || (strchr(value, '_') && !value[strspn(value, UPPER_CASE_NAME)]));
}

static bool is_secret(Word word, Suspicion suspicion, const char *start, size_t length)
{
    if (suspicion == ANY_VALUE)
        return true;
    AUTO_FREE char *name = xstrndup(word.start, (size_t)(word.end - word.start)), *value = trimmed(start, length);
    if ((strcasestr(name, "sign") || strcasestr(name, "gpg")) && ends_like(word, "key") && is_public_key_id(value))
        return false;
    if (suspicion == OPAQUE_VALUE)
        return looks_opaque(value);
    const bool is_pattern = strchr("*^", *value) != NULL;
    return !is_pattern && !is_short_word(value, strlen(value)) && !looks_like_path(value) &&
           !is_computed(value, strchr("\"'", start[-1]) != NULL);
}

bool could_be_key(Word word, const char *value, size_t length)
{
    return is_key_variable(word) && is_secret(word, LITERAL_VALUE, value, length);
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

/* The opening quote of the string that starts here, after any prefix as in raw"text" or b'text'. NULL if none does. */
static const char *opening_quote(const char *text)
{
    const size_t letters = strspn(text, "bfruBFRU");
    text += starts_with(text, "raw") ? strlen("raw") : letters <= 2 ? letters : 0;
    return *text == '"' || *text == '\'' ? text : NULL;
}

bool is_argument(const char *value)
{
    size_t width = 0;
    const char *open = opening_quote(value + strspn(value, SPACE)), *close = open ? closing_quote(open, &width) : NULL;
    const char *next = close ? close + width + strspn(close + width, SPACE) : "";
    return *next == ',' || *next == ')';
}

/* A string on a later line may instead be the next setting's name, a command, or the start of a block in Python. */
static bool is_value_below(Word word, const char *string_end)
{
    return strchr(",;)}#\r\n", string_end[strspn(string_end, BLANKS)]) && (*word.end != ':' || starts_line(word));
}

/* The prefix goes too, since an empty raw string is an error in R. */
static const char *empty_string(Word word, Suspicion suspicion, const char *after_sign, Buf *out)
{
    size_t width = 0;
    const char *value = after_sign + strspn(after_sign, SPACE "\\"), *open = opening_quote(value);
    const char *close = open && value[-1] != '\\' ? closing_quote(open, &width) : NULL;
    if (!close || (open[1] == '$' && !starts_line(word)) || (open[1] == '{' && *value == 'f'))
        return NULL;
    const bool is_below = memchr(after_sign, '\n', (size_t)(value - after_sign)) != NULL;
    if ((is_below && !is_value_below(word, close + width)) ||
        !is_secret(word, suspicion, open + width, (size_t)(close - open) - width))
        return NULL;
    buf_add(out, word.end, (size_t)(value - word.end));
    buf_add(out, open, width);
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

/* The end of the line, or of the last line that backslashes join to it. */
static const char *end_of_joined_lines(const char *text)
{
    while (*text && !strchr("\r\n", *text))
        text += starts_with(text, "\\\r\n") ? 3 : *text == '\\' && text[1] ? 2 : 1;
    return text;
}

/* A value that stands by itself on the next line, indented further. A nested setting or a list is none. */
static const char *empty_next_line(Word word, Suspicion suspicion, const char *line_end, Buf *out)
{
    const char *newline = line_end + (*line_end == '\r'), *end = end_of_block(word.line, newline);
    const char *value = newline + strspn(newline, SPACE);
    const bool is_comment = strchr("#;", word.line[strspn(word.line, BLANKS)]) != NULL;
    if (is_comment || value >= end || !isalnum((unsigned char)*value) || is_harmless(value))
        return NULL;
    const size_t length = strcspn(value, "\r\n");
    if (value[length - 1] == ':' || memmem(value, length, ": ", 2) || memmem(value, length, " =", 2) ||
        !is_secret(word, suspicion, value, length))
        return NULL;
    buf_add(out, word.end, (size_t)(value - word.end));
    buf_text(out, "\"\"");
    return end - (end[-1] == '\r');
}

static const char *empty_rest_of_line(Word word, Suspicion suspicion, const char *sign, Buf *out)
{
    const char *value = sign + 1 + strspn(sign + 1, BLANKS), *line_end = value + strcspn(value, "\r\n");
    const bool is_tight = *sign == '=' && sign == word.end;
    if (line_end == value)
        return is_tight ? NULL : empty_next_line(word, suspicion, line_end, out);
    /* YAML has no joined lines, and its next setting is not indented further. */
    const char *newline = strchrnul(line_end, '\n'), *block_end = end_of_block(word.line, newline);
    const char *end = *sign == ':' && block_end == newline ? line_end : end_of_joined_lines(value);
    if (is_harmless(value) || (end > line_end && starts_with(value, "$(")) ||
        !is_secret(word, suspicion, value, (size_t)(end - value)))
        return NULL;
    buf_add(out, word.end, (size_t)(sign - word.end) + !strchr(BLANKS, *sign));
    buf_text(out, is_tight ? "" : " \"\"");
    for (const char *at = line_end; at < end; at++) /* the lines below keep their numbers */
        buf_add(out, at, *at == '\r' || *at == '\n');
    return *sign == ':' && strchr("|>", *value) ? block_end : end;
}

/* "repoPassword TEXT" in a properties file. A command's name seldom has a dot or a capital. */
static bool is_property_without_sign(Word word)
{
    if (!strchr(BLANKS, *word.end) || whole_name(word) != word.line)
        return false;
    const char *at = word.line + 1, *value = word.end + strspn(word.end, BLANKS), *end = value + strcspn(value, SPACE);
    while (at < word.end && *at != '.' && !(isupper((unsigned char)*at) && islower((unsigned char)at[-1])))
        at++;
    return at < word.end && !strchr("$-({<#\r\n", *value) && strchr("\r\n", end[strspn(end, BLANKS)]);
}

/* <password>TEXT</password>, or Maven's <name>Private-Token</name> <value>TEXT</value>. */
static const char *empty_element(Word word, Suspicion suspicion, Buf *out)
{
    const char *name = whole_name(word), *text = NULL;
    if (*word.end == '>' && name > word.line && name[-1] == '<' && *name != '/')
        text = word.end + 1;
    const char *next = starts_with(word.end, "</name>") ? word.end + strlen("</name>") : NULL;
    if (next && starts_with(next + strspn(next, SPACE), "<value>"))
        text = next + strspn(next, SPACE) + strlen("<value>");
    AUTO_FREE char *closing = next ? xstrdup("</value") : format("</%.*s", (int)(word.end - name), name);
    const char *end = text ? strstr(text, closing) : NULL;
    if (!end || !is_secret(word, suspicion, text, (size_t)(end - text)))
        return NULL;
    buf_add(out, word.end, (size_t)(text - word.end));
    return end;
}

/* What follows "value =" in a pair such as: name = "Private-Token"; value = "TEXT". NULL if it is no such pair. */
static const char *after_value_label(const char *at)
{
    at += strspn(at, SPACE ";,");
    at += *at == '"';
    if (!starts_with(at, "value"))
        return NULL;
    at += strlen("value");
    at += *at == '"';
    at += strspn(at, BLANKS);
    return *at == '=' || *at == ':' ? at + 1 : NULL;
}

/* Whether the name is the first argument of a call whose second is its value. */
static bool is_set_by_call(Word name)
{
    static const char *const calls[] = {"env(", "Property(", "setdefault(", "environ.get(", ".put("};
    for (size_t i = 0; i < COUNT(calls); i++)
        if (comes_after(name, calls[i]))
            return true;
    return false;
}

/* What stands between a name and its value, or NULL. A comma or a blank does so only in a few known places. */
static const char *after_separator(Word word, const char *at, bool is_quoted)
{
    static const char *const signs[] = {"=>", "<-", "=", ":"};
    const char *sign = at + strspn(at, BLANKS);
    for (size_t i = 0; i < COUNT(signs); i++)
        if (starts_with(sign, signs[i]))
            return sign + strlen(signs[i]);
    const Word before = {word.line, whole_name(word) - is_quoted, word.end};
    if (*sign == ',' && is_quoted && (is_set_by_call(before) || before.start[1] == '-'))
        return sign + 1;
    const char *paired = is_quoted ? after_value_label(at) : NULL;
    if (paired)
        return paired;
    const bool is_statement = starts_line(before) || comes_after(before, "{ ") || comes_after(before, "; ");
    return sign > at && is_statement ? sign : NULL;
}

const char *empty_secret_setting(const Policy *policy, Word word, Buf *out)
{
    const char next = word.end[strspn(word.end, BLANKS)];
    const bool has_sign = next && strchr("=:<>\"'", next);
    const Suspicion suspicion =
        has_sign || (next && is_property_without_sign(word)) ? suspicion_of(policy, word) : NO_VALUE;
    if (suspicion == NO_VALUE)
        return NULL;
    if (!has_sign)
        return empty_rest_of_line(word, suspicion, word.end, out);
    const char *element = *word.end == '>' || *word.end == '<' ? empty_element(word, suspicion, out) : NULL;
    if (element)
        return element;
    const char *name = whole_name(word);
    const bool is_quoted = name > word.line && strchr("\"'", name[-1]) && *word.end == name[-1];
    const char *at = word.end + is_quoted,
               *value = after_separator(word, at + (is_quoted && (*at == ']' || *at == '}')), is_quoted);
    /* In a prompt such as "Enter password: ", the next quote ends a string and starts none. */
    const char *string =
        value && (is_quoted || !open_quote(word.line, word.start)) ? empty_string(word, suspicion, value, out) : NULL;
    const bool is_plain =
        value && strchr("=:", value[-1]) && starts_line((Word){word.line, name - is_quoted, word.end});
    if (string || !is_plain || (is_quoted && value[-1] == ':'))
        return string;
    /* A string that was just found harmless is not judged again with its quotes. */
    const bool is_judged = suspicion != ANY_VALUE && opening_quote(value + strspn(value, BLANKS));
    return is_judged ? NULL : empty_rest_of_line(word, suspicion, value - 1, out);
}

const char *skip_proxy_login(Word word, Buf *out)
{
    if (!ends_like(word, "proxy") && !ends_like(word, "http") && !ends_like(word, "https"))
        return NULL;
    const char *user = word.end + strspn(word.end, BLANKS "=:\"']");
    const char *sign = memrchr(user, '@', strcspn(user, SPACE "\"'"));
    const char *colon = sign ? memchr(user, ':', (size_t)(sign - user)) : NULL;
    if (!colon || !isalnum((unsigned char)*user) || strchr("$/", colon[1]))
        return NULL;
    buf_add(out, word.end, (size_t)(user - word.end));
    return sign + 1;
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

size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}
