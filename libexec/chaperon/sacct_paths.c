/*
 * sacct's StdOut and StdErr hold our own file names, which it would cut short before we could replace them. So it is
 * asked for those columns at a width that holds any, and we cut them to the width that the user wanted.
 */
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/environment.h"
#include "call.h"

enum { USUAL_WIDTH = 20, WIDTH_MAX = 4096, WIDE = 1021 };

typedef struct {
    int wide;   /* what sacct is asked for; no other column is likely to have it */
    int wanted; /* negative to align on the left */
} Width;

typedef struct {
    LIST(Width) widths;
    Strings columns; /* the dashes under each title, as sacct prints the wide table; none for --parsable */
    int titles_left; /* lines */
} Table;

static bool names_field(const char *text, const char *field)
{
    const size_t length = strcspn(text, "%");
    return length > strlen("Std") && strncasecmp(text, field, length) == 0;
}

static char *widened(const char *fields, Table *table)
{
    AUTO_STRINGS Strings list = split(fields, ",");
    FOR_EACH (field, &list) {
        if (!names_field(*field, "StdOut") && !names_field(*field, "StdErr"))
            continue;
        AUTO_FREE char *asked = *field;
        const size_t length = strcspn(asked, "%");
        const long number = asked[length] ? strtol(asked + length + 1, NULL, 10) : 0;
        const int wanted = number ? (int)MAX(MIN(number, WIDTH_MAX), -WIDTH_MAX) : USUAL_WIDTH;
        const Width width = {WIDE + 2 * abs(wanted) + (wanted < 0), wanted};
        PUSH(&table->widths, width);
        *field = format("%.*s%%-%d", (int)length, asked, width.wide);
    }
    return strings_join(&list, ",");
}

static void widen_formats(Strings *words, const char *prefix, Table *table)
{
    FOR_EACH (word, words) {
        if (!starts_with(*word, prefix))
            continue;
        AUTO_FREE char *asked = *word, *fields = widened(asked + strlen(prefix), table);
        *word = format("%s%s", prefix, fields);
    }
}

/* The table's layout is read from the titles that sacct prints for no job at all. */
static Strings read_columns(Call *call, const Command *command)
{
    Command titles = {.input = -1, .env = command->env};
    FOR_EACH (word, &command->arguments)
        if (starts_with(*word, "--format=") || equal(*word, "--brief") || equal(*word, "--long"))
            strings_add(&titles.arguments, *word);
    strings_add(&titles.arguments, "--jobs=" NO_JOB);
    AUTO_STRINGS Strings lines = run_for_lines(call, &titles);
    return split(lines.count == 2 ? lines.items[1] : NULL, " ");
}

static int wanted_width(const Table *table, size_t wide)
{
    FOR_EACH (width, &table->widths)
        if ((size_t)width->wide == wide)
            return width->wanted;
    return 0;
}

/* As sacct does it: a value that is cut ends in "+", and a title does not. */
static void add_cell(const char *cell, size_t size, int width, bool is_title, Buf *out)
{
    AUTO_FREE char *ours = trimmed(cell, size), *text = displayed(ours, AS_TEXT);
    if (!is_title && strlen(text) > (size_t)abs(width))
        text[abs(width) - 1] = '+';
    buf_format(out, "%*.*s", width, abs(width), text);
}

/* A row is measured, and not read up to a newline, which a job's name or comment may hold. Returns what follows it. */
static const char *add_row(Table *table, const char *row, Buf *out)
{
    FOR_EACH (column, &table->columns) {
        const size_t size = strnlen(row, strlen(*column));
        const int width = wanted_width(table, size);
        if (width)
            add_cell(row, size, width, table->titles_left, out);
        else
            buf_add(out, row, size);
        row += size;
        if (*row)
            buf_add(out, row++, 1);
    }
    const size_t rest = strcspn(row, "\n");
    buf_add(out, row, rest + (row[rest] == '\n'));
    table->titles_left -= table->titles_left > 0;
    return row + rest + (row[rest] == '\n');
}

static void translate_output(Call *call, Command *command, Buf *output, bool last)
{
    Table *table = command->context;
    if (!last)
        return;
    AUTO_BUF Buf narrowed = {0};
    for (const char *row = output->data; table->columns.count && *row;)
        row = add_row(table, row, &narrowed);
    AUTO_FREE char *shown = table->columns.count ? buf_take(&narrowed) : displayed(output->data, AS_TEXT);
    emit(call, shown, strlen(shown));
}

void show_own_paths(Call *call, const Options *options, Command *command)
{
    static Table table;
    table = (Table){.titles_left = options_find(options, "noheader") ? 0 : 2};
    widen_formats(&command->arguments, "--format=", &table);
    widen_formats(&command->env, "SACCT_FORMAT=", &table);
    const bool parsable = options_find(options, "parsable") || options_find(options, "parsable2");
    const char *fields = options_value(options, "format");
    if (!table.widths.count && !(parsable && fields && strcasecmp(fields, "all") == 0))
        return;
    if (!parsable)
        table.columns = read_columns(call, command);
    command->on_output = translate_output;
    command->context = &table;
}
