/* Merges the syntaxes that have one statement to a line, under headers: TOML, git's configuration and .env. */
#include <string.h>

#include "base/path.h"
#include "formats/merge.h"
#include "formats/toml.h"

/* Headers and keys can repeat, so each is known by its name and its number among those of that name. */
typedef struct {
    const char *text;
    Settings items;
    Strings tables, ids; /* one for each item */
} Side;

typedef struct {
    Merge *merge;
    Side base, changed, target;
    Buf out;
    size_t copied; /* of the target's text */
} Lines;

static void side_free(Side *side)
{
    settings_free(&side->items);
    strings_free(&side->tables);
    strings_free(&side->ids);
}

static char *numbered(const Strings *taken, const char *name)
{
    for (size_t number = 0;; number++) {
        AUTO_FREE char *id = format("%s\n%zu", name, number);
        if (!strings_have(taken, id))
            return take_pointer(&id);
    }
}

static bool side_read(Side *side, Syntax syntax)
{
    enum { LINES_MAX = MERGED_SETTINGS_MAX / 2 };
    if (!settings_parse(syntax, side->text, &(Strings){0}, &side->items) || side->items.count > LINES_MAX)
        return false;
    for (size_t i = 0; i < side->items.count; i++) {
        const Setting *item = &side->items.items[i];
        AUTO_FREE char *header = xstrndup(item->key, item->table.key_length);
        const bool goes_on = i && item->table.end == item[-1].table.end;
        strings_take(&side->tables, goes_on ? xstrdup(side->tables.items[i - 1]) : numbered(&side->tables, header));
        AUTO_FREE char *name = format("%s\n%s", side->tables.items[i], item->key);
        strings_take(&side->ids, numbered(&side->ids, name));
    }
    return true;
}

static const Setting *find(const Side *side, const char *id)
{
    for (size_t i = 0; i < side->ids.count; i++)
        if (equal(side->ids.items[i], id))
            return &side->items.items[i];
    return NULL;
}

/* The version to write, or NULL for none. */
static const Setting *decide(Lines *lines, const Side *side, size_t index)
{
    const char *id = side->ids.items[index];
    const Versions versions = {find(&lines->base, id), find(&lines->changed, id), find(&lines->target, id)};
    return merge_wants(lines->merge, side->items.items[index].key, versions) ? merge_choose(lines->merge, versions)
                                                                             : versions.target;
}

static bool is_header(const Setting *item)
{
    return item->table.end == item->end;
}

static void copy_target_up_to(Lines *lines, size_t end)
{
    if (end > lines->copied)
        buf_add(&lines->out, lines->target.text + lines->copied, end - lines->copied);
    lines->copied = end > lines->copied ? end : lines->copied;
}

static void add_line(Lines *lines, size_t start, size_t end)
{
    const Buf *out = &lines->out;
    buf_text(&lines->out, out->size && out->data[out->size - 1] != '\n' ? "\n" : "");
    buf_add(&lines->out, lines->changed.text + start, end - start);
    buf_text(&lines->out, lines->changed.text[end - 1] == '\n' ? "" : "\n");
}

static void add_new_items(Lines *lines, const char *table, bool has_header)
{
    const Side *changed = &lines->changed;
    for (size_t i = 0; i < changed->items.count; i++) {
        const Setting *item = &changed->items.items[i];
        if (!equal(changed->tables.items[i], table) || find(&lines->target, changed->ids.items[i]) ||
            !decide(lines, changed, i))
            continue;
        if (!has_header && item->table.end)
            add_line(lines, item->table.start, item->table.end);
        has_header = true;
        if (!is_header(item))
            add_line(lines, item->cut_start, item->cut_end);
    }
}

static void edit_item(Lines *lines, const Setting *item, const Setting *chosen)
{
    if (chosen == item)
        return;
    copy_target_up_to(lines, chosen ? item->start : item->cut_start);
    if (chosen)
        buf_add(&lines->out, lines->changed.text + chosen->start, chosen->end - chosen->start);
    lines->copied = chosen ? item->end : item->cut_end;
}

/* Merges the target's table that starts with that item, and returns the first item of the next. */
static size_t merge_table(Lines *lines, size_t first)
{
    const Side *target = &lines->target;
    const char *table = target->tables.items[first];
    LIST(const Setting *) chosen = {0};
    bool has_keys = strings_have(&lines->changed.tables, table);
    for (size_t i = first; i < target->items.count && equal(target->tables.items[i], table); i++) {
        PUSH(&chosen, decide(lines, target, i));
        has_keys |= chosen.items[chosen.count - 1] != NULL;
    }
    AUTO_FREE const Setting **choices = chosen.items;
    /* Without their header, the keys that stay would belong to the table before. */
    for (size_t i = 0; i < chosen.count; i++)
        if (!has_keys || !is_header(&target->items.items[first + i]))
            edit_item(lines, &target->items.items[first + i], choices[i]);
    const size_t end = target->items.items[first + chosen.count - 1].end;
    const char *line_end = strchr(target->text + end, '\n');
    copy_target_up_to(lines, line_end ? (size_t)(line_end + 1 - target->text) : strlen(target->text));
    add_new_items(lines, table, true);
    return first + chosen.count;
}

/* Keys that have no header must come first, and new tables go last. */
static void add_new_tables(Lines *lines, bool with_header)
{
    const Side *changed = &lines->changed;
    for (size_t i = 0; i < changed->items.count; i++) {
        const char *table = changed->tables.items[i];
        if ((changed->items.items[i].table.end != 0) == with_header && !strings_have(&lines->target.tables, table) &&
            (!i || !equal(changed->tables.items[i - 1], table)))
            add_new_items(lines, table, false);
    }
}

static char *array_text(const Side *side, const char *name)
{
    Buf text = {0};
    FOR_EACH (item, &side->items)
        if (path_within(item->key, name))
            buf_format(&text, "%s=%s\n", item->key, item->value);
    return buf_take(&text);
}

/* The entries of a TOML [[array]] are known only by their order. If both sides changed one, they cannot be paired. */
static bool has_disputed_array(const Lines *lines, const Side *side)
{
    FOR_EACH (item, &side->items) {
        if (!starts_with(side->text + item->start, "[["))
            continue;
        AUTO_FREE char *base = array_text(&lines->base, item->key);
        AUTO_FREE char *changed = array_text(&lines->changed, item->key);
        AUTO_FREE char *target = array_text(&lines->target, item->key);
        if (!equal(base, changed) && !equal(base, target) && !equal(changed, target))
            return true;
    }
    return false;
}

static char *write_merged(Lines *lines)
{
    const char *target = lines->target.text;
    copy_target_up_to(lines, starts_with(target, "\ufeff") ? strlen("\ufeff") : 0);
    add_new_tables(lines, false);
    for (size_t i = 0; i < lines->target.items.count;)
        i = merge_table(lines, i);
    copy_target_up_to(lines, strlen(target));
    add_new_tables(lines, true);
    return buf_take(&lines->out);
}

char *merge_lines(Merge *merge, const char *base, const char *changed, const char *target)
{
    Lines lines = {.merge = merge, .base.text = base, .changed.text = changed, .target.text = target};
    const Syntax syntax = merge->risks->syntax;
    const bool can_merge = side_read(&lines.base, syntax) && side_read(&lines.changed, syntax) &&
                           side_read(&lines.target, syntax) && !has_disputed_array(&lines, &lines.base) &&
                           !has_disputed_array(&lines, &lines.changed);
    AUTO_FREE char *merged = can_merge ? write_merged(&lines) : NULL;
    side_free(&lines.base);
    side_free(&lines.changed);
    side_free(&lines.target);
    const bool mixes_sides = !equal(base, target) && !equal(base, changed);
    return merged && syntax == SYNTAX_TOML && mixes_sides && !toml_is_consistent(merged) ? NULL : take_pointer(&merged);
}
