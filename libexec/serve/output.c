#include "output.h"

#include <string.h>

#define REPLACEMENT "\xef\xbf\xbd"
#define CUT_MARK "\n[output truncated]"

enum { CHARACTER_MAX = 4, FIRST_LEAD = 0xc2 };

static bool may_go_on(const char *bytes, size_t left)
{
    for (size_t i = 1; i < left && left < CHARACTER_MAX; i++)
        if (((unsigned char)bytes[i] & 0xc0) != 0x80)
            return false;
    return left < CHARACTER_MAX && (unsigned char)*bytes >= FIRST_LEAD;
}

void output_add(Output *output, const char *bytes, size_t size, bool is_last)
{
    if (output->is_cut)
        return;
    AUTO_BUF Buf raw = output->unfinished;
    output->unfinished = (Buf){0};
    buf_add(&raw, bytes, size);
    for (size_t at = 0; at < raw.size && !output->is_cut;) {
        const size_t length = raw.data[at] ? utf8_length(raw.data + at) : 0;
        const size_t shown = length ? length : strlen(REPLACEMENT);
        if (!length && !is_last && may_go_on(raw.data + at, raw.size - at)) {
            buf_add(&output->unfinished, raw.data + at, raw.size - at);
            return;
        }
        output->is_cut = output->text.size + shown > output->most;
        if (output->is_cut)
            buf_text(&output->text, CUT_MARK);
        else
            buf_add(&output->text, length ? raw.data + at : REPLACEMENT, shown);
        at += length ? length : 1;
    }
}

/*
 * In an event stream a carriage return also ends a line, so it is split on too. Otherwise output could forge a field.
 */
void add_stream_event(Buf *out, const char *event, const char *text)
{
    buf_format(out, "event: %s\n", event);
    for (bool more = true; more;) {
        const size_t length = strcspn(text, "\r\n");
        buf_text(out, "data: ");
        buf_add(out, text, length);
        buf_text(out, "\n");
        more = text[length];
        text += length + (text[length] == '\r' && text[length + 1] == '\n' ? 2 : 1);
    }
    buf_text(out, "\n");
}

void output_stream(Output *output, const char *event, Buf *out)
{
    if (output->streamed < output->text.size)
        add_stream_event(out, event, output->text.data + output->streamed);
    output->streamed = output->text.size;
}

void output_free(Output *output)
{
    buf_free(&output->text);
    buf_free(&output->unfinished);
}

char *as_text(const char *bytes)
{
    Output output = {.most = SIZE_MAX};
    output_add(&output, bytes, strlen(bytes), true);
    return buf_take(&output.text);
}
