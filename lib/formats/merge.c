#include "formats/merge.h"

bool same_value(const Setting *a, const Setting *b)
{
    return a && b ? equal(a->value, b->value) : a == b;
}

static Setting named(const char *key, const Setting *setting)
{
    return (Setting){.key = (char *)key, .value = setting ? setting->value : (char *)""};
}

/* Removing a hook, or the key that switches a sandbox on, can do as much harm as adding a hook. */
static bool is_risky_change(const Risks *risks, const char *key, Versions versions)
{
    const Setting old = named(key, versions.base), new = named(key, versions.changed);
    if (versions.changed && settings_have(&risks->accepted, &new))
        return false;
    return (versions.base && (setting_matches(&old, &risks->patterns) || key_has_pattern(key, &risks->patterns))) ||
           (versions.changed && setting_matches(&new, &risks->patterns));
}

bool merge_wants(Merge *merge, const char *key, Versions versions)
{
    if (same_value(versions.base, versions.changed) || same_value(versions.changed, versions.target) ||
        (merge->removes_nothing && !versions.changed))
        return false;
    if (!merge->only_harmless || !is_risky_change(merge->risks, key, versions))
        return true;
    strings_add_once(&merge->left_out, key);
    return false;
}

const Setting *merge_choose(Merge *merge, Versions versions)
{
    const bool conflicts = !same_value(versions.base, versions.target);
    merge->conflicts += conflicts;
    return conflicts && !merge->overrides ? versions.target : versions.changed;
}

static bool is_sound(const Risks *risks, const char *text)
{
    AUTO_SETTINGS Settings settings = {0};
    return settings_parse(risks->syntax, text, &risks->patterns, &settings);
}

/* The result is checked as any other file would be, so that a mistake in merging cannot let a risky setting through. */
static bool adds_no_risk(const Risks *risks, const char *target, const char *merged)
{
    AUTO_STRINGS Strings undone = {0};
    AUTO_FREE char *clean = settings_undo(risks, target, merged, &undone);
    return clean && !undone.count;
}

char *settings_merge(Merge *merge, const char *base, const char *changed, const char *target)
{
    const Risks *risks = merge->risks;
    AUTO_FREE char *merged =
        is_sound(risks, changed)
            ? (risks->syntax == SYNTAX_JSON ? merge_json : merge_lines)(merge, base, changed, target)
            : NULL;
    if (merged && equal(base, target) && !merge->left_out.count && !merge->removes_nothing) {
        free_at_exit(&merged);
        merged = xstrdup(changed);
    }
    const bool is_good =
        merged && (merge->only_harmless ? adds_no_risk(risks, target, merged) : is_sound(risks, merged));
    return is_good ? take_pointer(&merged) : NULL;
}
