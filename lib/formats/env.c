/* Reads files such as .env as python-dotenv and Node's dotenv do. Like them, it skips lines that it cannot parse. */
#include <string.h>

#include "formats/settings.h"

#define BLANKS " \t\v\f"

/*
 * A quoted value may span lines. Readers disagree on where it ends, so each of its lines is also parsed as a setting.
 */
static void add_setting(const char *text, const char *line, Settings *settings)
{
    const char *name = line + strspn(line, BLANKS);
    name += starts_with(name, "\ufeff") ? strlen("\ufeff") : 0;
    if (starts_with(name, "export") && strspn(name + strlen("export"), BLANKS))
        name += strlen("export") + strspn(name + strlen("export"), BLANKS);
    name += *name == '\'';
    const size_t length = strcspn(name, BLANKS "'=:#\r\n"), line_length = strcspn(line, "\r\n");
    if (!length)
        return;
    const char *value = name + length + strspn(name + length, BLANKS "'");
    value += strspn(value, "=:" BLANKS);
    const char *close = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
    const char *end = close && close > line + line_length ? close + strcspn(close, "\r\n") : line + line_length;
    AUTO_FREE char *bare = trimmed(value, (size_t)(end - value));
    const size_t start = (size_t)(line - text), stop = (size_t)(end - text);
    /* The leading "=" keeps setting_matches from mistaking a value in brackets for a JSON or TOML table. */
    PUSH(settings, (Setting){.key = xstrndup(name, length),
                             .value = format("=%s", bare),
                             .start = start,
                             .end = stop,
                             .cut_start = start,
                             .cut_end = stop + (*end != '\0') + starts_with(end, "\r\n")});
}

bool parse_env(const char *text, Settings *settings)
{
    for (const char *line = text; *(line += strspn(line, "\r\n")); line += strcspn(line, "\r\n"))
        add_setting(text, line, settings);
    return true;
}
