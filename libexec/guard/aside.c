#include "aside.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"

static int new_slot(const char *dir)
{
    for (unsigned number = 1; make_dirs(dir, S_IRWXU); number++) {
        AUTO_FREE char *slot = format("%s/%04u", dir, number);
        if (mkdir(slot, S_IRWXU) == 0)
            return open(slot, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (errno != EEXIST)
            break;
    }
    return -1;
}

static bool put(int dir, const char *name, const Sample *sample)
{
    if (sample->found == FOUND_LINK)
        return symlinkat(sample->content.data, dir, name) == 0;
    return replace_file(dir, name, sample->content.data, sample->content.size, sample->mode);
}

bool set_aside(const char *aside_dir, const char *project, const char *path, const Sample *instead)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE const int dir = open_no_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0);
    AUTO_CLOSE const int slot = dir < 0 ? -1 : new_slot(aside_dir);
    const char *name = path_name(path);
    if (slot < 0 || !replace_file(slot, "project", project, strlen(project), S_IRUSR | S_IWUSR) ||
        !replace_file(slot, "path", path, strlen(path), S_IRUSR | S_IWUSR) || (instead && !put(slot, "ours", instead)))
        return false;
    /* A file is copied and then replaced in one step, so that git and editors never find it missing. */
    struct stat info;
    if (instead && instead->found == FOUND_FILE && fstatat(dir, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(info.st_mode))
        return copy_tree(dir, name, slot, "theirs") && put(dir, name, instead);
    return move_tree(dir, name, slot, "theirs") && (!instead || put(dir, name, instead));
}
