#include "pointers/list.h"

#include <string.h>

#include "base/environment.h"
#include "base/system.h"

typedef struct {
    const char *kind;
    Strings words;
} Listing;

const Strings *pointers_listed(const char *kind)
{
    static const char *text;
    static LIST(Listing *) known;
    FOR_EACH (listing, &known)
        if (equal((*listing)->kind, kind))
            return &(*listing)->words;
    text = text ? text : shipped_text("profiles/pointers.list");
    Listing *listing = xmalloc(sizeof *listing);
    listing->kind = xstrdup(kind);
    AUTO_FREE char *start = format("\n%s ", kind);
    for (const char *at = text; (at = strstr(at, start));) {
        at += strlen(start);
        AUTO_FREE char *line = xstrndup(at, strcspn(at, "\n"));
        AUTO_STRINGS Strings words = split(line, " ");
        strings_add_all(&listing->words, words.items);
    }
    PUSH(&known, listing);
    return &listing->words;
}

bool pointers_list_has(const char *kind, const char *name)
{
    const Strings *patterns = pointers_listed(kind);
    FOR_EACH (pattern, patterns)
        if (env_pattern_matches(*pattern, name))
            return true;
    return false;
}
