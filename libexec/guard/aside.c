/* Writes slots, which guard/slot.h describes. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "guard.h"

/* Writes all but `theirs`, which makes a slot complete. Gives the open directory, or -1. */
static int begin_slot(const char *dir, const Slot *owner)
{
    const Guarded *what = &owner->ours.what;
    AUTO_FREE char *kind = guard_kind_text(what->kind, what->keys);
    AUTO_FREE char *runs = strings_join(&owner->runs, " ");
    AUTO_BUF Buf id = {0};
    put_file_id(&id, owner->id);
    AUTO_CLOSE int slot = open(dir, OPEN_DIR);
    const bool is_begun =
        slot >= 0 && slot_put_text(slot, "project", owner->project) && slot_put_text(slot, "path", what->path) &&
        slot_put_text(slot, "kind", kind) && slot_put_text(slot, "runs", runs) &&
        replace_file(slot, "id", id.data, id.size, S_IRUSR | S_IWUSR) && sample_put(slot, "ours", &owner->ours);
    return is_begun ? take_fd(&slot) : -1;
}

static bool abandon(const char *dir)
{
    const int cause = errno;
    if (dir)
        (void)remove_tree(AT_FDCWD, dir);
    errno = cause;
    return false;
}

static int open_parent(const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    return open_no_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0);
}

bool write_real(const Sample *sample)
{
    AUTO_FREE char *parent = path_parent(sample->what.path);
    AUTO_CLOSE const int dir = make_dirs_no_links(parent);
    return dir >= 0 && sample_put(dir, path_name(sample->what.path), sample);
}

bool set_aside(const char *state, const Slot *owner)
{
    const Sample *instead = &owner->ours;
    const char *name = path_name(instead->what.path);
    AUTO_CLOSE const int dir = open_parent(instead->what.path);
    AUTO_FREE char *place = dir < 0 ? NULL : slot_new(state, owner->runs.items[0]);
    AUTO_CLOSE const int slot = place ? begin_slot(place, owner) : -1;
    if (slot < 0)
        return abandon(place);
    announce_edit(state, &(Edit){owner->theirs, *instead});
    /* A file is copied and then replaced in one step, so that git and editors never find it missing. */
    if (instead->found == FOUND_FILE && owner->theirs.found == FOUND_FILE)
        return (copy_tree(dir, name, slot, "theirs") && sample_put(dir, name, instead)) || abandon(place);
    if (!move_tree(dir, name, slot, "theirs"))
        return owner->theirs.found != FOUND_DIRECTORY && abandon(place);
    return instead->found == FOUND_NOTHING || sample_put(dir, name, instead);
}

static bool fill_slot(const char *dir, const Slot *owner)
{
    AUTO_CLOSE const int slot = dir ? begin_slot(dir, owner) : -1;
    return slot >= 0 && (owner->theirs.found == FOUND_NOTHING ? slot_put_text(slot, "removed", "")
                                                              : sample_put(slot, "theirs", &owner->theirs));
}

bool store_slot(const char *state, const Slot *owner)
{
    if (!owner->is_waiting) {
        AUTO_FREE char *dir = slot_new(state, owner->runs.items[0]);
        return fill_slot(dir, owner) || abandon(dir);
    }
    AUTO_FREE char *dir = waiting_slot(state, owner->project, owner->id, owner->ours.what.path);
    AUTO_FREE char *unfinished = format("%s.%s", dir, owner->runs.items[0]);
    const bool is_filled =
        remove_tree(AT_FDCWD, unfinished) && make_dirs(unfinished, S_IRWXU) && fill_slot(unfinished, owner);
    return (is_filled && remove_tree(AT_FDCWD, dir) && rename(unfinished, dir) == 0) || abandon(unfinished);
}
