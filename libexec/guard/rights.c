/* Gives us back the rights that a jail has taken away with chmod. */
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "guard.h"

void open_up(const char *path, mode_t rights)
{
    AUTO_CLOSE const int handle = open_no_links(AT_FDCWD, path, O_PATH, 0);
    AUTO_FREE char *by_handle = fd_link(handle);
    struct stat info;
    if (handle >= 0 && fstat(handle, &info) == 0 && !S_ISLNK(info.st_mode) && info.st_uid == getuid() &&
        (info.st_mode & rights) != rights)
        (void)chmod(by_handle, (info.st_mode & ALLPERMS) | rights);
}

void open_the_way(const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    if (access(dir, R_OK | X_OK) == 0 || equal(dir, "/"))
        return;
    open_the_way(parent);
    open_up(dir, S_IRUSR | S_IXUSR);
}

Sample sample_forced(Guarded file)
{
    if (access(file.path, R_OK) < 0 && errno == EACCES)
        open_up(file.path, S_IRUSR);
    Sample sample = sample_take(file.path, file.kind != GUARDED_REPORT);
    sample.what = file;
    return sample;
}
