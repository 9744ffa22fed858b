/* Shows a change that the guard has set aside. A jail wrote it, so nothing is left out and everything is escaped. */
#include "slot_diff.h"

#include <string.h>

#include "base/files.h"

/* How far ahead a line is looked for. A line beyond that shows as removed and added. */
enum { REACH = 200 };

static Strings lines_of(const Sample *sample)
{
    AUTO_BUF Buf text = {0};
    buf_text(&text, sample->found == FOUND_LINK ? "a link to " : "");
    for (size_t at = 0; at < sample->content.size; at += strlen(sample->content.data + at) + 1) {
        buf_text(&text, at ? "\\x00" : "");
        buf_text(&text, sample->content.data + at);
    }
    return split(text.data, "\n");
}

static void add_lines(Buf *out, char sign, const Strings *lines, size_t *next, size_t end)
{
    for (; *next < end; ++*next) {
        AUTO_FREE char *spaced = replaced(lines->items[*next], "\t", "    ");
        AUTO_FREE char *safe = escaped(spaced);
        buf_format(out, "%c %s\n", sign, safe);
    }
}

/* Finds the nearest pair of equal lines from `old` and `new` on, or moves both on by a line. */
static bool find_common(const Strings *before, const Strings *after, size_t *old, size_t *new)
{
    for (size_t distance = 0; distance < REACH; distance++) {
        for (size_t i = *old, j = *new + distance; i <= *old + distance &&i < before->count; i++, j--) {
            if (j < after->count && equal(before->items[i], after->items[j])) {
                *old = i;
                *new = j;
                return true;
            }
        }
    }
    *old += *old < before->count;
    *new += *new < after->count;
    return false;
}

/* Lines are matched in order, so a line that has only moved shows too. */
static void add_difference(Buf *out, const Strings *before, const Strings *after)
{
    size_t old = 0, new = 0, shown_old = 0, shown_new = 0;
    while (old < before->count && new < after->count) {
        if (!find_common(before, after, &old, &new))
            continue;
        add_lines(out, '-', before, &shown_old, old);
        add_lines(out, '+', after, &shown_new, new);
        shown_old = ++old;
        shown_new = ++new;
    }
    add_lines(out, '-', before, &shown_old, before->count);
    add_lines(out, '+', after, &shown_new, after->count);
}

static const char *remark(const Slot *slot)
{
    if (slot->theirs.found == FOUND_NOTHING)
        return " (removed)";
    if (!slot->theirs.whole)
        return " (a directory, or too large to show)";
    return slot->theirs.found == FOUND_FILE && slot->theirs.mode & ~slot->ours.mode & S_IXUSR ? " (executable)" : "";
}

void print_slot(const Slot *slot)
{
    AUTO_BUF Buf out = {0};
    AUTO_FREE char *safe = escaped(slot->theirs.what.path);
    AUTO_STRINGS Strings before = lines_of(&slot->ours);
    AUTO_STRINGS Strings after = lines_of(&slot->theirs);
    buf_format(&out, "%s%s\n", safe, remark(slot));
    add_difference(&out, &before, &after);
    print_out(&out);
}
