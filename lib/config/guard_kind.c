#include "config/guard_kind.h"

#include <string.h>

/* Configuration files and stored snapshots hold these words. */
static const char *const words[GUARD_KIND_COUNT] = {
    [GUARDED_FILE] = "file",     [GUARDED_DIR] = "dir",   [GUARDED_FIXED] = "fixed",
    [GUARDED_REPORT] = "report", [GUARDED_GIT] = "git",   [GUARDED_JSON] = "json=",
    [GUARDED_TOML] = "toml=",    [GUARDED_ENV] = "env=",  [GUARDED_GIT_DIRECTORY] = "git-directory",
    [GUARDED_USUAL] = "usual",   [GUARDED_PART] = "part", [GUARDED_DENIED] = "denied"};

bool guard_kind_has_keys(GuardKind kind)
{
    return ends_with(words[kind], "=");
}

bool guard_kind_parse(const char *text, size_t length, GuardKind *kind, const char **keys)
{
    for (*kind = 0; *kind < GUARD_KIND_COUNT; (*kind)++) {
        const size_t size = strlen(words[*kind]);
        if (length >= size && starts_with(text, words[*kind]) && (length == size || guard_kind_has_keys(*kind))) {
            *keys = guard_kind_has_keys(*kind) ? xstrndup(text + size, length - size) : NULL;
            return true;
        }
    }
    return false;
}

char *guard_kind_text(GuardKind kind, const char *keys)
{
    return format("%s%s", words[kind], keys ? keys : "");
}

bool guarded_parse(const char *text, Guarded *guarded)
{
    const char *colon = strchr(text, ':');
    *guarded = (Guarded){.path = colon ? colon + 1 : ""};
    return *guarded->path && guard_kind_parse(text, (size_t)(colon - text), &guarded->kind, &guarded->keys) &&
           guarded->kind < GUARDED_GIT_DIRECTORY;
}
