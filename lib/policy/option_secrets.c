/* Secrets in the options of a command, as in an alias: --password X, curl -u me:X. */
#include <ctype.h>
#include <string.h>

#include "policy/setting_secrets.h"
#include "policy/tokens.h"

/* Where the secret is in an option's argument. */
typedef enum { NO_SECRET, WHOLE_ARGUMENT, JOINED_ARGUMENT, AFTER_USER, AFTER_HEADER } Place;

/* Whether a program whose name starts with `program` is run by the command that `option` belongs to. */
static bool is_option_of(Word option, const char *program)
{
    for (const char *at = option.start; at-- > option.line && !strchr(";|", *at) && !starts_with(at, "&&");) {
        if (*at != *program || !starts_with(at, program))
            continue;
        const bool starts_word =
            at == option.line || strchr(" \t\n\"'`(!", at[-1]) || comes_after((Word){option.line, at, at}, "bin/");
        const char *rest = at + strlen(program);
        if (starts_word && rest[word_length(rest)] == ' ')
            return true;
    }
    return false;
}

/* An option such as --password or --api-key. Switches take no argument, and --secret takes a secret's name. */
static bool is_secret_option(const Policy *policy, Word option)
{
    static const char *const others[] = {"--no-", "--ask-", "--with-", "--use-", "--show-", "--skip-", "--secret"};
    const char *dash = memrchr(option.start, '-', (size_t)(option.end - option.start));
    for (size_t i = 0; i < COUNT(others); i++)
        if (starts_with(option.start, others[i]) && option.start + strlen(others[i]) > dash)
            return false;
    return option.start[1] == '-' && names_secret(policy, (Word){option.line, dash + 1, option.end});
}

/* Also moves the option's end, if its argument is joined to it. */
static Place place_of_secret(const Policy *policy, Word *option)
{
    static const struct {
        const char *option, *program;
        Place place;
    } known[] = {{"-H", NULL, AFTER_HEADER},
                 {"--header", NULL, AFTER_HEADER},
                 {"-u", "curl", AFTER_USER},
                 {"--user", "curl", AFTER_USER},
                 {"-U", "curl", AFTER_USER},
                 {"--proxy-user", "curl", AFTER_USER},
                 {"-p", "mysql", JOINED_ARGUMENT},
                 {"-p", "mariadb", JOINED_ARGUMENT},
                 {"-p", "docker login", WHOLE_ARGUMENT},
                 {"-p", "podman login", WHOLE_ARGUMENT},
                 {"-p", "registry login", WHOLE_ARGUMENT},
                 {"-a", "redis-cli", WHOLE_ARGUMENT}};
    if (option->start[1] != '-')
        option->end = option->start + 2;
    /* Any later -p belongs to the command that sshpass runs. */
    if (option->start[1] == 'p' && comes_after(*option, "sshpass "))
        return WHOLE_ARGUMENT;
    const size_t length = (size_t)(option->end - option->start);
    for (size_t i = 0; i < COUNT(known); i++)
        if (strncmp(known[i].option, option->start, length) == 0 && !known[i].option[length] &&
            (!known[i].program || is_option_of(*option, known[i].program)))
            return known[i].place;
    return option->start[1] == '-' && strchr(" \t=", *option->end) && is_secret_option(policy, *option) ? WHOLE_ARGUMENT
                                                                                                        : NO_SECRET;
}

/* The argument at `at`, without its quotes. The command may itself be in quotes, as in an alias. Empty if none. */
static Word argument_at(const char *command, const char *at)
{
    static const char *const quotes[] = {"'\\''", "'\"'\"'", "\\\"", "\"", "'"};
    const char outer = open_quote(command, at);
    for (size_t i = 0; i < COUNT(quotes); i++) {
        const size_t width = strlen(quotes[i]);
        if (!starts_with(at, quotes[i]) || (width == 1 && *at == outer))
            continue;
        const char *close = memmem(at + width, strcspn(at + width, "\n"), quotes[i], width);
        return (Word){command, at + width, close ? close : at + width};
    }
    const char *end = at;
    while (!strchr("-*?[]{}=#\\", *at) && !strchr(" \t\r\n;&|()<>\"'`", *end) &&
           !(*end == '\\' && strchr("\r\n\"'", end[1])))
        end += 1 + (*end == '\\');
    return (Word){command, at, end};
}

/* Where the secret starts in the argument, or NULL. */
static const char *start_of_secret(const Policy *policy, Place place, Word argument)
{
    if (place != AFTER_USER && place != AFTER_HEADER)
        return argument.start;
    const char *colon = memchr(argument.start, ':', (size_t)(argument.end - argument.start));
    if (!colon || place == AFTER_USER)
        return colon ? colon + 1 : NULL;
    const char *dash = memrchr(argument.start, '-', (size_t)(colon - argument.start));
    const Word name = {argument.line, dash ? dash + 1 : argument.start, colon};
    return names_secret(policy, name) ? colon + 1 + strspn(colon + 1, " ") : NULL;
}

/* Whether the end of the argument, from `start`, is the secret itself and not a way to find it. */
static bool is_spelled_out(Word argument, const char *start)
{
    AUTO_FREE char *text = xstrndup(start, (size_t)(argument.end - start));
    const bool expands = argument.start[-1] != '\'' || open_quote(argument.line, argument.start - 1);
    const bool is_in_prose = argument.line[strspn(argument.line, " \t")] == '#' && is_short_word(text, strlen(text));
    return *text && !(expands && strpbrk(text, "$`")) && !strchr("$/~", *text) && !ends_with(text, "}") &&
           !ends_with(text, " ") && !is_in_prose;
}

const char *copy_option(const Policy *policy, const char *command, const char *text, Buf *out)
{
    Word option = {command, text, text + 1};
    while (*option.end == '-' || *option.end == '_' || isalnum((unsigned char)*option.end))
        option.end++;
    /* A line that starts with --name=value is a setting, whose value may hold blanks. */
    const bool is_option =
        option.end > text + 1 && (text == command ? *option.end != '=' : strchr(" \t\n", text[-1]) != NULL);
    const Place place = is_option ? place_of_secret(policy, &option) : NO_SECRET;
    if (place == NO_SECRET)
        return NULL;
    const size_t gap = place == JOINED_ARGUMENT ? 0 : *option.end == '=' ? 1 : strspn(option.end, " \t");
    const Word argument = argument_at(command, option.end + gap);
    const char *secret = start_of_secret(policy, place, argument);
    if (!secret || secret >= argument.end || !is_spelled_out(argument, secret))
        return NULL;
    buf_add(out, text, (size_t)(secret - text));
    buf_text(out, SECRET_REMOVED);
    return argument.end;
}
