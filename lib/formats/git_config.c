/* Git's configuration syntax, as git-config(1) gives it. */
#include <ctype.h>
#include <string.h>

#include "formats/settings.h"

static void add_lower(Buf *out, const char **at, const char *also)
{
    buf_text(out, "");
    for (; isalnum((unsigned char)**at) || (**at && strchr(also, **at)); (*at)++)
        buf_add(out, &(char){(char)tolower((unsigned char)**at)}, 1);
}

/* [section], [section "subsection"] or [section.subsection]. Git joins them with dots, and splits at the first. */
static bool read_header(const char **at, Buf *section)
{
    AUTO_BUF Buf name = {0};
    (*at)++;
    add_lower(&name, at, "-.");
    if (isspace((unsigned char)**at)) {
        *at += strspn(*at, " \t\r");
        if (*(*at)++ != '"')
            return false;
        buf_text(&name, ".");
        for (; **at != '"'; (*at)++) {
            *at += **at == '\\';
            if (!**at || **at == '\n')
                return false;
            buf_add(&name, *at, 1);
        }
        (*at)++;
    }
    char *dot = strchr(name.data, '.');
    if (dot)
        *dot = '\0';
    buf_free(section);
    key_append(section, name.data);
    if (dot)
        key_append(section, dot + 1);
    return *(*at)++ == ']';
}

static bool read_value(const char **at, Buf *value)
{
    bool quoted = false;
    for (; **at && **at != '\n'; (*at)++) {
        if (!quoted && (**at == '#' || **at == ';')) {
            *at += strcspn(*at, "\n");
            break;
        }
        if (**at == '\\' && (*at)[1]) {
            *at += starts_with(*at, "\\\r\n") ? 2 : 1;
            if (**at != '\n')
                buf_add(value, **at == 'n' ? "\n" : **at == 't' ? "\t" : *at, 1);
        } else if (**at == '"') {
            quoted = !quoted;
        } else {
            buf_add(value, *at, 1);
        }
    }
    return !quoted;
}

static bool read_setting(const char *text, const char **at, const Buf *section, Table table, Settings *settings)
{
    const char *start = *at, *line = start;
    AUTO_BUF Buf name = {0};
    AUTO_BUF Buf value = {0};
    add_lower(&name, at, "-");
    *at += strspn(*at, " \t\r");
    if (**at && **at != '\n' && (*(*at)++ != '=' || !read_value(at, &value)))
        return false;
    while (line > text && isblank((unsigned char)line[-1]))
        line--;
    const bool whole_line = (line == text || line[-1] == '\n') && **at == '\n';
    const size_t end = (size_t)(*at - text);
    PUSH(settings, (Setting){.key = format("%s/%s", section->data, name.data),
                             .value = trimmed(value.data ? value.data : "", value.size),
                             .start = (size_t)(start - text),
                             .end = end,
                             .cut_start = (size_t)(line - text),
                             .cut_end = end + whole_line,
                             .table = table});
    return true;
}

bool parse_git(const char *text, Settings *settings)
{
    AUTO_BUF Buf section = {0};
    Table table = {0};
    buf_text(&section, "");
    for (const char *at = text + (starts_with(text, "\ufeff") ? 3 : 0); *(at += strspn(at, " \t\r\n"));) {
        const char *start = at;
        if (*at == '#' || *at == ';')
            at += strcspn(at, "\n");
        else if (*at == '[' ? !read_header(&at, &section)
                            : !isalpha((unsigned char)*at) || !read_setting(text, &at, &section, table, settings))
            return false;
        if (*start == '[')
            table = (Table){(size_t)(start - text), (size_t)(at - text), section.size};
    }
    return true;
}
