/* Both converters, and our own reader on what they write. */
#include "import/import.h"
#include "config/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    static Entry usr = {"/usr", BUILT_IN};
    static const Policy ours = {.user = {.name = "user", .home = "/home/user", .account_home = "/home/user"},
                                .values = {[KEY_READONLY_MOUNTS] = {&usr, 1}}};
    Import import = {.ours = &ours, .old_defaults = "ENABLED_AGENTS * A reason.", .file = "input"};
    Config config = {0};
    Error error;
    import_shell(&import, text);
    import_toml(&import, text);
    buf_text(&import.top, import.sections.size ? import.sections.data : "");
    (void)config_parse(import.top.data, import.top.size, (Origin){LAYER_USER, "output", 0}, CONFIG_PLAIN, &config,
                       &error);
    config_free(&config);
    import_free(&import);
    return 0;
}
