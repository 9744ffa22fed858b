#include <stdlib.h>

#include "formats/port_settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    PortSettings found = {0};
    find_port_settings(text, WORDS("PORT", "HOST"), &found);
    FOR_EACH (each, &found)
        if (!each->port || !each->line || each->line > size)
            abort();
    free(found.items);
    return 0;
}
