#include "import/import.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config/values.h"
#include "import/compare.h"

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
    strings_take(&import->warnings,
                 format("%s:%u: %s%s", import->file, line, is_protection ? "PROTECTION LOST: " : "", reason.text));
    import->lost_protection |= is_protection;
}

void items_free(Items *items)
{
    FOR_EACH (item, items)
        free(item->text);
    free(items->items);
}

/* One setting on its way to the INI text. */
typedef struct {
    Import *import;
    KeyId key;
    bool replaces_defaults; /* the list replaces our defaults, so entries that repeat them must stay */
    size_t remarks;
    Buf comments;
    Strings written;
} Conversion;

static void comment(Conversion *conversion, unsigned line, const char *text)
{
    AUTO_FREE char *whole = format("%s:%u: %s", conversion->import->file, line, text);
    AUTO_FREE char *safe = escaped(whole);
    buf_format(&conversion->comments, "; %s\n", safe);
}

static void comment_and_warn(Conversion *conversion, unsigned line, const char *text)
{
    comment(conversion, line, text);
    import_leave_out(conversion->import, line, false, "%s", text);
}

/* The shell tool wrote a range as [ADDRESS]/BITS, and took URL paths, which cannot be seen inside TLS. */
static char *host_rule(Conversion *conversion, const Item *item)
{
    const char *text = item->text, *close = *text == '[' ? strstr(text, "]/") : NULL, *slash = strchr(text, '/');
    Error error;
    if (close)
        return format("%.*s%s", (int)(close - text - 1), text + 1, close + 1);
    AUTO_FREE char *valid = value_check(conversion->key, text, &error);
    AUTO_FREE char *host = slash ? xstrndup(text, (size_t)(slash - text)) : NULL;
    if (valid || !host || conversion->key != KEY_NETWORK_BLOCKLIST || !host[strspn(host, "0123456789.")] ||
        strchr(host, ':'))
        return xstrdup(text);
    AUTO_FREE char *note = format("A URL path cannot be blocked, so all of %s is blocked in place of %s.", host, text);
    comment_and_warn(conversion, item->line, note);
    return take_pointer(&host);
}

/* Each value is checked separately, so that one bad entry does not lose the whole list. */
static char *checked_value(Conversion *conversion, const Item *item, Error *error)
{
    const KeyId key = conversion->key;
    const bool is_host = keys[key].type == TYPE_HOSTS || keys[key].type == TYPE_EXCEPTIONS;
    AUTO_FREE char *value = is_host ? host_rule(conversion, item) : xstrdup(item->text);
    AUTO_FREE char *safe = escaped(value);
    if (!equal(safe, value) || (strchr(value, '"') && strchr(value, '\''))) {
        fail(error, "%s has a value with control bytes, or with both kinds of quote", keys[key].name);
        return NULL;
    }
    return value_check(key, value, error);
}

/* Notes what happened to a value, and returns whether to write it. */
static bool is_kept(Conversion *conversion, unsigned line, const char *value)
{
    const Comparison comparison = compare_with_defaults(conversion->import, conversion->key, value);
    AUTO_FREE char *why = comparison.why;
    AUTO_FREE char *note =
        why ? format("%s %s is %s. %s", keys[conversion->key].name, value,
                     comparison.fate == FATE_WEAKENS ? "kept, and is WEAKER than the default" : "left out", why)
            : NULL;
    if (comparison.fate == FATE_WEAKENS)
        comment_and_warn(conversion, line, note);
    if (comparison.fate == FATE_LEFT_OUT) {
        comment(conversion, line, note);
        conversion->remarks++;
    }
    return comparison.fate == FATE_REDUNDANT ? conversion->replaces_defaults : comparison.fate != FATE_LEFT_OUT;
}

/* At the start of a line, a bare bracket would open a section. */
static void add_written(Conversion *conversion, const char *value)
{
    AUTO_FREE char *text = value_quoted(value);
    strings_take(&conversion->written, *text == '[' && !strchr(text, ':') ? format("'%s'", text) : take_pointer(&text));
}

static void convert_value(Conversion *conversion, const Item *item)
{
    Error error;
    AUTO_FREE char *value = checked_value(conversion, item, &error);
    if (!value)
        import_leave_out(conversion->import, item->line, key_protects(conversion->key), "%s", error.text);
    else if (is_kept(conversion, item->line, value))
        add_written(conversion, value);
}

/* A list of project parents narrows ours, and so does a list of devices without the usual GPUs. */
static bool narrows_defaults(const Import *import, KeyId key, const Items *values)
{
    FOR_EACH (item, values)
        if (key == KEY_DEVICES && entries_have(policy_list(import->ours, key), item->text))
            return false;
    return key == KEY_DEVICES || key == KEY_ALLOWED_PROJECT_PARENTS;
}

/*
 * In the earlier tool, KEY=(...) replaced the defaults. It must not replace ours or what our other files hold, so it
 * becomes "+=". It stays "=", with our defaults repeated, only where it may revoke earlier grants. Returns true for
 * "+=".
 */
static bool keep_defaults(Conversion *conversion, unsigned line, const Items *values)
{
    const Import *import = conversion->import;
    const KeyId key = conversion->key;
    const bool blocks = keys[key].admin == ADMIN_FLOOR && key != KEY_HOME_READONLY;
    const bool takes_back = import->has_entries[key] || import->under.count;
    const bool has_defaults = key_is_list(key) && has_shipped_entries(import, key);
    conversion->replaces_defaults = narrows_defaults(import, key, values);
    if (conversion->replaces_defaults || !key_is_list(key) || keys[key].type == TYPE_ARGUMENTS)
        return false;
    AUTO_FREE char *note =
        format("The %s entries of %s stay.", blocks && takes_back ? "earlier" : "default", keys[key].name);
    if (has_defaults || (takes_back && blocks))
        comment(conversion, line, note);
    AUTO_STRINGS Strings shipped = takes_back && !blocks ? shipped_entries(import, key) : (Strings){0};
    FOR_EACH (entry, &shipped)
        add_written(conversion, *entry);
    return blocks || !takes_back;
}

static void write_out(Import *import, const char *text)
{
    const Strings *headers = &import->headers;
    if (!import->under.count)
        buf_text(&import->top, text);
    FOR_EACH (header, &import->under) {
        if (!headers->count || !equal(headers->items[headers->count - 1], *header)) {
            strings_add(&import->headers, *header);
            buf_format(&import->sections, "\n[%s]\n", *header);
        }
        buf_text(&import->sections, text);
    }
}

void import_setting(Import *import, unsigned line, KeyId key, bool adds, const Items *values)
{
    Conversion conversion = {.import = import, .key = key};
    if (keys[key].flags & NOT_TOP_LEVEL || (!key_is_list(key) && (adds || values->count > 1))) {
        import_leave_out(import, line, key_protects(key), "%s cannot be set in this way here", keys[key].name);
        return;
    }
    adds = adds || keep_defaults(&conversion, line, values);
    FOR_EACH (item, values)
        convert_value(&conversion, item);
    if (conversion.remarks && import->is_for_site && key == KEY_HOME_READONLY)
        comment_and_warn(&conversion, line,
                         "Users can make the entries that are left out of HOME_READONLY writable. To prevent that, add "
                         "them to DENIED_WRITABLE_PATHS.");
    import->remarks += conversion.remarks;
    AUTO_FREE char *all = strings_join(&conversion.written, "\n    ");
    AUTO_BUF Buf text = conversion.comments;
    if (conversion.written.count || (key_is_list(key) && !adds))
        buf_format(&text, "%s %s%s%s\n", keys[key].name, adds ? "+=" : "=", *all ? " " : "", all);
    if (text.size)
        write_out(import, text.data);
    import->has_entries[key] |= conversion.written.count > 0;
    strings_free(&conversion.written);
}

void import_free(Import *import)
{
    buf_free(&import->top);
    buf_free(&import->sections);
    strings_free(&import->under);
    strings_free(&import->headers);
    strings_free(&import->warnings);
}
