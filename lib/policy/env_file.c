#include "policy/env_file.h"

#include <errno.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"

enum { ENV_FILE_MAX = 16 * 1024 * 1024 };

/* Values may be secrets, so messages show only the line's number and the name. */
static void check_form(const char *line, const char *place)
{
    if (starts_with(line, "export ") || starts_with(line, "export\t"))
        die("%s: --env-file takes NAME=VALUE lines and runs no shell; remove the word export", place);
    if (!is_assignment(line))
        die("%s: --env-file takes NAME=VALUE lines, with no space before the =, and # comments; this line is neither",
            place);
}

static void warn_if_meant_for_a_shell(const char *line, const char *place)
{
    AUTO_FREE char *name = env_name(line);
    const char *value = line + strlen(name) + 1;
    AUTO_FREE char *bare = trimmed(value, strlen(value));
    const size_t length = strlen(bare);
    if (length >= 2 && strchr("\"'", *bare) && bare[length - 1] == *bare)
        warn("%s: the quotes are part of the value of %s; remove them unless you mean that", place, name);
    else if (strstr(value, " #"))
        warn("%s: the text after # is part of the value of %s; put a comment on a line of its own", place, name);
    else if (length != strlen(value))
        warn("%s: the blanks around the value of %s are part of it; remove them unless you mean that", place, name);
}

Entries env_file_read(const char *path, bool is_typed_by_hand)
{
    static const char byte_order_mark[] = "\ufeff";
    AUTO_BUF Buf text = {0};
    if (!read_file(AT_FDCWD, path, ENV_FILE_MAX, &text))
        die("--env-file: cannot read %s: %s", path,
            errno == EINVAL ? "it is a pipe or a device; use a file, or export the variable and pass it with --env NAME"
                            : strerror(errno));
    buf_text(&text, "");
    if (strlen(text.data) != text.size)
        die("--env-file: %s is not plain text; save it as UTF-8", path);
    AUTO_FREE char *unix_lines = replaced(text.data, "\r\n", "\n");
    char *rest = unix_lines + (starts_with(unix_lines, byte_order_mark) ? strlen(byte_order_mark) : 0);
    Entries assignments = {0};
    for (Origin origin = {LAYER_OPTION, path, 1}; rest; origin.line++) {
        const char *line = strsep(&rest, "\r\n");
        line += strspn(line, " \t");
        if (!*line || *line == '#')
            continue;
        AUTO_FREE char *place = origin_text(origin);
        check_form(line, place);
        if (is_typed_by_hand)
            warn_if_meant_for_a_shell(line, place);
        PUSH(&assignments, (Entry){xstrdup(line), origin});
    }
    return assignments;
}
