#include <stdlib.h>
#include <string.h>

#include "formats/git_index.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool measure(const IndexEntry *entry, void *total)
{
    *(size_t *)total += strlen(entry->name);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t total = 0;
    index_walk_bytes(data, size, 20, measure, &total);
    return 0;
}
