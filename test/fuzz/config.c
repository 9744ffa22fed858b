/* Any bytes as a configuration file, an agent's profile and a --set. */
#include <stdlib.h>
#include <string.h>

#include "config/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void parse_file(const char *text, size_t size, Layer layer)
{
    Config config = {0};
    Error error;
    const bool parsed = config_parse(text, size, (Origin){layer, "file", 0},
                                     layer == LAYER_AGENT ? CONFIG_AGENT : CONFIG_PLAIN, &config, &error);
    if (!parsed && !starts_with(error.text, "file:"))
        abort();
    FOR_EACH (assignment, &config.assignments)
        if (assignment->key >= KEY_COUNT || assignment->origin.line == 0 || assignment->origin.line > size)
            abort();
    config_free(&config);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_BUF Buf text = {0};
    buf_add(&text, data, size);
    parse_file(text.data, size, LAYER_ADMIN);
    parse_file(text.data, size, LAYER_USER);
    parse_file(text.data, size, LAYER_AGENT);

    Config config = {0};
    Error error;
    (void)config_parse_setting(text.data, (Origin){LAYER_OPTION, "--set", 0}, &config, &error);
    config_free(&config);
    return 0;
}
