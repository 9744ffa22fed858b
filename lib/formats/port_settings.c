#include "formats/port_settings.h"

#include <strings.h>

#define BLANKS " \t\r"

static bool is_one_of(const Strings *names, const char *name)
{
    FOR_EACH (each, names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

/* The number after another option, as in "-t 60", is no port. */
static void add_ports(const char *value, unsigned line, PortSettings *found)
{
    AUTO_STRINGS Strings words = split(value, BLANKS ",\"'<>?");
    const char *before = "";
    FOR_EACH (word, &words) {
        const char *colon = strrchr(*word, ':');
        uint64_t port;
        if ((*before != '-' || equal(before, "-p")) && parse_unsigned(colon ? colon + 1 : *word, UINT16_MAX, &port) &&
            port)
            PUSH(found, (PortSetting){(uint16_t)port, line});
        before = *word;
    }
}

static void read_line(const char *line, unsigned number, const Strings *names, PortSettings *found)
{
    const char *equals = strchrnul(line, '=');
    AUTO_FREE char *left = xstrndup(line, (size_t)(equals - line));
    AUTO_STRINGS Strings words = split(left, BLANKS);
    if (*equals && words.count && is_one_of(names, words.items[words.count - 1]))
        add_ports(equals + 1, number, found);
    else if (!*equals && number == 1 && words.count == 1 && strchr(line, ':'))
        add_ports(line, number, found);
}

void find_port_settings(const char *text, const Strings *names, PortSettings *found)
{
    for (unsigned number = 1; *text; number++) {
        AUTO_FREE char *line = xstrndup(text, strcspn(text, "#;\n"));
        read_line(line, number, names, found);
        text = strchrnul(text, '\n');
        text += *text == '\n';
    }
}
