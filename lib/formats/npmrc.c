/* .npmrc, as npm's package "ini" reads it. */
#include "base/environment.h"
#include "formats/tool_files.h"

/* Outside quotes, ';' and '#' start a comment unless a backslash comes first. */
static char *plain_text(const char *start, size_t length)
{
    AUTO_FREE char *text = trimmed(start, length);
    const size_t size = strlen(text);
    const bool is_quoted = size > 1 && strchr("\"'", *text) && text[size - 1] == *text;
    const char *const escapes = !is_quoted ? "\\;#" : *text == '"' ? "\\\"/" : "";
    AUTO_BUF Buf out = {0};
    buf_text(&out, "");
    for (const char *at = text + is_quoted; at < text + size - is_quoted && (is_quoted || !strchr(";#", *at)); at++) {
        at += *at == '\\' && at[1] && strchr(escapes, at[1]);
        buf_add(&out, at, 1);
    }
    return trimmed(out.data, out.size);
}

void npmrc_read(const char *text, Strings *settings)
{
    AUTO_STRINGS Strings lines = settings_lines(text);
    FOR_EACH (line, &lines) {
        const char *sign = strchr(*line, '=');
        /* What follows belongs to a section, which npm does not look in. */
        if (**line == '[' && !sign)
            return;
        AUTO_FREE char *name = sign ? plain_text(*line, (size_t)(sign - *line)) : NULL;
        AUTO_FREE char *value = sign ? plain_text(sign + 1, strlen(sign + 1)) : NULL;
        if (name && *name)
            env_set(settings, name, value);
    }
}

char *npmrc_expanded(const char *text, const Strings *env, Strings *used)
{
    AUTO_BUF Buf out = {0};
    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}')); text = end + 1) {
        const bool is_escaped = start > text && start[-1] == '\\', is_optional = end[-1] == '?';
        buf_add(&out, text, (size_t)(start - text) - is_escaped);
        if (is_escaped) {
            buf_add(&out, start, (size_t)(end + 1 - start));
            continue;
        }
        AUTO_FREE char *name = xstrndup(start + 2, (size_t)(end - start - 2) - is_optional);
        const char *value = env_get(env, name);
        if (!value && !is_optional)
            return NULL;
        buf_text(&out, value ? value : "");
        strings_add_once(used, name);
    }
    buf_text(&out, text);
    return buf_take(&out);
}
