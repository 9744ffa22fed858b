#include "base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool ends_with(const char *text, const char *suffix)
{
    const size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && equal(text + length - tail, suffix);
}

bool name_matches(const char *pattern, const char *name)
{
    if (*pattern != *name && *pattern != '*' && *pattern != '?' && *pattern != '[' && *pattern != '\\')
        return false;
    const char last = *pattern && *name ? pattern[strlen(pattern) - 1] : '*';
    return (last == '*' || last == '?' || last == ']' || last == name[strlen(name) - 1]) &&
           fnmatch(pattern, name, 0) == 0;
}

PRINTF(1, 0)
static char *format_list(const char *pattern, va_list arguments)
{
    char *text;
    if (vasprintf(&text, pattern, arguments) < 0)
        die("out of memory");
    return text;
}

char *format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = format_list(pattern, arguments);
    va_end(arguments);
    return text;
}

char *trimmed(const char *text, size_t length)
{
    for (; length && isspace((unsigned char)*text); length--)
        text++;
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return xstrndup(text, length);
}

char *replaced(const char *text, const char *old, const char *new)
{
    Buf out = {0};
    for (const char *hit; (hit = strstr(text, old)); text = hit + strlen(old)) {
        buf_add(&out, text, (size_t)(hit - text));
        buf_text(&out, new);
    }
    buf_text(&out, text);
    return buf_take(&out);
}

bool parse_unsigned(const char *text, uint64_t max, uint64_t *value)
{
    uint64_t sum = 0;
    for (const char *digit = text; *digit; digit++)
        if (!isdigit((unsigned char)*digit) || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, *digit - '0', &sum))
            return false;
    *value = sum;
    return *text && sum <= max;
}

uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

static size_t edit_distance(const char *a, const char *b)
{
    const size_t width = strlen(b);
    AUTO_FREE size_t *row = xmalloc((width + 1) * sizeof *row);
    for (size_t j = 0; j <= width; j++)
        row[j] = j;
    for (size_t i = 0; a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            const size_t change = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = MIN(change, MIN(row[j], diagonal) + 1);
        }
    }
    return row[width];
}

const char *nearest_word(const char *word, const char *const *candidates)
{
    AUTO_FREE char *start = xstrndup(word, 64);
    const char *best = NULL;
    size_t best_distance = SIZE_MAX;
    for (; *candidates; candidates++) {
        const size_t distance = edit_distance(start, *candidates);
        if (distance < best_distance) {
            best = *candidates;
            best_distance = distance;
        }
    }
    return best;
}

size_t utf8_length(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t point = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (bytes[i] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

/* U+2028 to U+202E and U+2066 to U+2069 break the line, or show what follows them in another order. */
static bool changes_layout(const unsigned char *bytes)
{
    return bytes[0] == 0xe2 && ((bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
                                (bytes[1] == 0x81 && bytes[2] >= 0xa6 && bytes[2] <= 0xa9));
}

void escape_into(char *out, const char *text)
{
    while (*text) {
        const unsigned char first = (unsigned char)text[0];
        const size_t length = utf8_length(text);
        const bool control = first < 0x20 || first == 0x7f || (first == 0xc2 && (unsigned char)text[1] < 0xa0);
        if (length && !control && !changes_layout((const unsigned char *)text)) {
            out = mempcpy(out, text, length);
            text += length;
        } else {
            out += snprintf(out, ESCAPE_GROWTH + 1, "\\x%02x", first);
            text++;
        }
    }
    *out = '\0';
}

char *escaped(const char *text)
{
    char *out = xmalloc(strlen(text) * ESCAPE_GROWTH + 1);
    escape_into(out, text);
    return out;
}

void strings_take(Strings *list, char *text)
{
    PUSH(list, text);
}

void strings_add(Strings *list, const char *text)
{
    strings_take(list, xstrdup(text));
}

void strings_add_all(Strings *list, char *const *texts)
{
    for (; texts && *texts; texts++)
        strings_add(list, *texts);
}

bool strings_have(const Strings *list, const char *text)
{
    FOR_EACH (item, list)
        if (equal(*item, text))
            return true;
    return false;
}

static int text_order(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(Strings *list)
{
    if (list->count)
        qsort(list->items, list->count, sizeof(char *), text_order);
}

bool sorted_have(const Strings *sorted, const char *text)
{
    return sorted->count && bsearch(&text, sorted->items, sorted->count, sizeof(char *), text_order);
}

void strings_add_once(Strings *list, const char *text)
{
    if (!strings_have(list, text))
        strings_add(list, text);
}

char *strings_join(const Strings *list, const char *separator)
{
    Buf out = {0};
    FOR_EACH (item, list) {
        buf_text(&out, item == list->items ? "" : separator);
        buf_text(&out, *item);
    }
    return buf_take(&out);
}

char *shell_words(const Strings *words)
{
    static const char plain[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_./@%+=:,-";
    AUTO_STRINGS Strings quoted = {0};
    FOR_EACH (word, words) {
        AUTO_FREE char *inner = replaced(*word, "'", "'\\''");
        strings_take(&quoted, format(**word && !(*word)[strspn(*word, plain)] ? "%s" : "'%s'", inner));
    }
    return strings_join(&quoted, " ");
}

Strings split(const char *text, const char *separators)
{
    Strings pieces = {0};
    while (text && *(text += strspn(text, separators))) {
        const size_t length = strcspn(text, separators);
        strings_take(&pieces, xstrndup(text, length));
        text += length;
    }
    return pieces;
}

void strings_free(Strings *list)
{
    FOR_EACH (item, list)
        free(*item);
    free(list->items);
    *list = (Strings){0};
}

void buf_add(Buf *buf, const void *bytes, size_t size)
{
    if (!buf->data || buf->size + size >= buf->capacity) {
        buf->capacity = MAX(2 * buf->capacity, buf->size + size + 64);
        buf->data = xrealloc(buf->data, buf->capacity);
    }
    if (size)
        memcpy(buf->data + buf->size, bytes, size);
    buf->size += size;
    buf->data[buf->size] = '\0';
}

void buf_text(Buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_format(Buf *buf, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    AUTO_FREE char *text = format_list(pattern, arguments);
    va_end(arguments);
    buf_text(buf, text);
}

char *buf_take(Buf *buf)
{
    buf_text(buf, "");
    char *data = buf->data;
    *buf = (Buf){0};
    return data;
}

void buf_free(Buf *buf)
{
    free(buf->data);
    *buf = (Buf){0};
}

void buf_add_string(Buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text) + 1);
}

void buf_add_strings(Buf *buf, const Strings *list)
{
    FOR_EACH (item, list)
        buf_add_string(buf, *item);
}

Strings strings_from(const Buf *buf)
{
    Strings list = {0};
    for (size_t at = 0; at < buf->size; at += strlen(buf->data + at) + 1)
        strings_add(&list, buf->data + at);
    return list;
}

char *base64(const char *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    Buf out = {0};
    for (size_t at = 0; at < size; at += 3) {
        const size_t left = size - at;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? (uint8_t)bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            buf_add(&out, i <= left ? &digits[group >> (18 - 6 * i) & 63] : "=", 1);
    }
    return buf_take(&out);
}

uint64_t number_after(const char *text, const char *label)
{
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (starts_with(line, label))
            return strtoull(line + strlen(label), NULL, 10);
    }
    return 0;
}

bool base64_decode(const char *text, Buf *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    buf_text(out, "");
    for (unsigned value = 0, bits = 0; *text && *text != '='; text++) {
        const char *digit = strchr(digits, *text == '-' ? '+' : *text == '_' ? '/' : *text);
        if (!digit)
            return false;
        value = (value & 0xff) << 6 | (unsigned)(digit - digits);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            buf_add(out, &(uint8_t){(uint8_t)(value >> bits)}, 1);
        }
    }
    return !text[strspn(text, "=")];
}
