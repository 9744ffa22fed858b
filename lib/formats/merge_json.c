/* Merges JSON: objects member by member, and arrays that both sides changed element by element. */
#include <ctype.h>
#include <string.h>

#include "formats/merge.h"

/* One version of an object or array. */
typedef struct {
    char *text;
    Settings items;
    size_t close;
} Side;

typedef struct {
    Side base, changed, target;
    Buf out;
    size_t written; /* items */
} Level;

static void level_free(Level *level)
{
    Side *const sides[] = {&level->base, &level->changed, &level->target};
    for (size_t i = 0; i < COUNT(sides); i++) {
        free_at_exit(&sides[i]->text);
        settings_free(&sides[i]->items);
    }
    buf_free(&level->out);
}
#define AUTO_LEVEL __attribute__((cleanup(level_free)))

/* Takes over the texts. */
static bool level_read(Level *level, char *base, char *changed, char *target)
{
    *level = (Level){.base.text = base, .changed.text = changed, .target.text = target};
    Side *const sides[] = {&level->base, &level->changed, &level->target};
    for (size_t i = 0; i < COUNT(sides); i++)
        if (!parse_json_level(sides[i]->text, &sides[i]->items, &sides[i]->close) ||
            sides[i]->items.count > MERGED_SETTINGS_MAX || sides[i]->text[sides[i]->close] != base[level->base.close])
            return false;
    return true;
}

/* The value as it is written, or `otherwise` if there is no item. The caller frees. */
static char *written(const Side *side, const Setting *item, const char *otherwise)
{
    if (item)
        return xstrndup(side->text + item->value_start, item->end - item->value_start);
    return otherwise ? xstrdup(otherwise) : NULL;
}

static size_t blanks_before(const char *text, size_t at)
{
    size_t count = 0;
    while (count < at && isspace((unsigned char)text[at - count - 1]))
        count++;
    return count;
}

static void copy_span(Buf *out, const Side *side, size_t start, size_t end)
{
    buf_add(out, side->text + start, end - start);
}

/* Up to the first item, or the last bracket if there is none. */
static void write_head(Level *level)
{
    const Side *target = &level->target;
    copy_span(&level->out, target, 0, target->items.count ? target->items.items->start : target->close);
}

/* An item of the target keeps the comma and comments before it. A new one keeps its indentation. */
static void write_item(Level *level, const Side *side, const Setting *item, const char *value)
{
    if (side == &level->target && level->written) {
        copy_span(&level->out, side, item[-1].end, item->start);
    } else if (side != &level->target && (level->written || !level->target.items.count)) {
        buf_text(&level->out, level->written ? "," : "");
        copy_span(&level->out, side, item->start - blanks_before(side->text, item->start), item->start);
    }
    copy_span(&level->out, side, item->start, item->value_start);
    buf_text(&level->out, value);
    level->written++;
}

static char *finish(Level *level)
{
    const Side *target = &level->target, *changed = &level->changed;
    if (level->written && target->items.count)
        copy_span(&level->out, target, target->items.items[target->items.count - 1].end, target->close);
    else if (level->written)
        copy_span(&level->out, changed, changed->close - blanks_before(changed->text, changed->close), changed->close);
    buf_text(&level->out, target->text + target->close);
    return buf_take(&level->out);
}

/* Two jails that each add to a list, such as the allowed commands, both keep their entry. */
static char *merge_arrays(Level *level)
{
    write_head(level);
    FOR_EACH (item, &level->target.items) {
        AUTO_FREE char *value = written(&level->target, item, NULL);
        if (!settings_have(&level->base.items, item) || settings_have(&level->changed.items, item))
            write_item(level, &level->target, item, value);
    }
    FOR_EACH (item, &level->changed.items) {
        AUTO_FREE char *value = written(&level->changed, item, NULL);
        if (!settings_have(&level->base.items, item) && !settings_have(&level->target.items, item))
            write_item(level, &level->changed, item, value);
    }
    return finish(level);
}

/* Of two members with one name, programs use the last. */
static const Setting *member(const Side *side, const char *name)
{
    for (size_t i = side->items.count; i--;)
        if (equal(side->items.items[i].key, name))
            return &side->items.items[i];
    return NULL;
}

static bool all_start_with(Versions versions, char bracket)
{
    return (!versions.base || *versions.base->value == bracket) &&
           (!versions.changed || *versions.changed->value == bracket) &&
           (!versions.target || *versions.target->value == bracket);
}

static bool read_inner(Level *inner, const Level *outer, Versions versions, const char *empty)
{
    return level_read(inner, written(&outer->base, versions.base, empty),
                      written(&outer->changed, versions.changed, empty),
                      written(&outer->target, versions.target, empty));
}

static char *merge_objects(Merge *merge, const char *key, Level *level);

/* An object that ends up empty is left out, unless the changed version has it so. */
static bool merge_inner_object(Merge *merge, const char *key, const Level *outer, Versions versions, char **value)
{
    AUTO_LEVEL Level inner;
    if (!read_inner(&inner, outer, versions, "{}") || !(*value = merge_objects(merge, key, &inner)))
        return false;
    if (!inner.written && (!versions.changed || (!versions.target && inner.changed.items.count)))
        free_at_exit(&(char *){take_pointer(value)});
    return true;
}

/* Sets `value` to the member's merged text, or to NULL if it is to be left out. */
static bool merge_member(Merge *merge, const char *parent, const Level *level, const char *name, char **value)
{
    const Versions versions = {member(&level->base, name), member(&level->changed, name), member(&level->target, name)};
    AUTO_FREE char *key = format("%s%s%s", parent, *parent ? "/" : "", name);
    if (!same_value(versions.base, versions.changed) && all_start_with(versions, '{') &&
        !key_is_named(key, &merge->risks->patterns))
        return merge_inner_object(merge, key, level, versions, value);
    const bool is_wanted = merge_wants(merge, key, versions);
    if (is_wanted && versions.changed && versions.target && all_start_with(versions, '[') &&
        !same_value(versions.base, versions.target)) {
        AUTO_LEVEL Level inner;
        return read_inner(&inner, level, versions, "[]") && (*value = merge_arrays(&inner));
    }
    const Setting *chosen = is_wanted ? merge_choose(merge, versions) : versions.target;
    *value = written(chosen == versions.target ? &level->target : &level->changed, chosen, NULL);
    return true;
}

static char *merge_objects(Merge *merge, const char *key, Level *level)
{
    const Side *const sides[] = {&level->target, &level->changed};
    write_head(level);
    for (size_t i = 0; i < COUNT(sides); i++) {
        FOR_EACH (item, &sides[i]->items) {
            const bool counts = member(sides[i], item->key) == item && (!i || !member(&level->target, item->key));
            AUTO_FREE char *value = counts || i ? NULL : written(sides[i], item, NULL);
            if (counts && !merge_member(merge, key, level, item->key, &value))
                return NULL;
            if (value)
                write_item(level, sides[i], item, value);
        }
    }
    return finish(level);
}

static char *whole_text(const char *text)
{
    return xstrdup(text[strspn(text, " \t\r\n")] ? text : "{}\n");
}

char *merge_json(Merge *merge, const char *base, const char *changed, const char *target)
{
    AUTO_LEVEL Level level;
    const bool is_read = level_read(&level, whole_text(base), whole_text(changed), whole_text(target));
    return is_read && level.base.text[level.base.close] == '}' ? merge_objects(merge, "", &level) : NULL;
}
