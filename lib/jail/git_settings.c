#include "jail/git_settings.h"

#include <string.h>

#include "base/path.h"

/* This form is understood by every version of git. */
char *git_parameter(const char *key, const char *value)
{
    AUTO_FREE char *quoted = replaced(value, "'", "'\\''");
    return format("'%s=%s'", key, quoted);
}

char *git_parameters_join(const char *first, const char *second)
{
    first = first ? first : "";
    second = second ? second : "";
    return format("%s%s%s", first, *first && *second ? " " : "", second);
}

static char *include(const char *run_dir, const char *name)
{
    AUTO_FREE char *path = path_join(run_dir, name);
    return git_parameter("include.path", path);
}

char *git_includes(const char *run_dir, bool with_ignoring)
{
    AUTO_FREE char *settings = include(run_dir, GIT_SETTINGS_NAME);
    AUTO_FREE char *ignoring = with_ignoring ? include(run_dir, GIT_IGNORING_NAME) : NULL;
    return git_parameters_join(settings, ignoring);
}

char *git_pattern(const char *path)
{
    Buf pattern = {0};
    for (const char *at = path; *at; at++) {
        if (strchr("\\*?[!#\"", *at))
            buf_text(&pattern, "\\");
        buf_add(&pattern, strchr(" \t\r\n", *at) ? "?" : at, 1);
    }
    return buf_take(&pattern);
}
