/* The temporary home is a real directory, so what the command saved there can be kept, also after a kill. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "launch/kept.h"
#include "launch/own_files.h"
#include "launch/steps.h"
#include "state/places.h"

/* Version 0.1.0 kept no list of its own files in the home, and gave them this modification time instead. */
enum { OLD_MARK = 86400 * 2 + 1 };
enum { PRUNE_DEPTH = 32, IDLE_KEPT_MAX = 1024 * 1024, NAMES_SHOWN = 8 };

/* Should this fail, a file of ours is kept with the user's, which harms nothing. */
static void remove_own_file(int dir, const char *name)
{
    (void)unlinkat(dir, name, 0);
}

/* Removes empty directories and Python's caches, and with `by_mark` the files that have OLD_MARK. True if `name` is
 * gone. */
static bool prune(int dir_fd, const char *name, bool by_mark, int depth)
{
    struct stat info;
    if (fstatat(dir_fd, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(info.st_mode))
        return by_mark && info.st_mtime == OLD_MARK && unlinkat(dir_fd, name, 0) == 0;
    if (equal(name, "__pycache__"))
        return remove_tree(dir_fd, name);
    AUTO_CLOSEDIR DIR *dir = depth < PRUNE_DEPTH ? open_dir_stream(openat(dir_fd, name, OPEN_DIR)) : NULL;
    for (const struct dirent *entry; dir && (entry = next_entry(dir));)
        prune(dirfd(dir), entry->d_name, by_mark, depth + 1);
    return unlinkat(dir_fd, name, AT_REMOVEDIR) == 0;
}

static void name_kept(const Strings *names, const char *kept)
{
    AUTO_BUF Buf list = {0};
    for (size_t i = 0; i < names->count && i <= NAMES_SHOWN; i++)
        buf_format(&list, "%s%s", i ? ", " : "", i < NAMES_SHOWN ? names->items[i] : "...");
    if (names->count)
        warn("files were saved in the throw-away home (%s); they are kept in %s", list.data, kept);
}

/* Moves all that can be moved. Returns 0, or the reason why something stays. */
static int keep(int home, const Strings *names, const char *run_id)
{
    AUTO_FREE char *run = run_state_dir(run_id);
    AUTO_FREE char *kept = path_join(run, "home");
    AUTO_CLOSE const int target = make_dirs(kept, S_IRWXU) ? open(kept, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (target < 0)
        return errno;
    AUTO_STRINGS Strings moved = {0};
    int problem = 0;
    FOR_EACH (name, names) {
        open_up_tree(home, *name);
        if (move_tree(home, *name, target, *name))
            strings_add(&moved, *name);
        else
            problem = errno;
    }
    name_kept(&moved, kept);
    return problem;
}

/* Another run may have made the lasting directory meanwhile. Its entries then stay, and the others are added. */
static bool merge_into(int from, const char *name, const char *target)
{
    AUTO_CLOSE const int source = openat(from, name, OPEN_DIR);
    AUTO_CLOSE const int kept = source >= 0 && make_dirs(target, S_IRWXU) ? open(target, OPEN_DIR) : -1;
    AUTO_STRINGS Strings names = {0};
    struct stat info;
    bool is_moved = kept >= 0 && list_dir(source, ".", &names);
    FOR_EACH (entry, &names)
        if (fstatat(kept, *entry, &info, AT_SYMLINK_NOFOLLOW) < 0)
            is_moved &= move_tree(source, *entry, kept, *entry);
    return is_moved;
}

/* A tool that the launch did not find may have come later, and installed things. Returns 0, or why some stay. */
static int keep_installations(const char *run_dir, int home)
{
    AUTO_FREE char *path = path_join(run_dir, IDLE_KEPT_NAME);
    AUTO_BUF Buf list = {0};
    AUTO_STRINGS Strings pairs = read_file(AT_FDCWD, path, IDLE_KEPT_MAX, &list) ? strings_from(&list) : (Strings){0};
    int problem = 0;
    for (size_t i = 0; i + 1 < pairs.count; i += 2) {
        AUTO_CLOSE const int dir = open_no_links(home, pairs.items[i], O_PATH | O_DIRECTORY, 0);
        if (dir < 0 || unlinkat(home, pairs.items[i], AT_REMOVEDIR) == 0)
            continue;
        open_up_tree(home, pairs.items[i]);
        if (!merge_into(home, pairs.items[i], pairs.items[i + 1]))
            problem = errno;
    }
    return problem;
}

/* Every later launch tries again, but only the first failure is reported. */
static bool is_first_failure(const char *run_dir)
{
    AUTO_FREE char *mark = path_join(run_dir, "rescue-failed");
    return mknod(mark, S_IFREG | S_IRUSR, 0) == 0 || errno != EEXIST;
}

void rescue_home(const char *run_dir, const char *run_id)
{
    AUTO_FREE char *path = path_join(run_dir, "home");
    /* The jail may have closed it, but cannot have replaced it. */
    AUTO_CLOSE const int home = chmod(path, S_IRWXU) < 0 ? -1 : open(path, OPEN_DIR);
    const bool has_list = home >= 0 && own_files_visit(run_dir, remove_own_file);
    AUTO_STRINGS Strings names = {0};
    AUTO_STRINGS Strings saved = {0};
    const int unkept = home < 0 ? 0 : keep_installations(run_dir, home);
    if (home < 0 || !list_dir(home, ".", &names))
        return;
    FOR_EACH (name, &names)
        if (**name != '.' && !prune(home, *name, !has_list, 0))
            strings_add(&saved, *name);
    const int problem = unkept ? unkept : saved.count ? keep(home, &saved, run_id) : 0;
    if (problem && is_first_failure(run_dir))
        warn("files that were saved in the throw-away home could not be moved (%s); take them from %s",
             strerror(problem), path);
    if (!problem && !remove_tree(AT_FDCWD, path))
        warn("cannot remove %s: %s", path, strerror(errno));
}
