/* Both converters, and our own reader on what they write. */
#include "import/import.h"
#include "config/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    Import import = {.home = "/home/user", .file = "input"};
    Config config = {0};
    Error error;
    import_shell(&import, text);
    import_toml(&import, text);
    buf_text(&import.top, import.sections.size ? import.sections.data : "");
    (void)config_parse(import.top.data, import.top.size, (Origin){LAYER_USER, "output", 0}, false, &config, &error);
    config_free(&config);
    import_free(&import);
    return 0;
}
