#include "backend/start/start.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/path.h"

const Starter *starter_of(const Backend *backend)
{
    static const Starter *const all[] = {&bwrap_starter, &firejail_starter, &landlock_starter};
    for (size_t i = 0; i < COUNT(all); i++)
        if (all[i]->backend == backend)
            return all[i];
    die("the back end %s cannot be started", backend->name);
}

void backend_expect_namespace(JailSpec *spec, const char *kind)
{
    AUTO_FREE char *link = path_join("/proc/self/ns", kind);
    char *outer = read_link(AT_FDCWD, link);
    if (!outer)
        die_errno("cannot read %s", link);
    strings_take(&spec->outer_namespaces, outer);
}

/*
 * The plan's paths contain no symlinks, so any symlink found now is a race and is refused. Opening the path also
 * triggers an automount.
 */
void backend_expect_file(JailSpec *spec, const char *path, bool same, bool is_dir, bool read_only)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_PATH | (same && is_dir ? O_DIRECTORY : 0), 0);
    struct stat info = {0};
    if ((fd < 0 || fstat(fd, &info) < 0 || S_ISLNK(info.st_mode)) && same)
        die("%s has gone or become a link during the launch; try again", path);
    PUSH(&spec->checks, (MountCheck){xstrdup(path), info.st_dev, info.st_ino, same, read_only});
}
