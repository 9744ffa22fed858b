#include "slurm/multi_prog.h"

#include <stdlib.h>

#define BLANKS " \t\r\v\f"

enum { TASKS_MAX = 1 << 22 };

typedef struct {
    const char *rest;
    unsigned number, next_number;
    char *ranks;       /* owns the line */
    const char *words; /* empty if the line has only ranks */
} Line;

typedef struct {
    uint32_t first, last;
} Range;

typedef struct {
    TaskCount *tasks;
    bool may_grow, has_asterisk;
    uint8_t *is_taken; /* TASKS_MAX of them */
} Check;

/* A backslash at the end of a line continues it. */
static char *take_joined(Line *line)
{
    Buf joined = {0};
    for (bool goes_on = true; goes_on && *line->rest; line->next_number++) {
        const size_t length = strcspn(line->rest, "\n");
        goes_on = length && line->rest[length - 1] == '\\';
        buf_add(&joined, line->rest, length - goes_on);
        line->rest += length + (line->rest[length] == '\n');
    }
    return buf_take(&joined);
}

/* Passes over comments and empty lines. */
static bool next_line(Line *line)
{
    while (*line->rest) {
        line->number = line->next_number + 1;
        AUTO_FREE char *joined = take_joined(line);
        const char *start = joined + strspn(joined, BLANKS);
        if (!*start || *start == '#')
            continue;
        free(line->ranks);
        line->ranks = xstrdup(start);
        char *end = line->ranks + strcspn(line->ranks, BLANKS);
        line->words = end + strspn(end, BLANKS);
        *end = '\0';
        return true;
    }
    return false;
}

static void line_free(Line *line)
{
    free(line->ranks);
}

static bool parse_range(const char *text, Range *range)
{
    const char *dash = strchr(text, '-');
    AUTO_FREE char *start = xstrndup(text, strcspn(text, "-"));
    uint64_t first, last;
    if (!parse_unsigned(start, TASKS_MAX - 1, &first) || !parse_unsigned(dash ? dash + 1 : start, TASKS_MAX - 1, &last))
        return false;
    *range = (Range){(uint32_t)first, (uint32_t)last};
    return true;
}

static bool take_range(Check *check, const char *text, Error *error)
{
    Range range;
    if (check->has_asterisk)
        return fail(error, "Task range specification with asterisk must be last");
    if (!parse_range(text, &range))
        return fail(error, "Invalid task range specification (%.100s)", text);
    if (range.first > range.last)
        return fail(error, "Invalid task range, %u-%u", range.first, range.last);
    if (range.last >= check->tasks->count && !check->may_grow)
        return fail(error, "Invalid task id, %u >= ntasks", range.last);
    if (range.last >= check->tasks->count)
        *check->tasks = (TaskCount){range.last + 1, true};
    for (uint32_t rank = range.first; rank <= range.last; rank++)
        if (check->is_taken[rank]++)
            return fail(error, "Duplicate record for task %u", rank);
    return true;
}

static bool take_line(Check *check, const Line *line, Error *error)
{
    if (!*line->words)
        return fail(error, "it names no program");
    if (equal(line->ranks, "*")) {
        check->has_asterisk = check->tasks->is_set = true;
        return true;
    }
    AUTO_STRINGS Strings ranges = split(line->ranks, ",");
    FOR_EACH (range, &ranges)
        if (!take_range(check, *range, error))
            return false;
    return true;
}

bool multi_prog_check(const char *text, TaskCount *tasks, Error *error)
{
    AUTO_FREE uint8_t *is_taken = xmalloc(TASKS_MAX);
    Check check = {tasks, !tasks->is_set, false, is_taken};
    __attribute__((cleanup(line_free))) Line line = {.rest = text};
    while (next_line(&line))
        if (!take_line(&check, &line, error))
            return fail_within(error, "Line %u is invalid", line.number);
    for (uint32_t rank = 0; !check.has_asterisk && rank < tasks->count; rank++)
        if (rank == TASKS_MAX || !is_taken[rank])
            return fail(error, "no record for task id %u", rank);
    return true;
}

/* `offset` becomes the task's place among those of the line. */
static bool has_rank(const char *ranks, uint32_t rank, uint32_t *offset)
{
    AUTO_STRINGS Strings ranges = split(ranks, ",");
    Range range;
    *offset = equal(ranks, "*") ? rank : 0;
    FOR_EACH (text, &ranges) {
        if (!parse_range(*text, &range))
            continue;
        const bool is_in = range.first <= rank && rank <= range.last;
        *offset += (is_in ? rank : range.last + 1) - range.first;
        if (is_in)
            return true;
    }
    return equal(ranks, "*");
}

/* Gives the text after the word, or NULL if a quote is not closed. As in Slurm, an unknown "%x" leaves nothing. */
static const char *take_word(const char *text, uint32_t rank, uint32_t offset, Buf *word)
{
    for (; *text && !strchr(BLANKS, *text); text++) {
        const char *close = *text == '\'' ? strchr(text + 1, '\'') : NULL;
        if (*text == '\'' && !close)
            return NULL;
        if (close) {
            buf_add(word, text + 1, (size_t)(close - text - 1));
            text = close;
        } else if (*text == '%') {
            text += text[1] != '\0';
            if (*text == 't' || *text == 'o')
                buf_format(word, "%u", *text == 't' ? rank : offset);
        } else {
            text += *text == '\\' && text[1];
            buf_add(word, text, 1);
        }
    }
    return text + strspn(text, BLANKS);
}

static bool add_words(const char *text, uint32_t rank, uint32_t offset, Strings *command, Error *error)
{
    while (*text) {
        AUTO_BUF Buf word = {0};
        if (!(text = take_word(text, rank, offset, &word)))
            return fail(error, "Program arguments specification format invalid: a quote is not closed");
        strings_take(command, buf_take(&word));
    }
    return true;
}

bool multi_prog_command(const char *text, uint32_t rank, Strings *command, Error *error)
{
    __attribute__((cleanup(line_free))) Line line = {.rest = text};
    uint32_t offset;
    while (next_line(&line))
        if (*line.words && has_rank(line.ranks, rank, &offset))
            return add_words(line.words, rank, offset, command, error);
    return fail(error, "No executable program specified for task %u", rank);
}
