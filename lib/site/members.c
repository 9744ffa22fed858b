#include "site/members.h"

#include <stdlib.h>

#include "base/text.h"

enum { REPLACEMENT = 0xfffd, CODE_SIZE = 6 };

static void skip_blanks(char **at)
{
    while (**at == ' ' || **at == '\t')
        ++*at;
}

static bool take(char **at, char mark)
{
    skip_blanks(at);
    const bool is_there = **at == mark;
    *at += is_there;
    return is_there;
}

/* The opening quote ends the search. */
static bool is_escaped(const char *quote)
{
    const char *first = quote;
    while (first[-1] == '\\')
        first--;
    return (quote - first) % 2;
}

/* From after the opening quote to after the closing one. */
static bool skip_text(char **at)
{
    char *next = strchrnul(*at, '"');
    while (*next && is_escaped(next))
        next = strchrnul(next + 1, '"');
    *at = next + (*next == '"');
    return *next == '"';
}

static bool skip_nested(char **at)
{
    size_t depth = 0;
    do {
        const char letter = **at;
        if (!letter)
            return false;
        ++*at;
        if (letter == '"' && !skip_text(at))
            return false;
        depth += letter == '[' || letter == '{';
        depth -= letter == ']' || letter == '}';
    } while (depth);
    return true;
}

static bool skip_scalar(char **at)
{
    const char *start = *at;
    while ((**at >= '0' && **at <= '9') || (**at >= 'a' && **at <= 'z') || **at == '-' || **at == '+' || **at == '.')
        ++*at;
    return *at > start;
}

/* The number in \uXXXX, or -1. */
static long code_at(const char *text)
{
    char digits[5] = "";
    if (text[0] != '\\' || text[1] != 'u' || strnlen(text, CODE_SIZE) < CODE_SIZE)
        return -1;
    memcpy(digits, text + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static char *put_utf8(char *out, long point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(leads[more] | point >> (6 * more));
    for (int left = more; left--;)
        *out++ = (char)(0x80 | (point >> (6 * left) & 0x3f));
    return out;
}

/* A NUL would cut the text short, so it is replaced, like half of a pair. */
static long take_code(const char **in)
{
    const long high = code_at(*in), low = code_at(*in + CODE_SIZE);
    const bool is_pair = high >> 10 == 0x36 && low >= 0 && low >> 10 == 0x37;
    *in += is_pair ? 2 * CODE_SIZE : CODE_SIZE;
    if (is_pair)
        return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
    return !high || high >> 11 == 0x1b ? REPLACEMENT : high;
}

/* No escape is shorter than what it stands for. */
static size_t decode(char *text, size_t size)
{
    static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
    text[size] = '\0';
    char *out = strchrnul(text, '\\');
    for (const char *in = out; *in;) {
        if (*in != '\\' || !in[1]) {
            *out++ = *in++;
        } else if (code_at(in) >= 0) {
            out = put_utf8(out, take_code(&in));
        } else {
            const char *letter = strchr(letters, in[1]);
            *out++ = *(letter ? &meanings[letter - letters] : &in[1]);
            in += 2;
        }
    }
    *out = '\0';
    return (size_t)(out - text);
}

static bool read_value(char **at, Member *wanted)
{
    skip_blanks(at);
    char *start = *at;
    const char first = *start;
    if (!(take(at, '"') ? skip_text(at) : first == '[' || first == '{' ? skip_nested(at) : skip_scalar(at)))
        return false;
    const size_t size = (size_t)(*at - start);
    if (wanted && first == '"')
        *wanted = (Member){MEMBER_TEXT, start + 1, decode(start + 1, size - 2)};
    else if (wanted)
        *wanted = (Member){first == '[' ? MEMBER_LIST : MEMBER_OTHER, start, size};
    return true;
}

static bool read_member(char **at, const char *const *names, size_t count, Member *members)
{
    if (!take(at, '"'))
        return false;
    const char *name = *at;
    if (!skip_text(at))
        return false;
    (*at)[-1] = '\0';
    Member *wanted = NULL;
    for (size_t i = 0; i < count && !wanted; i++)
        wanted = *name == *names[i] && equal(name, names[i]) ? &members[i] : NULL;
    return take(at, ':') && read_value(at, wanted);
}

bool members_pick(char **json, const char *const *names, size_t count, Member *members)
{
    memset(members, 0, count * sizeof *members);
    if (!take(json, '{'))
        return false;
    do {
        if (!read_member(json, names, count, members))
            return false;
    } while (take(json, ','));
    return take(json, '}');
}

const char *member_text(const Member *member)
{
    return member->kind == MEMBER_TEXT ? member->start : "";
}

const char *member_first_text(const Member *member)
{
    Member first = {0};
    char *at = member->start;
    return member->kind == MEMBER_LIST && take(&at, '[') && read_value(&at, &first) ? member_text(&first) : "";
}

void member_bytes_to_text(Member *member)
{
    if (member->kind != MEMBER_LIST)
        return;
    char *out = member->start, *at = out + 1;
    member->kind = MEMBER_OTHER;
    do {
        const char *digits = at;
        const unsigned long byte = strtoul(digits, &at, 10);
        if (at == digits || !byte || byte > UINT8_MAX)
            return;
        *out++ = (char)byte;
    } while (take(&at, ','));
    *out = '\0';
    *member = (Member){MEMBER_TEXT, member->start, (size_t)(out - member->start)};
}
