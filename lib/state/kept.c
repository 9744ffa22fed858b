#include "state/kept.h"

#include <inttypes.h>
#include <limits.h>

#include "base/path.h"

static char *flat_name(const char *home, const char *path, const char *for_slash)
{
    return replaced(path_within(path, home) ? path_relative(path, home) : path, "/", for_slash);
}

char *private_cache_dir(const char *cache_dir, const char *home, const char *path)
{
    AUTO_FREE char *name = flat_name(home, path, "%");
    return path_join(cache_dir, name);
}

/* firejail refuses a path with % in it. */
char *kept_dir(const char *cache_dir, const char *home, const char *path)
{
    AUTO_FREE char *name = flat_name(home, path, "+");
    if (strlen(name) > NAME_MAX)
        return format("%s/" KEPT_DIRS "/%.200s-%016" PRIx64, cache_dir, name, hash_text(HASH_START, name));
    return format("%s/" KEPT_DIRS "/%s", cache_dir, name);
}
