#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "slurm/records.h"

/* The character after a mark. A field's opening is followed by its width and a ';'. */
enum { RECORD_OPEN = '<', RECORD_CLOSE = '>', FIELD_OPEN = '(', FIELD_CLOSE = ')', WIDTH_MAX = 65536 };

static const char *const path_fields[] = {"command", "stdout", "stderr", "stdin"};

static int width_length(const char *text)
{
    const size_t dot = *text == '.';
    return (int)(dot + strspn(text + dot, "0123456789"));
}

char *queue_mark_format(const char *mark, const char *layout)
{
    Buf out = {0};
    buf_format(&out, "%%i%s%c", mark, RECORD_OPEN);
    for (; *layout; layout++) {
        const int width = width_length(layout + 1);
        if (*layout == '%' && layout[width + 1] == 'o') {
            buf_format(&out, "%s%c%.*s;%%o%s%c", mark, FIELD_OPEN, width, layout + 1, mark, FIELD_CLOSE);
            layout += width + 1;
        } else {
            buf_add(&out, layout, 1);
        }
    }
    buf_format(&out, "%s%c", mark, RECORD_CLOSE);
    return buf_take(&out);
}

static bool is_path_field(const char *name)
{
    for (size_t i = 0; i < COUNT(path_fields); i++)
        if (strcasecmp(name, path_fields[i]) == 0)
            return true;
    return false;
}

/* --Format lets a field have a suffix but no prefix, so a field's opening mark is the previous field's suffix. */
char *queue_mark_fields(const char *mark, const char *fields, bool steps)
{
    Buf out = {0};
    buf_format(&out, "%s:0%s%c", steps ? "StepID" : "JobArrayID", mark, RECORD_OPEN);
    AUTO_STRINGS Strings list = split(fields, ",");
    FOR_EACH (field, &list) {
        char *colon = strchr(*field, ':');
        const char *size = colon ? colon + 1 : "20";
        if (colon)
            *colon = '\0';
        const int width = width_length(size);
        if (is_path_field(*field))
            buf_format(&out, "%s%c%.*s;,%s:0%s%c%s", mark, FIELD_OPEN, width, size, *field, mark, FIELD_CLOSE,
                       size + width);
        else
            buf_format(&out, ",%s:%s", *field, size);
    }
    buf_format(&out, "%s%c", mark, RECORD_CLOSE);
    return buf_take(&out);
}

static void add_field(const QueueFilter *filter, const char *field, Buf *out)
{
    const bool right = *field == '.';
    const unsigned long asked = strtoul(field + right, NULL, 10);
    const int width = asked < WIDTH_MAX ? (int)asked : WIDTH_MAX;
    const char *end = strchr(field, ';');
    AUTO_FREE char *text = filter->translate(end ? end + 1 : field);
    if (width)
        buf_format(out, "%*.*s", right ? width : -width, width, text);
    else
        buf_text(out, text);
}

void queue_filter_line(QueueFilter *filter, char *line, Buf *out)
{
    const size_t length = strlen(filter->mark);
    char *mark = strstr(line, filter->mark);
    if (mark && mark[length] == RECORD_OPEN) {
        const bool header = line[0] < '0' || line[0] > '9';
        filter->showing = header || !filter->ids || ids_have(filter->ids, leading_id(line));
        filter->in_record = true;
        line = mark + length + 1;
    }
    const bool showing = filter->showing || !filter->in_record;
    while ((mark = strstr(line, filter->mark)) && mark[length]) {
        const char kind = mark[length];
        *mark = '\0';
        if (showing && kind == FIELD_CLOSE)
            add_field(filter, line, out);
        else if (showing)
            buf_text(out, line);
        filter->in_record = filter->in_record && kind != RECORD_CLOSE;
        line = mark + length + 1;
    }
    if (showing)
        buf_text(out, line);
}
