/* One text as an .npmrc, a pip.conf, a uv.toml and a .netrc, and its lines as variables. */
#include "credential/registries.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings env = split(text, "\n");
    Registries npm = npm_registries(WORDS(text), &env);
    Registries python = python_registries(&(PythonSettings){*WORDS(text), *WORDS(text), text, env}, &env);
    registries_free(&npm);
    registries_free(&python);
    return 0;
}
