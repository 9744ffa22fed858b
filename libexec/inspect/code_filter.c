/*
 * The filter for settings empties every value that has a secret's name, which would break `token=$1` or
 * `def f(password=None)`. Hooks that look for secrets are full of those. So in code only a literal counts.
 */
#include <string.h>

#include "pointers.h"
#include "policy/redact.h"
#include "policy/tokens.h"

enum { SHORTEST_SECRET = 6 };

/* The length of the literal that starts at `at`, or 0. */
static size_t literal_length(const char *at)
{
    const size_t quoted = strchr("\"'", at[-1]) ? strcspn(at, (char[]){at[-1], '\0'}) : 0;
    const size_t bare = strcspn(at, " \t;\"'");
    if (quoted)
        return *at == '$' || *at == '`' ? 0 : quoted;
    return at[-1] == '=' && strcspn(at, "$`()[,") >= bare ? bare : 0;
}

static bool loses_literal(const char *line, const char *clean)
{
    for (const char *at = line + (*line != '\0'); *at; at++) {
        const size_t length = literal_length(at);
        if (length >= SHORTEST_SECRET && !memmem(clean, strlen(clean), at, length))
            return true;
    }
    return false;
}

static size_t count_lines(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

char *code_without_secrets(const Policy *policy, const char *code)
{
    AUTO_FREE char *clean = without_secrets(policy, code);
    if (equal(clean, code) || count_lines(clean) != count_lines(code))
        return take_pointer(&clean);
    AUTO_FREE char *copy = xstrdup(code);
    char *lines = copy, *clean_lines = clean;
    Buf out = {0};
    while (lines) {
        const char *line = strsep(&lines, "\n"), *cleaned = strsep(&clean_lines, "\n");
        const bool had_secret = !equal(line, cleaned) && (strstr(cleaned, SECRET_REMOVED) || strstr(line, "://") ||
                                                          loses_literal(line, cleaned));
        buf_format(&out, "%s%s", had_secret ? cleaned : line, lines ? "\n" : "");
    }
    return buf_take(&out);
}
