/* The throw-away home is a real directory, so what the command saved there can be kept, also after a kill. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "launch/steps.h"
#include "state/places.h"

enum { OUR_TIME = 86400 * 2 + 1, PRUNE_DEPTH = 32, NAMES_SHOWN = 8 };

void mark_as_ours(int dir_fd, const char *name)
{
    /* Should this fail, a file of ours is kept with the user's, which harms nothing. */
    (void)utimensat(dir_fd, name, (const struct timespec[]){{0, UTIME_OMIT}, {OUR_TIME, 0}}, AT_SYMLINK_NOFOLLOW);
}

/* Removes our own files and links, and the directories that this empties. True if `name` is gone. */
static bool prune(int dir_fd, const char *name, int depth)
{
    struct stat info;
    if (fstatat(dir_fd, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(info.st_mode))
        return info.st_mtime == OUR_TIME && unlinkat(dir_fd, name, 0) == 0;
    AUTO_CLOSEDIR DIR *dir = depth < PRUNE_DEPTH ? open_dir_stream(openat(dir_fd, name, OPEN_DIR)) : NULL;
    for (const struct dirent *entry; dir && (entry = next_entry(dir));)
        prune(dirfd(dir), entry->d_name, depth + 1);
    return unlinkat(dir_fd, name, AT_REMOVEDIR) == 0;
}

static bool keep(int home, const Strings *names, const char *run_id)
{
    AUTO_FREE char *run = run_state_dir(run_id);
    AUTO_FREE char *kept = path_join(run, "home");
    AUTO_CLOSE const int target = make_dirs(kept, S_IRWXU) ? open(kept, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    AUTO_BUF Buf list = {0};
    FOR_EACH (name, names) {
        if (target < 0 || !move_tree(home, *name, target, *name))
            return false;
        if (name - names->items <= NAMES_SHOWN)
            buf_format(&list, "%s%s", list.size ? ", " : "", name - names->items < NAMES_SHOWN ? *name : "...");
    }
    warn("files were saved in the throw-away home (%s); they are kept in %s", list.data, kept);
    return true;
}

void rescue_home(const char *run_dir, const char *run_id)
{
    AUTO_FREE char *path = path_join(run_dir, "home");
    /* The jail may have closed it, but cannot have replaced it. */
    AUTO_CLOSE const int home = chmod(path, S_IRWXU) < 0 ? -1 : open(path, OPEN_DIR);
    AUTO_STRINGS Strings names = {0};
    AUTO_STRINGS Strings saved = {0};
    if (home < 0 || !list_dir(home, ".", &names))
        return;
    FOR_EACH (name, &names)
        if (**name != '.' && !prune(home, *name, 0))
            strings_add(&saved, *name);
    if (saved.count && !keep(home, &saved, run_id))
        warn("files that were saved in the throw-away home could not be moved (%s); take them from %s", strerror(errno),
             path);
    else if (!remove_tree(AT_FDCWD, path))
        warn("cannot remove %s: %s", path, strerror(errno));
}
