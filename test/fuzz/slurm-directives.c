/* A batch script, and the same bytes as a file name pattern. */
#include <stdlib.h>

#include "slurm/options.h"
#include "slurm/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    Directives directives = {0};
    Error error;
    directives_read(text, &directives, &error);
    directives_free(&directives);
    AUTO_STRINGS Strings env = split(text, "\n");
    free(pattern_expand(text, &env));
    return 0;
}
