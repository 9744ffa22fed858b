// sources: libexec/serve/output.c
/* What a program prints, in pieces of any size, must become text that JSON accepts. */
#include <jansson.h>
#include <stdlib.h>
#include <sys/param.h>

#include "../../libexec/serve/output.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Output output = {.most = 200};
    AUTO_BUF Buf events = {0};
    for (size_t at = 1, piece; at < size; at += piece) {
        piece = MIN(size - at, 1U + data[0] % 7);
        output_add(&output, (const char *)data + at, piece, false);
        output_stream(&output, "stdout", &events);
    }
    output_add(&output, "", 0, true);
    json_t *text = json_stringn(output.text.size ? output.text.data : "", output.text.size);
    if (!text)
        abort();
    json_decref(text);
    output_free(&output);
    return 0;
}
