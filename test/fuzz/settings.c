/* The guard's parsers. Whatever is undone must leave nothing to undo, and a merge must not crash. */
#include <stdlib.h>

#include "formats/merge.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_undo(const Risks *risks, const char *text)
{
    AUTO_STRINGS Strings undone = {0};
    AUTO_STRINGS Strings again = {0};
    AUTO_FREE char *clean = settings_undo(risks, "", text, &undone);
    AUTO_FREE char *cleaner = clean ? settings_undo(risks, "", clean, &again) : NULL;
    if (clean && (!cleaner || again.count))
        abort();
}

/* The input's versions are separated by form feeds. */
static void try_merge(const Risks *risks, const char *text)
{
    AUTO_STRINGS Strings versions = split(text, "\f");
    while (versions.count < 3)
        strings_add(&versions, "");
    for (int only_harmless = 0; only_harmless <= 1; only_harmless++) {
        Merge merge = {.risks = risks, .only_harmless = only_harmless};
        free(settings_merge(&merge, versions.items[1], versions.items[0], versions.items[2]));
        strings_free(&merge.left_out);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings patterns = split("hooks/*|core/pager|notify|**/run|!", "|");
    for (Syntax syntax = SYNTAX_GIT; syntax <= SYNTAX_ENV; syntax++) {
        const Risks risks = {.syntax = syntax, .patterns = patterns};
        try_undo(&risks, text);
        try_merge(&risks, text);
    }
    return 0;
}
