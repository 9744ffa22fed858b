/* Brings a change that the user has accepted to the real file. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"
#include "guard.h"

/* Settings often change meanwhile in other keys, which is no reason to refuse. */
static bool merge_into(const Slot *slot, const Sample *now, Sample *result)
{
    const char *ours = sample_text(&slot->ours), *theirs = sample_text(&slot->theirs), *text = sample_text(now);
    Risks risks;
    Merge merge = {.risks = &risks};
    AUTO_FREE char *merged =
        ours && theirs && text && risks_of(now->what, &risks) ? settings_merge(&merge, ours, theirs, text) : NULL;
    if (merged)
        *result = sample_with_text(now, merged);
    return merged && !merge.conflicts;
}

/* A directory, or a file that is too large to hold in memory. */
static bool move_back(const Slot *slot)
{
    const char *path = slot->theirs.what.path;
    AUTO_FREE char *theirs = path_join(slot->dir, "theirs");
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *unfinished = format("%.200s.accepted.tmp", path_name(path));
    AUTO_CLOSE const int dir = make_dirs_no_links(parent);
    const bool is_moved = dir >= 0 && remove_tree(dir, unfinished) && copy_tree(AT_FDCWD, theirs, dir, unfinished) &&
                          (slot->theirs.found != FOUND_DIRECTORY || remove_tree(dir, path_name(path))) &&
                          move_tree(dir, unfinished, dir, path_name(path));
    const int cause = errno;
    (void)remove_tree(dir, unfinished);
    errno = cause;
    return is_moved;
}

static bool put_back(const char *state, const Slot *slot, const Edit *edit)
{
    if (edit->to.found != FOUND_NOTHING && !edit->to.whole)
        return move_back(slot);
    if (!remember_accepted(state, edit))
        return false;
    announce_edit(state, edit);
    return write_real(&edit->to) || (announce_edit(state, &(Edit){edit->to, edit->from}), false);
}

bool accept_slot(const char *state, const Slot *slot, const Sample *shown, Error *error)
{
    const Guarded what = slot->theirs.what;
    const bool has_lock = slot->is_waiting && guard_kind_has_keys(what.kind);
    AUTO_UNLOCK char *lock = has_lock ? lock_settings(what.path) : NULL;
    if (has_lock && !lock)
        return fail(error, "cannot lock %s: %s; try again", what.path, strerror(errno));
    Slot current;
    if (!slot_read(slot->dir, &current) || !samples_same(&current.theirs, shown))
        return fail(error, "another jail has just changed %s; look at it again", what.path);
    Edit edit = {sample_forced(what), current.theirs};
    const bool is_as_left = samples_equal(&current.ours, &edit.from) || samples_equal(&current.theirs, &edit.from);
    if (!is_as_left && !merge_into(&current, &edit.from, &edit.to))
        return fail(error, "%s has changed since, so it is left as it is; merge from %s/theirs yourself", what.path,
                    slot->dir);
    if (!put_back(state, &current, &edit))
        return fail(error, "cannot put %s back: %s; it is kept as %s/theirs", what.path, strerror(errno), slot->dir);
    return remove_tree(AT_FDCWD, slot->dir) || fail(error, "cannot remove %s: %s", slot->dir, strerror(errno));
}
