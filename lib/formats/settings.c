#include "formats/settings.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define ANY_DEPTH "**/"

enum { UNDO_MAX = 200 };

bool settings_parse(Syntax syntax, const char *text, const Strings *patterns, Settings *settings)
{
    static bool (*const parsers[])(const char *, Settings *) = {
        [SYNTAX_GIT] = parse_git, [SYNTAX_TOML] = parse_toml, [SYNTAX_ENV] = parse_env};
    return syntax == SYNTAX_JSON ? parse_json(text, patterns, settings) : parsers[syntax](text, settings);
}

void settings_free(Settings *settings)
{
    FOR_EACH (setting, settings) {
        free(setting->key);
        free(setting->value);
    }
    free(settings->items);
    *settings = (Settings){0};
}

void key_append(Buf *key, const char *part)
{
    AUTO_FREE char *plain = replaced(part, "/", "%");
    buf_format(key, "%s%s", key->size ? "/" : "", *plain ? plain : "%");
}

static bool pattern_leads_from(const char *key, const char *pattern)
{
    for (const char *slash = strchr(pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
        AUTO_FREE char *start = xstrndup(pattern, (size_t)(slash - pattern));
        if (fnmatch(start, key, FNM_PATHNAME) == 0)
            return true;
    }
    return false;
}

bool key_leads_to(const char *key, const Strings *patterns)
{
    FOR_EACH (pattern, patterns)
        if (starts_with(*pattern, ANY_DEPTH) || pattern_leads_from(key, *pattern))
            return true;
    return false;
}

static bool key_matches(const char *pattern, const char *key)
{
    if (!starts_with(pattern, ANY_DEPTH))
        return fnmatch(pattern, key, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
    const char *slash = strchr(key, '/');
    return key_matches(pattern + strlen(ANY_DEPTH), key) || (slash && key_matches(pattern, slash + 1));
}

/* The objects in an array, and TOML's inline tables, are not entered. They could hide a key, so they count as a match.
 */
static bool may_hide_match(const char *pattern, const Setting *setting)
{
    const char *value = setting->value;
    if (!*value || !strchr("{[", *value) || strlen(value) <= strlen("{}"))
        return false;
    return starts_with(pattern, ANY_DEPTH) ? strchr(value, '{') != NULL : pattern_leads_from(setting->key, pattern);
}

static bool pattern_matches(const char *pattern, const Setting *setting)
{
    if (equal(pattern, "!"))
        return strstr(setting->value, "\"!") != NULL;
    const char *wanted = strchr(pattern, '=');
    AUTO_FREE char *key = xstrndup(pattern, strcspn(pattern, "="));
    return (key_matches(key, setting->key) && (!wanted || fnmatch(wanted + 1, setting->value, 0) == 0)) ||
           may_hide_match(pattern, setting);
}

bool setting_matches(const Setting *setting, const Strings *patterns)
{
    FOR_EACH (pattern, patterns)
        if (pattern_matches(*pattern, setting))
            return true;
    /* Escapes in a TOML key are not decoded, so it could be any key. */
    return strchr(setting->key, '\\') != NULL;
}

bool key_is_named(const char *key, const Strings *patterns)
{
    return setting_matches(&(Setting){.key = (char *)key, .value = (char *)""}, patterns);
}

bool key_has_pattern(const char *key, const Strings *patterns)
{
    FOR_EACH (pattern, patterns) {
        AUTO_FREE char *name = xstrndup(*pattern, strcspn(*pattern, "="));
        if (key_matches(name, key))
            return true;
    }
    return false;
}

bool settings_have(const Settings *settings, const Setting *wanted)
{
    FOR_EACH (setting, settings)
        if (equal(setting->key, wanted->key) && equal(setting->value, wanted->value))
            return true;
    return false;
}

static bool is_risky(const Risks *risks, const Setting *setting)
{
    return setting_matches(setting, &risks->patterns) && !settings_have(&risks->accepted, setting);
}

static const Setting *first_new(const Risks *risks, const Settings *now, const Settings *old)
{
    /* Searches from the end, so that a TOML table's keys are removed before its header. */
    for (size_t i = now->count; i--;)
        if (is_risky(risks, &now->items[i]) && !settings_have(old, &now->items[i]))
            return &now->items[i];
    return NULL;
}

static const Setting *last_with_key(const Settings *settings, const char *key)
{
    for (size_t i = settings->count; i--;)
        if (equal(settings->items[i].key, key))
            return &settings->items[i];
    return NULL;
}

/* Of a key that is set twice the last value counts. So moving or deleting a line can bring an earlier value into force.
 */
static bool revives_value(const Risks *risks, const Settings *now, const Settings *old, Strings *keys)
{
    FOR_EACH (setting, now) {
        const Setting *former = is_risky(risks, setting) ? last_with_key(old, setting->key) : NULL;
        if (former && last_with_key(now, setting->key) == setting && !equal(former->value, setting->value)) {
            strings_add_once(keys, setting->key);
            return true;
        }
    }
    return false;
}

static char *undo_one(const char *before, const Settings *old, const char *text, const Settings *now,
                      const Setting *added, bool may_restore)
{
    Buf out = {0};
    FOR_EACH (former, old) {
        if (may_restore && equal(former->key, added->key) && !settings_have(now, former)) {
            buf_add(&out, text, added->start);
            buf_add(&out, before + former->start, former->end - former->start);
            buf_text(&out, text + added->end);
            return buf_take(&out);
        }
    }
    buf_add(&out, text, added->cut_start);
    buf_text(&out, text + added->cut_end);
    return buf_take(&out);
}

char *settings_undo(const Risks *risks, const char *before, const char *text, Strings *undone)
{
    AUTO_SETTINGS Settings old = {0};
    AUTO_FREE char *current = xstrdup(text);
    if (!settings_parse(risks->syntax, before, &risks->patterns, &old))
        settings_free(&old);
    for (int round = 0; round < UNDO_MAX; round++) {
        AUTO_SETTINGS Settings now = {0};
        if (!settings_parse(risks->syntax, current, &risks->patterns, &now))
            return NULL;
        const Setting *added = first_new(risks, &now, &old);
        if (!added)
            return revives_value(risks, &now, &old, undone) ? NULL : take_pointer(&current);
        AUTO_FREE char *previous = current;
        current = undo_one(before, &old, previous, &now, added, !strings_have(undone, added->key));
        strings_add_once(undone, added->key);
    }
    return NULL;
}
