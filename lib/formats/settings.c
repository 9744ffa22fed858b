#include "formats/settings.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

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

bool key_leads_to(const char *key, const Strings *patterns)
{
    FOR_EACH (pattern, patterns) {
        for (const char *slash = strchr(*pattern, '/'); slash; slash = strchr(slash + 1, '/')) {
            AUTO_FREE char *start = xstrndup(*pattern, (size_t)(slash - *pattern));
            if (fnmatch(start, key, FNM_PATHNAME) == 0)
                return true;
        }
    }
    return false;
}

bool setting_matches(const Setting *setting, const Strings *patterns)
{
    FOR_EACH (pattern, patterns) {
        const char *wanted = strchr(*pattern, '=');
        AUTO_FREE char *key = xstrndup(*pattern, strcspn(*pattern, "="));
        if (equal(*pattern, "!") ? strstr(setting->value, "\"!") != NULL
                                 : fnmatch(key, setting->key, FNM_PATHNAME | FNM_LEADING_DIR) == 0 &&
                                       (!wanted || fnmatch(wanted + 1, setting->value, 0) == 0))
            return true;
    }
    /* Inline tables and escapes in keys are not decoded. They could hide a guarded key, so they count as a match. */
    return strchr(setting->key, '\\') || (*setting->value && strchr("{[", *setting->value) &&
                                          strlen(setting->value) > 2 && key_leads_to(setting->key, patterns));
}

static bool has(const Settings *settings, const Setting *wanted)
{
    FOR_EACH (setting, settings)
        if (equal(setting->key, wanted->key) && equal(setting->value, wanted->value))
            return true;
    return false;
}

static const Setting *first_new(const Settings *now, const Settings *old, const Strings *patterns)
{
    /* Searches from the end, so that a TOML table's keys are removed before its header. */
    for (size_t i = now->count; i--;)
        if (setting_matches(&now->items[i], patterns) && !has(old, &now->items[i]))
            return &now->items[i];
    return NULL;
}

static char *undo_one(const char *before, const Settings *old, const char *text, const Settings *now,
                      const Setting *added, bool may_restore)
{
    Buf out = {0};
    FOR_EACH (former, old) {
        if (may_restore && equal(former->key, added->key) && !has(now, former)) {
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

char *settings_undo(Syntax syntax, const char *before, const char *text, const Strings *patterns, Strings *undone)
{
    AUTO_SETTINGS Settings old = {0};
    AUTO_FREE char *current = xstrdup(text);
    if (!settings_parse(syntax, before, patterns, &old))
        settings_free(&old);
    for (int round = 0; round < UNDO_MAX; round++) {
        AUTO_SETTINGS Settings now = {0};
        if (!settings_parse(syntax, current, patterns, &now))
            return NULL;
        const Setting *added = first_new(&now, &old, patterns);
        if (!added)
            return take_pointer(&current);
        AUTO_FREE char *previous = current;
        current = undo_one(before, &old, previous, &now, added, !strings_have(undone, added->key));
        strings_add_once(undone, added->key);
    }
    return NULL;
}
