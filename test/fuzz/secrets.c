/* Any bytes as a settings file that is copied into the jail. */
#include <stdlib.h>
#include <string.h>

#include "policy/redact.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Entry pattern = {"*_TOKEN", {LAYER_SHIPPED, "built in", 0}};
    static const Policy policy = {.values[KEY_BLOCKED_ENV_PATTERNS] = {&pattern, 1}};
    AUTO_BUF Buf text = {0};
    buf_add(&text, data, size);
    free(without_secrets(&policy, text.data));

    /* Whatever comes before it, a blocked assignment on a line of its own loses its value. */
    AUTO_FREE char *file = format("%s\nexport SITE_TOKEN=canary\n", text.data);
    AUTO_FREE char *copy = without_secrets(&policy, file);
    if (strstr(copy, "canary") && !strstr(text.data, "canary"))
        abort();
    return 0;
}
