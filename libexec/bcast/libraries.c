/* --send-libs: a program's libraries go into the directory PROGRAM_libs. */
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "bcast.h"

enum { LDD_MS = 60000 };

static bool is_excluded(const char *path, const char *excluded)
{
    AUTO_STRINGS Strings dirs = split(excluded, ",");
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *tidy = path_tidy(*dir);
        if (*tidy == '/' && path_within(path, tidy))
            return true;
    }
    return false;
}

/* ldd prints "NAME => PATH (ADDRESS)", or "PATH (ADDRESS)" for the loader. */
Strings libraries_of(const char *program, const char *excluded)
{
    AUTO_BUF Buf listing = {0};
    Strings paths = {0};
    const Spawn ldd = {.argv = WORDS("/usr/bin/ldd", program)->items, .env = environ};
    if (run_captured(&ldd, now_ms() + LDD_MS, &listing) != 0) {
        warn("Cannot autodetect libraries for '%s' with ldd command; still sending the file", program);
        return paths;
    }
    AUTO_STRINGS Strings lines = split(listing.data, "\n");
    FOR_EACH (line, &lines) {
        const char *start = strchr(*line, '/'), *end = start ? strstr(start, " (0x") : NULL;
        AUTO_FREE char *path = end ? xstrndup(start, (size_t)(end - start)) : NULL;
        if (path && !is_excluded(path, excluded))
            strings_add_once(&paths, path);
    }
    return paths;
}

char *make_library_dir(const char *path, bool may_exist)
{
    AUTO_FREE char *dir = format("%s_libs", path);
    return mkdir(dir, S_IRWXU) == 0 || (errno == EEXIST && may_exist) ? take_pointer(&dir) : NULL;
}
