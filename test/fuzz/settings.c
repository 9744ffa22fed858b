/* The guard's parsers. Whatever is undone must leave nothing to undo. */
#include <stdlib.h>

#include "formats/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = xstrndup((const char *)data, size);
    AUTO_STRINGS Strings patterns = split("hooks/*|core/pager|notify|!", "|");
    for (Syntax syntax = SYNTAX_GIT; syntax <= SYNTAX_ENV; syntax++) {
        AUTO_STRINGS Strings undone = {0};
        AUTO_STRINGS Strings again = {0};
        AUTO_FREE char *clean = settings_undo(syntax, "", text, &patterns, &undone);
        AUTO_FREE char *cleaner = clean ? settings_undo(syntax, "", clean, &patterns, &again) : NULL;
        if (clean && (!cleaner || again.count))
            abort();
    }
    return 0;
}
