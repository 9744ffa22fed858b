/* JSON, with the comments and final commas that agents and editors allow. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "formats/settings.h"

enum { DEPTH_MAX = 200 };

typedef struct {
    const char *text, *at;
    const Strings *patterns;
    Settings *settings;
    int depth;
    bool lists_elements; /* those of the outermost array */
    const char *close;   /* the bracket that was closed last */
} Json;

static void skip_layout(Json *json)
{
    for (;;) {
        json->at += strspn(json->at, " \t\r\n");
        const char *close = starts_with(json->at, "/*") ? strstr(json->at + 2, "*/") : NULL;
        if (close)
            json->at = close + 2;
        else if (starts_with(json->at, "//"))
            json->at += strcspn(json->at, "\r\n");
        else
            return;
    }
}

static bool take(Json *json, char mark)
{
    skip_layout(json);
    const bool there = *json->at == mark;
    json->at += there;
    return there;
}

/*
 * Escapes of printable ASCII are decoded, so that the jail cannot hide a key by its spelling. Others stay as written.
 */
static bool read_string(Json *json, Buf *out)
{
    if (!take(json, '"'))
        return false;
    buf_text(out, "");
    while (*json->at && *json->at != '"') {
        const bool is_code = starts_with(json->at, "\\u") && strspn(json->at + 2, "0123456789abcdefABCDEF") >= 4;
        AUTO_FREE char *digits = is_code ? xstrndup(json->at + 2, 4) : NULL;
        const long code = digits ? strtol(digits, NULL, 16) : 0;
        const bool plain = code >= ' ' && code < 0x7f && code != '"' && code != '\\';
        const size_t length = plain ? 6 : *json->at == '\\' && json->at[1] ? 2 : 1;
        buf_add(out, plain ? &(char){(char)code} : json->at, plain ? 1 : length);
        json->at += length;
    }
    return *json->at && *json->at++;
}

static bool read_value(Json *json, const char *key, Buf *value);

static bool is_entered(const Json *json, const char *key)
{
    return *json->at == '{' && !key_is_named(key, json->patterns) &&
           (key_leads_to(key, json->patterns) || strings_have(json->patterns, "!"));
}

/* The state of one object or array. */
typedef struct {
    const char *key;   /* NULL inside a value that is taken whole */
    const char *comma; /* the one before the current item, or NULL */
    Strings seen;      /* its keys that matter to the patterns */
} Level;

static bool is_repeated(const Json *json, Level *level, const Setting *setting, bool was_entered)
{
    const bool is_seen = strings_have(&level->seen, setting->key);
    if (was_entered || setting_matches(setting, json->patterns))
        strings_add(&level->seen, setting->key);
    return is_seen;
}

static bool read_member(Json *json, Level *level, Buf *outer)
{
    const char *parent = level->key, *comma = level->comma;
    const size_t start = (size_t)(json->at - json->text);
    AUTO_BUF Buf name = {0};
    AUTO_BUF Buf key = {0};
    AUTO_BUF Buf value = {0};
    if (!read_string(json, &name) || !take(json, ':'))
        return false;
    buf_format(outer, "\"%s\":", name.data);
    if (!parent)
        return read_value(json, NULL, outer);
    AUTO_FREE char *part = replaced(name.data, "\\", "%");
    buf_text(&key, parent);
    key_append(&key, part);
    skip_layout(json);
    const bool entered = is_entered(json, key.data);
    const size_t value_start = (size_t)(json->at - json->text);
    if (!read_value(json, entered ? key.data : NULL, &value) ||
        is_repeated(json, level, &(Setting){.key = key.data, .value = value.data}, entered))
        return false;
    const size_t end = (size_t)(json->at - json->text);
    Json ahead = *json;
    const bool has_next = take(&ahead, ',');
    skip_layout(&ahead);
    if (!entered)
        PUSH(json->settings, (Setting){.key = buf_take(&key),
                                       .value = buf_take(&value),
                                       .start = start,
                                       .end = end,
                                       .cut_start = has_next || !comma ? start : (size_t)(comma - json->text),
                                       .cut_end = has_next ? (size_t)(ahead.at - json->text) : end,
                                       .value_start = value_start});
    return true;
}

static bool read_element(Json *json, Level *level, Buf *outer)
{
    const size_t start = (size_t)(json->at - json->text), known = outer->size;
    if (!read_value(json, NULL, outer))
        return false;
    if (level->key && json->lists_elements)
        PUSH(json->settings, (Setting){.key = xstrdup(""),
                                       .value = xstrdup(outer->data + known),
                                       .start = start,
                                       .end = (size_t)(json->at - json->text),
                                       .value_start = start});
    return true;
}

static bool read_items(Json *json, const char *key, char close, Buf *value)
{
    Level level = {.key = key};
    bool is_read = true;
    buf_add(value, json->at++, 1);
    for (; is_read && !take(json, close); level.comma = json->at - 1) {
        buf_text(value, level.comma ? "," : "");
        is_read = (close == '}' ? read_member : read_element)(json, &level, value);
        if (is_read && take(json, close))
            break;
        is_read = is_read && take(json, ',');
    }
    strings_free(&level.seen);
    json->close = json->at - 1;
    buf_add(value, &close, 1);
    return is_read;
}

static bool read_value(Json *json, const char *key, Buf *value)
{
    skip_layout(json);
    if (*json->at == '{' || *json->at == '[') {
        const bool read = ++json->depth < DEPTH_MAX && read_items(json, key, *json->at == '{' ? '}' : ']', value);
        json->depth--;
        return read;
    }
    if (*json->at == '"') {
        buf_text(value, "\"");
        const bool read = read_string(json, value);
        buf_text(value, "\"");
        return read;
    }
    const char *start = json->at;
    while (isalnum((unsigned char)*json->at) || (*json->at && strchr("+-.", *json->at)))
        json->at++;
    buf_add(value, start, (size_t)(json->at - start));
    return json->at > start;
}

static bool read_text(Json *json)
{
    AUTO_BUF Buf ignored = {0};
    json->at = json->text + (starts_with(json->text, "\ufeff") ? 3 : 0);
    skip_layout(json);
    if (*json->at && !read_value(json, "", &ignored))
        return false;
    skip_layout(json);
    return !*json->at;
}

bool parse_json(const char *text, const Strings *patterns, Settings *settings)
{
    return read_text(&(Json){.text = text, .patterns = patterns, .settings = settings});
}

bool parse_json_level(const char *text, Settings *settings, size_t *close)
{
    Json json = {.text = text, .patterns = &(Strings){0}, .settings = settings, .lists_elements = true};
    if (!read_text(&json) || !json.close)
        return false;
    *close = (size_t)(json.close - text);
    return true;
}
