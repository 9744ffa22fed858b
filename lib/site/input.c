/* Splits a log into lines, in a buffer of fixed size. */
#include <errno.h>
#include <stdlib.h>

#include "site/summary.h"

enum { SAMPLE_MIN = 64, SAMPLE_MAX = 4096, CONTROL_SHARE = 16 };

typedef struct {
    Summary *summary;
    Buf previous;     /* the line before, if it was a record; a daemon may say that it was repeated */
    Buf copy;         /* of this line, as parsing changes it */
    bool has_plain;   /* a line was no journal entry, so a sender may have written those that look like one */
    bool is_skipping; /* the rest of a line that is too long */
} Input;

/* NULs in a row count as one, as a crash or a log's rotation can leave any number of them in a text. */
static bool looks_binary(const char *bytes, size_t size)
{
    size_t controls = 0, others = 0;
    for (size_t i = 0; i < size && controls + others < SAMPLE_MAX; i++) {
        if ((unsigned char)bytes[i] >= ' ' || (bytes[i] && strchr("\t\r\n\033", bytes[i])))
            others++;
        else
            controls += bytes[i] || !i || bytes[i - 1];
    }
    return controls + others >= SAMPLE_MIN && controls * CONTROL_SHARE > controls + others;
}

static bool check_is_text(const char *bytes, size_t size, Error *error)
{
    static const struct {
        const char *start, *advice;
    } formats[] = {{"\x1f\x8b", "it is compressed with gzip; pipe it through zcat -f"},
                   {"\xfd"
                    "7zXZ",
                    "it is compressed with xz; pipe it through xzcat"},
                   {"\x28\xb5\x2f\xfd", "it is compressed with zstd; pipe it through zstdcat"},
                   {"BZh", "it is compressed with bzip2; pipe it through bzcat"},
                   {"LPKSHHRH", "it is a file of the journal; pipe in journalctl --all -o json --file FILE"},
                   {"\xff\xfe", "it is in UTF-16; pipe it through iconv -f UTF-16 -t UTF-8"},
                   {"\xfe\xff", "it is in UTF-16; pipe it through iconv -f UTF-16 -t UTF-8"}};
    for (size_t i = 0; i < COUNT(formats); i++)
        if (size >= strlen(formats[i].start) && memcmp(bytes, formats[i].start, strlen(formats[i].start)) == 0)
            return fail(error, "%s", formats[i].advice);
    return !looks_binary(bytes, size) || fail(error, "it is binary; give a syslog file, or the output of journalctl");
}

/* A central log mixes hosts, so the line before is the one that is meant only if it is from the same host. */
static void add_repeats(Input *input, const Line *repeat)
{
    if (!input->previous.size)
        return;
    AUTO_FREE char *text = xstrdup(input->previous.data);
    Line line;
    line_parse(text, &line);
    line.times = repeat->times;
    line.uid = "";
    if (line.kind == LINE_RECORD && equal(line.host, repeat->host))
        summary_add(input->summary, &line);
}

static void add_line(Input *input, char *start, char *end)
{
    while (start < end && !*start)
        start++;
    end -= end > start && end[-1] == '\r';
    *end = '\0';
    if (start == end)
        return;
    input->copy.size = 0;
    buf_text(&input->copy, start);
    Line line;
    line_parse(start, &line);
    input->has_plain |= !line.is_journal && line.kind != LINE_DAMAGED;
    line.uid = input->has_plain ? "" : line.uid;
    input->summary->lines[line.kind]++;
    if (line.kind == LINE_REPEAT) {
        add_repeats(input, &line);
        return;
    }
    if (line.kind == LINE_RECORD)
        summary_add(input->summary, &line);
    const Buf spare = input->previous;
    input->previous = input->copy;
    input->previous.size = line.kind == LINE_RECORD ? input->copy.size : 0;
    input->copy = spare;
}

/* Returns the size of the unfinished line, which it moves to the start. */
static size_t add_lines(Input *input, char *bytes, size_t size)
{
    char *next = bytes;
    for (char *end; (end = memchr(next, '\n', size - (size_t)(next - bytes))); next = end + 1) {
        if (!input->is_skipping)
            add_line(input, next, end);
        input->is_skipping = false;
    }
    while (next < bytes + size && !*next)
        next++;
    size -= (size_t)(next - bytes);
    memmove(bytes, next, size);
    return size;
}

bool summary_read(Summary *summary, FILE *file, size_t longest, Error *error)
{
    Input input = {.summary = summary};
    AUTO_FREE char *bytes = xmalloc(longest + 1);
    size_t size = fread(bytes, 1, longest, file);
    if (!check_is_text(bytes, size, error))
        return false;
    for (size_t added = size; added; size += added) {
        size = add_lines(&input, bytes, size);
        if (size == longest) {
            summary->lines[LINE_DAMAGED] += !input.is_skipping;
            input.is_skipping = true;
            input.previous.size = size = 0;
        }
        added = fread(bytes + size, 1, longest - size, file);
    }
    const bool is_read = !ferror(file) || fail(error, "%s", strerror(errno));
    if (!input.is_skipping)
        add_line(&input, bytes, bytes + size);
    buf_free(&input.previous);
    buf_free(&input.copy);
    return is_read;
}
