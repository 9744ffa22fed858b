#include "config/mistakes.h"

#include <string.h>

#include "config/values.h"

#define NO_BRACKETS "list the values with blanks between them and no brackets, as in KEY += one two"
#define SEPARATE "separate the values with blanks or commas, as in KEY += one two"
#define COMMENT "put a blank before a comment, and between values, as in KEY += one two ; comment"
#define NO_BRACES "braces are not expanded; write each value in full"
#define NO_REGEX "patterns are globs, not regular expressions; write * for any text, as in AWS_* or *.pem"
#define BARE_NAME "write the variable's bare name, as in KEY += MY_TOKEN"
#define ONE_PROJECT "a section names one directory or glob, as in [project /data/*]; repeat the section for another"

enum {
    PATHS = 1 << GUARDS_PATHS | 1 << GUARDS_KINDS_OF_FILE,
    FILE_NAMES = 1 << GUARDS_FILE_NAMES,
    VARIABLES = 1 << GUARDS_VARIABLES,
    NAMES = FILE_NAMES | VARIABLES,
    ALL = PATHS | NAMES,
};

typedef struct {
    unsigned in, even_if_quoted; /* bit sets of Guards */
    const char *looks;           /* globs, separated by blanks */
    const char *advice;
} Sign;

/* The first matching row gives the advice. */
static const Sign signs[] = {
    {ALL, VARIABLES, "*$(* *`*", "commands are not run; write the result itself"},
    {VARIABLES, VARIABLES, "$* %*% *=*", BARE_NAME},
    {ALL, 0, "*\\\\", "a backslash escapes nothing; put a name with a blank in quotes, as in \"/with space\""},
    {ALL, NAMES, "^* *[!/]$ *.+* *\\\\[.dwsb]* *(*|*)* *][+{]*", NO_REGEX},
    {VARIABLES, VARIABLES, ".\\** *[A-Z_].\\** /* *+", NO_REGEX},
    {ALL, 0, "(* =*", NO_BRACKETS},
    {ALL, VARIABLES, "*{*,*}* *{*..*}*", NO_BRACES},
    {ALL, 0, "?*;* [!.*]*#* ??*#*", COMMENT},
    {ALL, VARIABLES, "*|*", SEPARATE},
    {ALL, 0, "*:[/~$.\"]* *:\\*.*", SEPARATE},
    {VARIABLES, 0, "*:*", SEPARATE},
    {NAMES, NAMES, "*,*", SEPARATE},
    {VARIABLES, VARIABLES, "*[[:blank:]]*", SEPARATE},
    {FILE_NAMES, FILE_NAMES, "*[[:blank:]][.*]*", SEPARATE},
    {PATHS, 0, "*:r[ow]", "write the path alone, without :ro or :rw"},
    {PATHS, 0, "*\\\\*", "a backslash escapes nothing; separate directories with /, and quote an odd name"},
    {PATHS, 0, "*<*>* *%[A-Z]*%*", "replace the placeholder, or write a variable as $NAME"},
    {PATHS, 0, "*\\*\\*/?*", "** stands for one level only, like *; name the directory, or each level"},
};

Guards key_guards(KeyId key)
{
    switch (key) {
    case KEY_PROJECT_SECRETS:
        return GUARDS_FILE_NAMES;
    case KEY_AUTORUN_FILES:
    case KEY_AGENT_AUTORUN:
        return GUARDS_KINDS_OF_FILE;
    case KEY_BLOCKED_ENV_VARS:
    case KEY_BLOCKED_ENV_PATTERNS:
    case KEY_AGENT_KEYS:
    case KEY_SOURCE_VARIABLES:
        return GUARDS_VARIABLES;
    case KEY_AGENT_HIDDEN:
    case KEY_TOOL_SECRETS:
        return GUARDS_PATHS;
    default:
        return keys[key].type == TYPE_PATHS && keys[key].admin == ADMIN_FLOOR ? GUARDS_PATHS : GUARDS_NOTHING;
    }
}

static bool looks_like(const char *looks, const char *text)
{
    AUTO_STRINGS Strings patterns = split(looks, " ");
    FOR_EACH (pattern, &patterns)
        if (name_matches(*pattern, text))
            return true;
    return false;
}

/*
 * A lone punctuation mark, as in `[ /a /b ]` or a trailing backslash, is harmless because the other values stay intact.
 */
static bool is_punctuation(const char *shape)
{
    return strlen(shape) == 1 && strchr("[](){}\\-=:|", *shape);
}

/*
 * Tells list syntax from a glob. A glob's brackets enclose a few characters, while a list's enclose the whole word or
 * are unbalanced.
 */
static bool has_list_bracket(const char *shape)
{
    const char *close = strchr(shape, ']');
    if (*shape == '[')
        return !close || !close[1];
    return (ends_with(shape, "]") && !strchr(shape, '[')) || (ends_with(shape, ")") && !strchr(shape, '('));
}

static bool is_range(const char *word)
{
    return strchr(word, '-') && !word[strspn(word, "0123456789.-:")];
}

bool mistake_free(KeyId key, const char *word, const char *shape, Error *error)
{
    const char *advice = NULL;
    if (keys[key].type == TYPE_ARGUMENTS || keys[key].type == TYPE_ASSIGNMENTS || is_punctuation(shape))
        return true;
    if (starts_with(shape, "[" QUOTED_PART) || starts_with(shape, "{" QUOTED_PART))
        advice = NO_BRACKETS;
    else if (key_guards(key) && (equal(shape, "+") || looks_like("+[/~$.]*", shape)))
        advice = "to add to a list, write += and not =+";
    else if (equal(shape, "//"))
        advice = "start a comment with ; or #";
    else if (key == KEY_NETWORK_READ_ONLY && looks_like("true false yes no on off", word))
        advice = "list the hosts, or write * for all of them";
    else if ((key == KEY_NETWORK_BLOCKLIST || key == KEY_NETWORK_READ_ONLY) && is_range(word))
        advice = "list each port, and write a range of addresses as in 192.0.2.0/24";
    else if (key == KEY_DEVICES_BLACKLIST && !strchr("/$~[", *word))
        advice = "give the device's whole path, as in /dev/fuse";
    else if (key == KEY_SOURCE_VARIABLES && strpbrk(word, "*?"))
        advice = "this list takes no patterns; write each name in full";
    AUTO_FREE char *for_key = advice ? replaced(advice, "KEY", keys[key].name) : NULL;
    return !advice || fail(error, "%s cannot hold '%.100s'; %s", keys[key].name, word, for_key);
}

/* Replaces each ${...} with $V, so that a variable's braces and colons are not taken for mistakes. */
static char *without_variables(const char *text)
{
    Buf out = {0};
    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}')); text = end + 1)
        buf_format(&out, "%.*s$V", (int)(start - text), text);
    buf_text(&out, text);
    return buf_take(&out);
}

/* In a KIND:PATH value, only the path is checked. */
static char *part_to_judge(Guards guards, const char *text)
{
    const char *colon = guards == GUARDS_KINDS_OF_FILE ? strchr(text, ':') : NULL;
    return without_variables(colon ? colon + 1 : text);
}

/* A fast path: most words have no suspicious character, and need not be matched against the table. */
static bool is_plain(Guards guards, const char *text)
{
    return !strpbrk(text, "%=`\\^+(){}[]<>;#|:, \t") && !strstr(text, ".*") && !strstr(text, "**") &&
           !ends_with(text, "$") && !(guards == GUARDS_VARIABLES && strpbrk(text, "/$"));
}

const char *doubt_value(KeyId key, const char *word, const char *shape)
{
    const Guards guards = key_guards(key);
    AUTO_FREE char *whole = guards ? part_to_judge(guards, word) : NULL;
    if (!whole || is_plain(guards, whole) || is_punctuation(shape) || *word == '!')
        return NULL;
    AUTO_FREE char *typed = part_to_judge(guards, shape);
    if (has_list_bracket(typed))
        return NO_BRACKETS;
    /* An unbalanced brace means that {a,b} was split at its comma. */
    if (!strchr(typed, '{') != !strchr(typed, '}'))
        return NO_BRACES;
    for (const Sign *sign = signs; sign < signs + COUNT(signs); sign++)
        if (sign->in >> guards & 1 && looks_like(sign->looks, sign->even_if_quoted >> guards & 1 ? whole : typed))
            return sign->advice;
    return NULL;
}

const char *doubt_header(const Strings *shapes)
{
    AUTO_FREE char *joined = strings_join(shapes, " ");
    AUTO_FREE char *typed = without_variables(joined);
    return looks_like("*[[:blank:],;:|][/~$\"]* [=^]* *{*,*}* *(*|*)*", typed) ? ONE_PROJECT : NULL;
}
