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
    const bool is_named = setting_matches(&(Setting){.key = (char *)key, .value = (char *)""}, json->patterns);
    return *json->at == '{' && !is_named && (key_leads_to(key, json->patterns) || strings_have(json->patterns, "!"));
}

/* `parent` is NULL inside a value that is taken whole. `comma` is the one before this member, or NULL. */
static bool read_member(Json *json, const char *parent, const char *comma, Buf *outer)
{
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
    if (!read_value(json, entered ? key.data : NULL, &value))
        return false;
    const size_t end = (size_t)(json->at - json->text);
    Json ahead = *json;
    const bool has_next = take(&ahead, ',');
    skip_layout(&ahead);
    if (!entered)
        PUSH(json->settings, (Setting){buf_take(&key), buf_take(&value), start, end,
                                       has_next || !comma ? start : (size_t)(comma - json->text),
                                       has_next ? (size_t)(ahead.at - json->text) : end});
    return true;
}

static bool read_items(Json *json, const char *key, char close, Buf *value)
{
    buf_add(value, json->at++, 1);
    for (const char *comma = NULL; !take(json, close); comma = json->at - 1) {
        buf_text(value, comma ? "," : "");
        if (close == '}' ? !read_member(json, key, comma, value) : !read_value(json, NULL, value))
            return false;
        if (take(json, close))
            break;
        if (!take(json, ','))
            return false;
    }
    buf_add(value, &close, 1);
    return true;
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

bool parse_json(const char *text, const Strings *patterns, Settings *settings)
{
    Json json = {text, text + (starts_with(text, "\ufeff") ? 3 : 0), patterns, settings, 0};
    AUTO_BUF Buf ignored = {0};
    skip_layout(&json);
    if (*json.at && !read_value(&json, "", &ignored))
        return false;
    skip_layout(&json);
    return !*json.at;
}
