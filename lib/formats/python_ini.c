/* INI as Python's configparser reads it: a line that is indented further goes on with the value above it. */
#include <ctype.h>
#include <stdlib.h>

#include "base/environment.h"
#include "formats/tool_files.h"

typedef struct {
    Buf section, setting;
    size_t indent; /* of the setting's first line */
    Strings *settings;
} Ini;

static void end_setting(Ini *ini)
{
    if (ini->setting.size)
        env_put(ini->settings, ini->setting.data);
    buf_free(&ini->setting);
}

static void begin_setting(Ini *ini, const char *line, const char *sign)
{
    AUTO_FREE char *name = trimmed(line, (size_t)(sign - line)), *value = trimmed(sign + 1, strlen(sign + 1));
    for (char *letter = name; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
    buf_format(&ini->setting, "%s/%s=%s", ini->section.data, name, value);
}

static void read_line(Ini *ini, const char *line, size_t indent)
{
    if (ini->setting.size && indent > ini->indent) {
        buf_format(&ini->setting, "\n%s", line);
        return;
    }
    end_setting(ini);
    ini->indent = indent;
    const char *sign = strpbrk(line, "=:");
    if (*line == '[') {
        buf_free(&ini->section);
        buf_add(&ini->section, line + 1, strcspn(line + 1, "]="));
    } else if (sign && ini->section.data) {
        begin_setting(ini, line, sign);
    }
}

Strings settings_lines(const char *text)
{
    AUTO_FREE char *plain = replaced(text + (starts_with(text, "\ufeff") ? strlen("\ufeff") : 0), "\u00a0", " ");
    return split(plain, "\r\n");
}

void python_ini_read(const char *text, Strings *settings)
{
    Ini ini = {.settings = settings};
    AUTO_STRINGS Strings lines = settings_lines(text);
    FOR_EACH (line, &lines) {
        AUTO_FREE char *content = trimmed(*line, strlen(*line));
        if (*content && !strchr("#;", *content))
            read_line(&ini, content, strspn(*line, " \t"));
    }
    end_setting(&ini);
    buf_free(&ini.section);
}
