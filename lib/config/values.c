#include "config/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/environment.h"
#include "config/filter_variables.h"
#include "config/guard_kind.h"
#include "net/fabric.h"
#include "net/rule.h"
#include "remote/url.h"

/* A comma in the middle of a command or an assignment is part of it. */
static bool separates(KeyId key, const char *at)
{
    const KeyType type = keys[key].type;
    if (*at != ',' || !key_is_list(key) || type == TYPE_ARGUMENTS)
        return isspace((unsigned char)*at);
    return type != TYPE_ASSIGNMENTS || !at[1] || isspace((unsigned char)at[1]);
}

/* Word processors insert these characters. As part of a name, they would leave the intended name unprotected. */
static bool typographic(const char *at)
{
    static const char *const marks[] = {"\u201c", "\u201d", "\u2018", "\u2019", "\u00a0", "\u200b", "\ufeff"};
    for (size_t i = 0; (unsigned char)*at >= 0x80 && i < COUNT(marks); i++)
        if (starts_with(at, marks[i]))
            return true;
    return false;
}

static const char *read_quoted(const char *text, Buf *word)
{
    const char quote = *text++;
    for (;;) {
        const size_t plain = strcspn(text, quote == '"' ? "\"\\" : "'");
        buf_add(word, text, plain);
        text += plain;
        if (*text != '\\')
            return *text ? text + 1 : NULL;
        text += text[1] == '"' || text[1] == '\\';
        buf_add(word, text++, 1);
    }
}

static bool is_ordinary(unsigned char letter)
{
    return letter > ' ' && letter < 0x80 && letter != '"' && letter != '\'' && letter != ',';
}

/* Returns what follows the word, or NULL with the reason. */
static const char *read_word(KeyId key, const char *text, Buf *word, Buf *shape, Error *error)
{
    while (text && *text && !separates(key, text)) {
        if (typographic(text)) {
            fail(error, "a typographic quote or space; retype it plainly, or put the value in \"...\"");
            return NULL;
        }
        size_t plain = 0;
        while (is_ordinary((unsigned char)text[plain]))
            plain++;
        if (*text != '"' && *text != '\'') {
            buf_add(word, text, plain + !plain);
            buf_add(shape, text, plain + !plain);
            text += plain + !plain;
        } else if ((text = read_quoted(text, word))) {
            buf_text(shape, QUOTED_PART);
        } else {
            fail(error, "a quote is not closed; close it on the same line");
        }
    }
    return text;
}

bool value_split(KeyId key, const char *text, Strings *words, Strings *shapes, Error *error)
{
    for (;;) {
        while (separates(key, text))
            text++;
        if (!*text || *text == ';' || *text == '#')
            return true;
        AUTO_BUF Buf word = {0};
        AUTO_BUF Buf shape = {0};
        if (!(text = read_word(key, text, &word, &shape, error)))
            return false;
        if (keys[key].type != TYPE_ARGUMENTS && word.size && text[-1] == ';')
            return fail(error, "a ';' ends the value; put a space before a comment, or quote the value");
        strings_take(words, buf_take(&word));
        strings_take(shapes, buf_take(&shape));
    }
}

typedef struct {
    const char *name;
    double factor;
} Unit;

#define BYTE_UNITS(letter, shift)                                                                                      \
    {letter, 1ULL << (shift)}, {letter "b", 1ULL << (shift)}, {letter "i", 1ULL << (shift)},                           \
    {                                                                                                                  \
        letter "ib", 1ULL << (shift)                                                                                   \
    }

static const Unit size_units[] = {
    {"", 1}, {"b", 1}, BYTE_UNITS("k", 10), BYTE_UNITS("m", 20), BYTE_UNITS("g", 30), BYTE_UNITS("t", 40), {NULL, 0}};
static const Unit time_units[] = {{"", 1e3},    {"ms", 1},    {"s", 1e3},   {"sec", 1e3}, {"m", 6e4},
                                  {"min", 6e4}, {"h", 3.6e6}, {"d", 864e5}, {NULL, 0}};
static const Unit cpu_units[] = {{"", 1e3}, {NULL, 0}};

/* Parses one quantity, such as "1.5h", and adds it to `sum`. Returns the rest of the text, or NULL. */
static const char *add_quantity(const char *text, const Unit *units, double *sum)
{
    AUTO_FREE char *digits = xstrndup(text, strspn(text, "0123456789."));
    char *end;
    const double amount = strtod(digits, &end);
    if (end == digits || *end)
        return NULL;
    text += strlen(digits);
    text += *text == ' ';
    const size_t length = strcspn(text, "0123456789. ");
    for (; units->name; units++) {
        if (strlen(units->name) == length && strncasecmp(text, units->name, length) == 0) {
            *sum += amount * units->factor;
            return text + length + (text[length] == ' ');
        }
    }
    return NULL;
}

/* MM:SS or HH:MM:SS. */
static double clock_time(const char *text)
{
    AUTO_STRINGS Strings parts = split(text, ":");
    AUTO_FREE char *again = strings_join(&parts, ":");
    double seconds = 0;
    uint64_t part;
    FOR_EACH (digits, &parts) {
        if (parts.count > 3 || !equal(again, text) ||
            !parse_unsigned(*digits, digits == parts.items ? 1000000 : 59, &part))
            return 0;
        seconds = 60 * seconds + (double)part;
    }
    return 1e3 * seconds;
}

bool value_number(KeyType type, const char *text, uint64_t *number)
{
    if (type == TYPE_COUNT)
        return parse_unsigned(text, INT32_MAX, number) && *number;
    double sum = 0;
    if (type == TYPE_TIME && strchr(text, ':')) {
        sum = clock_time(text);
    } else {
        const Unit *units = type == TYPE_TIME ? time_units : type == TYPE_SIZE ? size_units : cpu_units;
        do
            text = add_quantity(text, units, &sum);
        while (text && *text && type == TYPE_TIME);
        if (!text || *text)
            return false;
    }
    *number = sum < 1e18 ? (uint64_t)sum : 0;
    return *number > 0;
}

static const char *unalias(KeyId key, const char *text)
{
    static const struct {
        KeyId key; /* KEY_COUNT for any */
        const char *alias, *value;
    } aliases[] = {
        {KEY_SLURM_SCOPE, "none", "user"}, {KEY_SECCOMP, "true", "hpc"}, {KEY_COUNT, "yes", "true"},
        {KEY_COUNT, "on", "true"},         {KEY_COUNT, "1", "true"},     {KEY_COUNT, "no", "false"},
        {KEY_COUNT, "off", "false"},       {KEY_COUNT, "0", "false"},    {KEY_COUNT, "true", "on"},
        {KEY_COUNT, "false", "off"},       {KEY_SECCOMP, "on", "hpc"},
    };
    for (size_t i = 0; i < COUNT(aliases) && key_rank(key, text) < 0; i++)
        if ((aliases[i].key == key || aliases[i].key == KEY_COUNT) && equal(text, aliases[i].alias))
            text = aliases[i].value;
    return text;
}

static char *check_choice(KeyId key, const char *text, Error *error)
{
    AUTO_FREE char *lower = xstrdup(text);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    const char *value = unalias(key, lower);
    if (key_rank(key, value) >= 0)
        return xstrdup(value);
    AUTO_STRINGS Strings choices = split(keys[key].choices, " ");
    AUTO_FREE char *all = strings_join(&choices, ", ");
    /* The nearest word to "none" is "open", which is the opposite of what was meant. */
    const char *nearest = nearest_word(lower, (const char *const *)choices.items);
    AUTO_FREE char *guess = *nearest == *lower ? format("did you mean %s? It", nearest) : xstrdup("it");
    fail(error, "%s cannot be '%.100s'; %s takes %s", keys[key].name, text, guess, all);
    return NULL;
}

static bool check_number(KeyId key, const char *text, Error *error)
{
    static const char *const examples[] = {[TYPE_COUNT] = "a whole number above zero",
                                           [TYPE_SIZE] = "a size such as 512M or 2GiB",
                                           [TYPE_TIME] = "a time such as 90s, 1h30m or 1:30:00",
                                           [TYPE_CPUS] = "a number such as 2 or 0.5"};
    uint64_t number;
    return !*text || value_number(keys[key].type, text, &number) ||
           fail(error, "%s cannot be '%.100s'; give %s%s", keys[key].name, text, examples[keys[key].type],
                keys[key].admin == ADMIN_CAP ? ", or nothing after the = for no limit" : "");
}

static bool check_variable(KeyId key, const char *text, Error *error)
{
    AUTO_FREE char *name = env_name(text);
    const bool wants_value = keys[key].type == TYPE_ASSIGNMENTS;
    if (key == KEY_SANDBOX_ENV && ends_with(name, ":") && !equal(name, text))
        name[strlen(name) - 1] = '\0';
    /* npm's names hold a URL, as in npm_config_//npm.example.org/:_authToken. */
    const bool is_npms =
        key == KEY_INSIDE_ENV && env_pattern_matches("*npm_config_[/@]*/i", name) && !strchr(name, ' ');
    if (wants_value ? (is_npms || env_name_valid(name)) && !equal(name, text) : *name && equal(name, text))
        return true;
    /* Only the name is shown, as the rest may be a secret. */
    return fail(error, "%s takes %s, which '%.100s' is not", keys[key].name,
                wants_value ? "NAME=VALUE" : "names without values", name);
}

bool is_plain_address(const char *text)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-@";
    return *text && !strchr("-@", *text) && !text[strspn(text, letters)] && strchr(text, '@') == strrchr(text, '@');
}

static bool check_mail_pattern(const char *text, Error *error)
{
    AUTO_FREE char *named = replaced(text, "$USER", "x"), *sample = replaced(named, "*", "x");
    return is_plain_address(sample) ||
           fail(error, "'%.100s' is no pattern of mail addresses; write one like $USER@example.org or *@example.org",
                text);
}

static bool check_guarded_file(const char *text, Error *error)
{
    Guarded guarded;
    const bool is_valid = guarded_parse(text, &guarded);
    free((void *)guarded.keys);
    return is_valid ||
           fail(error,
                "'%.100s' is not KIND:PATH, as in file:.envrc; the kinds are file, dir, fixed, report, git, json=KEYS, "
                "toml=KEYS and env=NAMES",
                text);
}

static bool check_remote(const char *text, Error *error)
{
    Remote pattern;
    return remote_pattern_parse(text, &pattern, error) || fail_within(error, "GIT_REMOTES cannot hold that URL");
}

static bool check_text(KeyId key, const char *text, Error *error)
{
    KeyId named;
    switch (keys[key].type) {
    case TYPE_COUNT:
    case TYPE_SIZE:
    case TYPE_TIME:
    case TYPE_CPUS:
        return check_number(key, text, error);
    case TYPE_VARIABLES:
    case TYPE_ASSIGNMENTS:
        return key == KEY_SLURM_FILTER_VARIABLES ? filter_variable_valid(text, error)
                                                 : check_variable(key, text, error);
    case TYPE_HOSTS:
    case TYPE_EXCEPTIONS:
        return *text == '@' || net_rule_valid(text, keys[key].type == TYPE_EXCEPTIONS, error);
    case TYPE_ARGUMENTS:
        if (key == KEY_INSIDE_LINES && !name_matches("?*=*", text))
            return fail(error, "INSIDE_LINES takes PATH=LINE, as in '~/.npmrc=//npm.example.org/:_authToken={key}'");
        return key != KEY_INSIDE_URLS || name_matches("https://*{key}*@?*", text) ||
               fail(error, "INSIDE_URLS takes URLs such as https://me:{key}@pypi.example.org/simple");
    case TYPE_PORTS:
        return key == KEY_PUBLISH_PORTS && names_job_server(text) ? job_server_parse(text, &(JobServer){0}, error)
                                                                  : net_port_spec_valid(text, error);
    case TYPE_PATHS:
    case TYPE_WORDS:
        if (!*text || *text == '(')
            return fail(error, "%s cannot hold '%.100s'; list the values with no parentheses and none empty",
                        keys[key].name, text);
        if (key == KEY_AUTORUN_FILES || key == KEY_AGENT_AUTORUN)
            return check_guarded_file(text, error);
        if (key == KEY_GIT_REMOTES || key == KEY_GIT_PUSH)
            return (key == KEY_GIT_PUSH ? branch_pattern_valid : check_remote)(text, error);
        if (key == KEY_SLURM_MAIL_ADDRESSES)
            return check_mail_pattern(text, error);
        return key != KEY_LOCKED || key_find(text, &named, error);
    default:
        return true;
    }
}

char *value_check(KeyId key, const char *text, Error *error)
{
    if (keys[key].choices)
        return check_choice(key, text, error);
    return check_text(key, text, error) ? xstrdup(text) : NULL;
}

char *value_quoted(const char *text)
{
    if (*text && !strpbrk(text, " \t,;#'\""))
        return xstrdup(text);
    AUTO_FREE char *slashes = replaced(text, "\\", "\\\\");
    AUTO_FREE char *quotes = replaced(slashes, "\"", "\\\"");
    return format("\"%s\"", quotes);
}
