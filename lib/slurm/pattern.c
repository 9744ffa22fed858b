#include "slurm/pattern.h"

#include <stdlib.h>
#include <string.h>

#include "base/environment.h"

enum { WIDTH_MAX = 10 };

#define BATCH_STEP_ID "-5"

static const struct {
    char letter;
    bool padded;
    const char *variable, *second_variable, *fallback;
} fields[] = {
    {'A', true, "SLURM_ARRAY_JOB_ID", "SLURM_JOB_ID", "0"},
    {'a', true, "SLURM_ARRAY_TASK_ID", NULL, "4294967294"},
    {'b', true, "SLURM_ARRAY_TASK_ID", NULL, "4294967294"},
    {'J', true, "SLURM_JOB_ID", NULL, "0"},
    {'j', true, "SLURM_JOB_ID", NULL, "0"},
    {'N', false, "SLURMD_NODENAME", NULL, "node"},
    {'n', true, "SLURM_NODEID", NULL, "0"},
    {'r', true, "SLURM_RESTART_COUNT", NULL, "0"},
    {'S', false, "SLURM_JOB_SLUID", NULL, "0"},
    {'s', true, "SLURM_STEP_ID", NULL, "batch"},
    {'t', true, "SLURM_PROCID", NULL, "0"},
    {'u', false, "SLURM_JOB_USER", NULL, "user"},
    {'x', false, "SLURM_JOB_NAME", NULL, "job"},
};

/* In 26.05 a batch script has a step id too. */
static const char *value_of(const Strings *env, const char *variable)
{
    const char *value = env_get(env, variable);
    return value && equal(variable, "SLURM_STEP_ID") && equal(value, BATCH_STEP_ID) ? NULL : value;
}

static bool add_field(Buf *out, char letter, size_t width, const Strings *env)
{
    for (size_t i = 0; i < COUNT(fields); i++) {
        if (fields[i].letter != letter)
            continue;
        const char *value = value_of(env, fields[i].variable);
        if (!value && fields[i].second_variable)
            value = env_get(env, fields[i].second_variable);
        if (!value || (letter == 'b' && !*value))
            value = fields[i].fallback;
        if (letter == 'b')
            value += strlen(value) - 1;
        for (size_t length = strlen(value); fields[i].padded && !equal(value, "batch") && length < width; length++)
            buf_text(out, "0");
        buf_text(out, value);
        if (letter == 'J' && value_of(env, "SLURM_STEP_ID"))
            buf_format(out, ".%s", env_get(env, "SLURM_STEP_ID"));
        return true;
    }
    return false;
}

/* A backslash anywhere turns every pattern off, and is itself dropped unless doubled. */
static char *without_backslashes(const char *pattern)
{
    Buf out = {0};
    for (; *pattern; pattern++)
        if (*pattern != '\\' || pattern[1] == '\\')
            buf_add(&out, *pattern == '\\' ? pattern++ : pattern, 1);
    return buf_take(&out);
}

char *pattern_expand(const char *pattern, const Strings *env)
{
    if (strchr(pattern, '\\'))
        return without_backslashes(pattern);
    Buf out = {0};
    for (; *pattern; pattern++) {
        if (*pattern == '%') {
            const size_t digits = strspn(pattern + 1, "0123456789");
            const size_t width = digits ? strtoul(pattern + 1, NULL, 10) : 0;
            if (add_field(&out, pattern[digits + 1], width < WIDTH_MAX ? width : WIDTH_MAX, env)) {
                pattern += digits + 1;
                continue;
            }
            pattern += pattern[1] == '%';
        }
        buf_add(&out, pattern, 1);
    }
    return buf_take(&out);
}

char *pattern_within(const char *pattern, const char *dir)
{
    if (pattern[0] == '/')
        return xstrdup(pattern);
    AUTO_FREE char *literal = strchr(pattern, '\\') ? replaced(dir, "\\", "\\\\") : replaced(dir, "%", "%%");
    return format("%s%s%s", literal, ends_with(dir, "/") ? "" : "/", pattern);
}
