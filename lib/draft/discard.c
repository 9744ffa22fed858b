/* A discarded draft waits in a hidden directory of the store. The time of its lock file says since when. */
#include <fcntl.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/draft.h"

enum { DAY = 24 * 60 * 60 };

DraftStore discarded_store(DraftStore store)
{
    return (DraftStore){path_join(store.dir, DISCARDED_DIR), store.project};
}

/* The turn is taken in the new place, so that the draft is the default there. A damaged draft moves as it is. */
static void move_to(const char *all, const Draft *draft)
{
    AUTO_FREE char *dir = path_join(all, draft->id);
    Draft moved;
    if (!make_dirs(all, S_IRWXU) || rename(draft->dir, dir) < 0)
        die_errno("cannot move the draft %s to %s", draft->id, all);
    if (!draft_load(dir, &moved))
        return;
    draft_take_turn(&moved);
    (void)draft_save(&moved);
}

void draft_discard(DraftStore store, const Draft *draft)
{
    /* The lock file is there already, so this works on a full disk too. */
    AUTO_FREE char *lock = path_join(draft->dir, "lock");
    if (utimensat(AT_FDCWD, lock, NULL, 0) < 0)
        die_errno("cannot update %s", lock);
    move_to(discarded_store(store).dir, draft);
}

void draft_restore(DraftStore store, const Draft *discarded)
{
    move_to(store.dir, discarded);
}

size_t discarded_expire(DraftStore store)
{
    const char *all = discarded_store(store).dir;
    AUTO_STRINGS Strings ids = {0};
    size_t removed = 0;
    (void)list_dir(AT_FDCWD, all, &ids);
    FOR_EACH (id, &ids) {
        AUTO_FREE char *dir = path_join(all, *id);
        AUTO_FREE char *lock = path_join(dir, "lock");
        struct stat info;
        if ((lstat(lock, &info) == 0 || lstat(dir, &info) == 0) && time(NULL) - info.st_mtime > DISCARDED_DAYS * DAY)
            removed += remove_tree(AT_FDCWD, dir);
    }
    return removed;
}
