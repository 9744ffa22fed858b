/*
 * The only code that knows TOML's syntax. parse_toml finds where each statement starts and ends, and leaves values as
 * they are written. A table's header counts as a setting with no value.
 */
#include "formats/toml.h"

#include <string.h>

#include "base/path.h"

#define BARE_KEY "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* What follows the string that starts at `at`, or NULL. */
static const char *string_end(const char *at)
{
    const char quote = *at, triple[] = {quote, quote, quote, '\0'};
    const bool long_form = starts_with(at, triple);
    for (at += long_form ? 3 : 1; *at && (long_form || *at != '\n'); at++) {
        if (quote == '"' && *at == '\\' && at[1])
            at++;
        else if (long_form ? starts_with(at, triple) && at[3] != quote : *at == quote)
            return at + (long_form ? 3 : 1);
    }
    return NULL;
}

/* Skips white space, line ends and comments. */
static const char *skip_layout(const char *at)
{
    while (*(at += strspn(at, " \t\r\n")) == '#')
        at += strcspn(at, "\n");
    return at;
}

static const char *read_key(const char *at, Buf *key)
{
    for (;; at++) {
        at += strspn(at, " \t");
        const bool quoted = *at == '"' || *at == '\'';
        const char *end = quoted ? string_end(at) : at + strspn(at, BARE_KEY);
        if (!end || end == at)
            return NULL;
        AUTO_FREE char *part = xstrndup(at + quoted, (size_t)(end - at) - (quoted ? 2 : 0));
        key_append(key, part);
        at = end + strspn(end, " \t");
        if (*at != '.')
            return at;
    }
}

static const char *read_value(const char *at, Buf *value)
{
    for (int depth = 0; at && (depth > 0 || (*at && *at != '\n'));) {
        const char *next = !*at                        ? NULL
                           : *at == '"' || *at == '\'' ? string_end(at)
                           : *at == '#'                ? at + strcspn(at, "\n")
                                                       : at + 1;
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        if (next && !strchr("# \t\r\n", *at))
            buf_add(value, at, (size_t)(next - at));
        at = next;
    }
    return at;
}

static const char *read_statement(const char *at, Buf *table, Buf *key, Buf *value)
{
    if (*at != '[') {
        buf_text(key, table->data);
        at = read_key(at, key);
        return at && *at == '=' ? read_value(at + 1, value) : NULL;
    }
    at = read_key(at + strspn(at, "["), key);
    if (!at || *at != ']')
        return NULL;
    buf_free(table);
    buf_text(table, key->data);
    return at + strspn(at, "]");
}

bool parse_toml(const char *text, Settings *settings)
{
    AUTO_BUF Buf table = {0};
    Table header = {0};
    buf_text(&table, "");
    for (const char *at = text + (starts_with(text, "\ufeff") ? 3 : 0); *(at = skip_layout(at));) {
        AUTO_BUF Buf key = {0};
        AUTO_BUF Buf value = {0};
        const size_t start = (size_t)(at - text);
        if (!(at = read_statement(at, &table, &key, &value)))
            return false;
        const size_t end = (size_t)(at - text);
        if (text[start] == '[')
            header = (Table){start, end, table.size};
        PUSH(settings, (Setting){.key = buf_take(&key),
                                 .value = buf_take(&value),
                                 .start = start,
                                 .end = end,
                                 .cut_start = start,
                                 .cut_end = end + (*at == '\n'),
                                 .table = header});
    }
    return true;
}

static bool clashes(const Setting *value, const Setting *other)
{
    const bool is_header = other->table.end == other->end;
    return path_beneath(other->key, value->key) ||
           (is_header && path_within(value->key, other->key) && value->table.key_length < strlen(other->key));
}

bool toml_is_consistent(const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    bool is_consistent = parse_toml(text, &settings);
    FOR_EACH (value, &settings)
        FOR_EACH (other, &settings)
            is_consistent = is_consistent && (value->table.end == value->end || !clashes(value, other));
    return is_consistent;
}

bool toml_bool(const Setting *setting, bool *value)
{
    *value = equal(setting->value, "true");
    return *value || equal(setting->value, "false");
}

/* Returns what follows the string, or NULL if toml_strings does not support it. */
static const char *read_string(const char *at, Buf *out)
{
    const char quote = *at, *end = quote == '"' || quote == '\'' ? string_end(at) : NULL;
    if (!end || (at[1] == quote && at[2] == quote))
        return NULL;
    buf_text(out, "");
    for (at++; at < end - 1; at++) {
        const bool is_escape = quote == '"' && *at == '\\';
        if (is_escape && at[1] != '"' && at[1] != '\\')
            return NULL;
        at += is_escape;
        buf_add(out, at, 1);
    }
    return end;
}

bool toml_strings(const char *text, const Setting *setting, TomlStringVisitor *visit, void *context)
{
    AUTO_BUF Buf key = {0};
    const char *equals_sign = read_key(text + setting->start, &key), *const end = text + setting->end;
    if (!equals_sign || !*setting->value)
        return false;
    const char *at = skip_layout(equals_sign + 1);
    for (at = skip_layout(at + (*at == '[')); at < end && *at != ']'; at = skip_layout(at + (*at == ','))) {
        AUTO_BUF Buf string = {0};
        const char *after = read_string(at, &string);
        if (!after)
            return false;
        visit(string.data, at, context);
        at = skip_layout(after);
        if (at >= end)
            return true;
        if (*at != ',' && *at != ']')
            return false;
    }
    return at >= end || skip_layout(at + 1) >= end;
}
