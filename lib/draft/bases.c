/* Keeps the versions that the draft's files were made from. Each is named by a hash of its path. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "draft/git_state.h"

enum { KEPT_MAX = 256 * 1024 * 1024 };

char *draft_base(const Draft *draft, const char *path)
{
    AUTO_FREE char *dir = realpath(draft->dir, NULL);
    return format("%s/bases-v1/%016" PRIx64, dir ? dir : draft->dir, hash_text(HASH_START, path));
}

/* A base that is cut short, or newer than we think, would give a wrong merge. So it counts only if `seen` still holds.
 */
static void keep(const Draft *draft, int root, const char *path, const struct stat *seen)
{
    AUTO_FREE char *base = draft_base(draft, path);
    AUTO_FREE char *unfinished = format("%s.tmp", base);
    struct stat now;
    if (!copy_out(root, path, unfinished) || fstatat(root, path, &now, AT_SYMLINK_NOFOLLOW) < 0 ||
        stamp_of(&now) != stamp_of(seen) || rename(unfinished, base) < 0) {
        (void)unlink(unfinished);
        (void)unlink(base);
    }
}

static bool is_small_file(const struct stat *info)
{
    return S_ISREG(info->st_mode) && info->st_size <= MERGED_SIZE_MAX;
}

void draft_keep_bases(const Draft *draft, int real, const Changes *changes)
{
    off_t total = 0;
    FOR_EACH (change, changes)
        if (!change->conflicts && is_small_file(&change->real) && is_small_file(&change->drafted) &&
            !repository_owning(real, change->path) && (total += change->real.st_size) <= KEPT_MAX)
            keep(draft, real, change->path, &change->real);
}

void draft_renew_base(const Draft *draft, int tree, const Change *change)
{
    AUTO_FREE char *base = S_ISREG(change->real.st_mode) ? draft_base(draft, change->path) : NULL;
    if (base && is_small_file(&change->drafted) && (change->merged || exists(base)))
        keep(draft, tree, change->path, &change->drafted);
}
