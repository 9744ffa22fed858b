/* What site-report reads: any user can write to syslog. The limits are small here, so that short inputs reach them. */
#include <stdlib.h>

#include "site/summary.h"

enum { ROWS_MAX = 3, LINE_SIZE_MAX = 2000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char *name_of_uid(uint32_t uid)
{
    return uid % 2 ? "ada" : NULL;
}

/* The rows add up to the table's sums, or to less if some were forgotten. */
static void check_table(Tally *table, const uint64_t *sums)
{
    tally_sort(table);
    for (FigureId figure = 0; figure < FIGURE_USERS; figure++) {
        uint64_t sum = 0;
        for (size_t i = 0; i < table->count; i++)
            sum += table->rows[i].figures[figure];
        if (table->has_forgotten ? sum > sums[figure] : sum != sums[figure])
            abort();
    }
    for (size_t i = 0; i < table->count; i++)
        if (i >= ROWS_MAX || strlen(table->rows[i].name) > TALLY_NAME_MAX ||
            strlen(table->rows[i].detail) > TALLY_DETAIL_MAX)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *input = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!input)
        return 0;
    Summary summary = summary_new(ROWS_MAX);
    summary.name_of_uid = name_of_uid;
    strings_add(&summary.agents, "claude");
    (void)summary_read(&summary, input, LINE_SIZE_MAX, &(Error){0});
    for (TableId id = 0; id < TABLE_COUNT; id++)
        check_table(&summary.tables[id], summary.sums[id]);
    summary_free(&summary);
    (void)fclose(input);

    /* In a block of its own size, a read past a line's end is caught. */
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    line_parse(text, &(Line){0});
    return 0;
}
