#include "jail/real_git.h"

#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

/* The stub can be on PATH twice, as in a job that a jail has submitted. */
static bool is_real_git(const char *path)
{
    AUTO_FREE char *target = read_link(AT_FDCWD, path);
    return !(target && equal(path_name(target), "git-stub")) && access(path, X_OK) == 0 && !is_dir(path);
}

char *find_real_git(const char *dirs)
{
    AUTO_STRINGS Strings all = split(dirs, ":");
    STRINGS_ADD(&all, "/usr/local/bin", "/usr/bin");
    FOR_EACH (dir, &all) {
        AUTO_FREE char *path = path_join(*dir, "git");
        if (is_real_git(path))
            return take_pointer(&path);
    }
    die_with(EXIT_NOT_FOUND, "git: command not found in the jail; install it, or grant its directory with --ro");
}
