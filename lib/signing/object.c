#include "signing/object.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

enum { SHA1_DIGITS = 40, SHA256_DIGITS = 64, TIME_DIGITS_MAX = 19, ZONE_DIGITS = 4, SHOWN_NAME_MAX = 200 };

/* Each is given a header's value, and says whether it is well formed up to the end of its line. */
typedef bool Test(const char *value);

static bool is_id(const char *value)
{
    const size_t length = strspn(value, DIGITS "abcdef");
    return (length == SHA1_DIGITS || length == SHA256_DIGITS) && value[length] == '\n';
}

static bool is_date(const char *value)
{
    const size_t seconds = strspn(value, DIGITS);
    const char *zone = value + seconds;
    return seconds && seconds <= TIME_DIGITS_MAX && (starts_with(zone, " +") || starts_with(zone, " -")) &&
           strspn(zone + 2, DIGITS) == ZONE_DIGITS && zone[2 + ZONE_DIGITS] == '\n';
}

/* NAME <ADDRESS> SECONDS ZONE */
static bool is_person(const char *value)
{
    const char *open = value + strcspn(value, "<>\n");
    if (open == value || !starts_with(open - 1, " <"))
        return false;
    const char *close = open + 1 + strcspn(open + 1, "<>\n");
    return starts_with(close, "> ") && is_date(close + 2);
}

static bool is_type(const char *value)
{
    return starts_with(value, "commit\n") || starts_with(value, "tree\n") || starts_with(value, "blob\n") ||
           starts_with(value, "tag\n");
}

static bool is_tag_name(const char *value)
{
    size_t length = 0;
    while ((unsigned char)value[length] > ' ' && value[length] != '\x7f')
        length++;
    return length && value[length] == '\n';
}

typedef struct {
    const char *name;
    Test *test;
    bool repeats; /* it may be there any number of times, also none */
} Header;

enum { HEADERS = 4 };

static const struct {
    Header headers[HEADERS];
    size_t named_by;
    const char *name_start;
} kinds[] = {
    {{{"tree ", is_id, false},
      {"parent ", is_id, true},
      {"author ", is_person, false},
      {"committer ", is_person, false}},
     0,
     "commit of "},
    {{{"object ", is_id, false},
      {"type ", is_type, false},
      {"tag ", is_tag_name, false},
      {"tagger ", is_person, false}},
     2,
     ""},
};

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return end + (*end == '\n');
}

static bool take_header(const char **at, const Header *header)
{
    const bool is_there = starts_with(*at, header->name) && header->test(*at + strlen(header->name));
    if (is_there)
        *at = next_line(*at);
    return is_there;
}

static bool is_reserved(const char *line)
{
    for (size_t kind = 0; kind < COUNT(kinds); kind++)
        for (size_t i = 0; i < HEADERS; i++)
            if (starts_with(line, kinds[kind].headers[i].name))
                return true;
    return starts_with(line, "gpgsig");
}

/* Git writes "encoding" and "mergetag", and an amended commit keeps those of other tools, such as "change-id". */
static bool take_extra_header(const char **at)
{
    const size_t length = strspn(*at, LETTERS DIGITS "-");
    if (!length || (*at)[length] != ' ' || is_reserved(*at))
        return false;
    do
        *at = next_line(*at);
    while (**at == ' ');
    return true;
}

bool git_object_check(const Buf *object, Buf *name, Error *error)
{
    const char *at = object->size ? object->data : "", *naming = at;
    const size_t kind = starts_with(at, "object ");
    if (strlen(at) != object->size)
        return fail(error, "it holds a NUL byte");
    for (size_t i = 0; i < HEADERS; i++) {
        const Header *header = &kinds[kind].headers[i];
        naming = i == kinds[kind].named_by ? at : naming;
        if (!take_header(&at, header) && !header->repeats)
            return fail(error, "its %sline is missing or malformed", header->name);
        while (header->repeats && take_header(&at, header))
            continue;
    }
    while (kind == 0 && take_extra_header(&at))
        continue;
    if (*at != '\n')
        return fail(error, "its headers are malformed, or no empty line follows them");
    const size_t length = strcspn(naming, "\n");
    buf_format(name, "%s%.*s", kinds[kind].name_start, length < SHOWN_NAME_MAX ? (int)length : SHOWN_NAME_MAX, naming);
    return true;
}
