/* Keeps the result of a slow search. This helper cannot write, so the front end stores it. */
#include <inttypes.h>
#include <string.h>

#include "base/cache.h"
#include "base/system.h"
#include "pointers.h"

#define HOUR_NS (UINT64_C(3600) * 1000000000)

static char *stamp_of(const char *key, const Strings *witnesses)
{
    uint64_t hash = hash_text(read_clock(CLOCK_REALTIME) / HOUR_NS, key);
    FOR_EACH (path, witnesses)
        hash = hash_file_identity(hash, *path);
    return format("=%" PRIx64, hash);
}

/* The file has a line for each witness, then the stamp, and then the result. */
static bool read_cached(const char *path, const char *key, Strings *result)
{
    AUTO_BUF Buf text = {0};
    char *stamp = cache_read(path, 0, &text) && text.size ? strstr(text.data, "\n=") : NULL;
    if (!stamp)
        return false;
    *stamp++ = '\0';
    AUTO_STRINGS Strings witnesses = split(text.data, "\n");
    AUTO_FREE char *now = stamp_of(key, &witnesses);
    const bool is_fresh = starts_with(stamp, now) && stamp[strlen(now)] == '\n';
    *result = split(is_fresh ? stamp + strlen(now) : NULL, "\n");
    return is_fresh;
}

Strings cached_scan(Inspection *self, const char *name, const char *key, Scanner *scanner)
{
    const Strings *start = &self->input[INPUT_CACHE];
    AUTO_FREE char *path = start->count ? format("%s-%s", start->items[0], name) : NULL;
    AUTO_STRINGS Strings witnesses = {0};
    Strings result = {0};
    if (path && read_cached(path, key, &result))
        return result;
    result = scanner(self, &witnesses);
    AUTO_FREE char *files = strings_join(&witnesses, "\n");
    AUTO_FREE char *stamp = stamp_of(key, &witnesses);
    AUTO_FREE char *lines = strings_join(&result, "\n");
    AUTO_FREE char *text = format("%s\n%s\n%s", files, stamp, lines);
    report(self, FINDING_CACHE, name, text, 0);
    return result;
}
