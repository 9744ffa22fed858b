#include "base/json.h"

#include <inttypes.h>
#include <string.h>

static void quote(Buf *out, const char *text)
{
    buf_text(out, "\"");
    for (size_t length; *text; text += length ? length : 1) {
        const unsigned char first = (unsigned char)*text;
        length = utf8_length(text);
        if (!length)
            buf_text(out, "\\ufffd");
        else if (first == '"' || first == '\\')
            buf_format(out, "\\%c", first);
        else if (first < 0x20 || first == 0x7f || (first == 0xc2 && (unsigned char)text[1] < 0xa0))
            buf_format(out, "\\u%04x", (unsigned char)text[length - 1]);
        else
            buf_add(out, text, length);
    }
    buf_text(out, "\"");
}

static void begin_value(Buf *out, const char *key)
{
    if (out->size && !strchr("{[\n", out->data[out->size - 1]))
        buf_text(out, ",");
    if (key) {
        quote(out, key);
        buf_text(out, ":");
    }
}

void json_open(Buf *out, const char *key, char bracket)
{
    begin_value(out, key);
    buf_add(out, &bracket, 1);
}

void json_close(Buf *out, char bracket)
{
    buf_add(out, &bracket, 1);
}

void json_text(Buf *out, const char *key, const char *text)
{
    begin_value(out, key);
    if (text)
        quote(out, text);
    else
        buf_text(out, "null");
}

void json_number(Buf *out, const char *key, int64_t value)
{
    begin_value(out, key);
    buf_format(out, "%" PRId64, value);
}

void json_bool(Buf *out, const char *key, bool value)
{
    begin_value(out, key);
    buf_text(out, value ? "true" : "false");
}

void json_strings(Buf *out, const char *key, const Strings *list)
{
    json_open(out, key, '[');
    FOR_EACH (item, list)
        json_text(out, NULL, *item);
    json_close(out, ']');
}
