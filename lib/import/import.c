#include "import/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "config/values.h"

bool key_protects(KeyId key)
{
    return keys[key].admin != ADMIN_FREE;
}

unsigned line_at(const char *text, const char *place)
{
    unsigned line = 1;
    for (; (text = memchr(text, '\n', (size_t)(place - text))); text++)
        line++;
    return line;
}

void import_leave_out(Import *import, unsigned line, bool is_protection, const char *why, ...)
{
    Error reason;
    va_list arguments;
    va_start(arguments, why);
    vsnprintf(reason.text, sizeof reason.text, why, arguments);
    va_end(arguments);
    strings_take(&import->left_out,
                 format("%s:%u: %s%s", import->file, line, is_protection ? "PROTECTION LOST: " : "", reason.text));
    import->lost_protection |= is_protection;
}

static Buf *open_section(Import *import)
{
    const Strings *headers = &import->headers;
    if (!import->section)
        return &import->top;
    if (!headers->count || !equal(headers->items[headers->count - 1], import->section)) {
        strings_add(&import->headers, import->section);
        buf_format(&import->sections, "\n[%s]\n", import->section);
    }
    return &import->sections;
}

/* Each value is checked by itself, so that one bad entry does not take its list along. */
static char *written_value(KeyId key, const char *value, Error *error)
{
    AUTO_FREE char *safe = escaped(value);
    AUTO_FREE char *checked = value_check(key, value, error);
    if (!equal(safe, value) || (strchr(value, '"') && strchr(value, '\''))) {
        fail(error, "%s has a value with control bytes, or with both kinds of quote", keys[key].name);
        return NULL;
    }
    return checked ? value_quoted(checked) : NULL;
}

void import_setting(Import *import, unsigned line, KeyId key, bool adds, const Strings *values)
{
    AUTO_STRINGS Strings written = {0};
    if (keys[key].flags & (IN_AGENT | IN_GROUP | IN_CREDENTIAL) || (!key_is_list(key) && (adds || values->count > 1))) {
        import_leave_out(import, line, key_protects(key), "%s cannot be set in this way here", keys[key].name);
        return;
    }
    FOR_EACH (value, values) {
        Error error;
        char *text = written_value(key, *value, &error);
        if (text)
            strings_take(&written, text);
        else
            import_leave_out(import, line, key_protects(key), "%s", error.text);
    }
    AUTO_FREE char *all = strings_join(&written, "\n    ");
    if (written.count || (key_is_list(key) && !adds))
        buf_format(open_section(import), "%s %s%s%s\n", keys[key].name, adds ? "+=" : "=", *all ? " " : "", all);
}

void import_free(Import *import)
{
    buf_free(&import->top);
    buf_free(&import->sections);
    strings_free(&import->headers);
    strings_free(&import->left_out);
}
