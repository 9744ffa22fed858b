#include "site/tally.h"

#include <stdlib.h>

#include "base/system.h"

enum { SLOTS_PER_ITEM = 2, CLASS_COUNT = 65 };

#define CUT_MARK "..."

Tally tally_new(size_t most)
{
    Tally tally = {.rows = xmalloc(most * sizeof(TallyRow)),
                   .most = most,
                   .slots = xmalloc(SLOTS_PER_ITEM * most * sizeof(uint32_t))};
    random_bytes(tally.key, sizeof tally.key);
    return tally;
}

void tally_free(Tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        free(tally->rows[i].name);
    free(tally->rows);
    free(tally->slots);
}

/* The slot of the row with that hash, or the free one for it. The hash is keyed, so nobody can make two rows collide.
 */
static uint32_t *slot_for(const Tally *tally, uint64_t hash)
{
    const size_t size = SLOTS_PER_ITEM * tally->most;
    size_t at = hash % size;
    while (tally->slots[at] && tally->rows[tally->slots[at] - 1].hash != hash)
        at = at + 1 < size ? at + 1 : 0;
    return &tally->slots[at];
}

/* The number of bits in the row's total. */
static size_t class_of(const TallyRow *row)
{
    const uint64_t total = row->figures[FIGURE_RUNS] + row->figures[FIGURE_JOB_RUNS] + row->figures[FIGURE_TIMES];
    return total ? 64 - (size_t)__builtin_clzll(total) : 0;
}

/* Takes linear time, unlike a sort. Within a class the oldest rows go first. */
static void forget_half(Tally *tally)
{
    size_t to_forget[CLASS_COUNT] = {0}, left = (tally->count + 1) / 2, kept = 0;
    for (size_t i = 0; i < tally->count; i++)
        to_forget[class_of(&tally->rows[i])]++;
    for (size_t class = 0; class < CLASS_COUNT; class ++) {
        to_forget[class] = to_forget[class] < left ? to_forget[class] : left;
        left -= to_forget[class];
    }
    memset(tally->slots, 0, SLOTS_PER_ITEM * tally->most * sizeof *tally->slots);
    for (size_t i = 0; i < tally->count; i++) {
        const TallyRow row = tally->rows[i];
        if (to_forget[class_of(&row)]) {
            to_forget[class_of(&row)]--;
            free(row.name);
            continue;
        }
        tally->rows[kept++] = row;
        *slot_for(tally, row.hash) = (uint32_t)kept;
    }
    tally->count = kept;
    tally->has_forgotten = true;
}

/* Returns the place after the NUL. */
static char *put_cut(char *out, const char *text, size_t most)
{
    size_t size = strnlen(text, most + 1);
    if (size <= most)
        return mempcpy(out, text, size + 1);
    for (size = most - strlen(CUT_MARK); size > most / 2 && (text[size] & 0xc0) == 0x80;)
        size--;
    return mempcpy(mempcpy(out, text, size), CUT_MARK, sizeof CUT_MARK);
}

TallyRow *tally_row(Tally *tally, const char *name, const char *detail)
{
    char texts[TALLY_NAME_MAX + 1 + TALLY_DETAIL_MAX + 1];
    char *second = put_cut(texts, name, TALLY_NAME_MAX);
    const size_t size = (size_t)(put_cut(second, detail, TALLY_DETAIL_MAX) - texts);
    const uint64_t hash = siphash(tally->key, texts, size);
    const uint32_t known = *slot_for(tally, hash);
    if (known)
        return &tally->rows[known - 1];
    if (tally->count == tally->most)
        forget_half(tally);
    char *copy = memcpy(xrealloc(NULL, size), texts, size);
    TallyRow *row = &tally->rows[tally->count++];
    *row = (TallyRow){.name = copy, .detail = copy + (second - texts), .hash = hash};
    *slot_for(tally, hash) = (uint32_t)tally->count;
    return row;
}

static int row_order(const void *first, const void *second)
{
    const TallyRow *a = first, *b = second;
    const uint64_t runs_a = a->figures[FIGURE_RUNS] + a->figures[FIGURE_JOB_RUNS];
    const uint64_t runs_b = b->figures[FIGURE_RUNS] + b->figures[FIGURE_JOB_RUNS];
    if (runs_a != runs_b)
        return runs_a > runs_b ? -1 : 1;
    if (a->figures[FIGURE_TIMES] != b->figures[FIGURE_TIMES])
        return a->figures[FIGURE_TIMES] > b->figures[FIGURE_TIMES] ? -1 : 1;
    return equal(a->name, b->name) ? strcmp(a->detail, b->detail) : strcmp(a->name, b->name);
}

void tally_sort(Tally *tally)
{
    qsort(tally->rows, tally->count, sizeof *tally->rows, row_order);
}

Seen seen_new(size_t most)
{
    return (Seen){.slots = xmalloc(SLOTS_PER_ITEM * most * sizeof(uint64_t)), .most = most};
}

bool seen_add(Seen *seen, uint64_t hash)
{
    if (seen->count == seen->most)
        return false;
    const size_t size = SLOTS_PER_ITEM * seen->most;
    const uint64_t mark = hash ? hash : 1;
    size_t at = mark % size;
    for (; seen->slots[at]; at = at + 1 < size ? at + 1 : 0)
        if (seen->slots[at] == mark)
            return false;
    seen->slots[at] = mark;
    seen->count++;
    return true;
}
