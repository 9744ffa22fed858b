/* What a program prints, as text that is safe in JSON, in a database and in an event stream. */
#pragma once

#include "base/text.h"

typedef struct {
    size_t most;
    Buf text;       /* valid UTF-8 with no NUL; other bytes have become U+FFFD */
    Buf unfinished; /* what may be the start of a character */
    bool is_cut;
    size_t streamed;
} Output;

void output_add(Output *output, const char *bytes, size_t size, bool is_last);
/* Appends an event with what has not been streamed yet, if there is any. */
void output_stream(Output *output, const char *event, Buf *out);
void output_free(Output *output);

void add_stream_event(Buf *out, const char *event, const char *text);
/* The caller frees. */
char *as_text(const char *bytes);
