/* Brings the jail's changes out of its private copies, and earlier jails' changes into them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "guard.h"

typedef struct {
    const char *state;
    const Copies *copies;
    bool was_killed;
    Error *error;
} Run;

/* One file, as the run found and left it. Both samples name the real file. */
typedef struct {
    const Run *run;
    Sample base, left;
    Slot waiting; /* all zero if earlier jails left no change to it */
} Change;

static bool keep(const Change *change, Sample ours, Sample theirs, bool stays_inside, const char *what)
{
    const Copies *copies = change->run->copies;
    Slot slot = {
        .id = copies->owner_id, .ours = ours, .theirs = theirs, .is_waiting = stays_inside && copies->keeps_inside};
    slot.project = slot.is_waiting ? copies->owner : copies->project;
    strings_add(&slot.runs, copies->run_id);
    strings_add_all(&slot.runs, slot.is_waiting ? change->waiting.runs.items : NULL);
    if (!store_slot(change->run->state, &slot))
        return false;
    if (*what)
        report(slot.is_waiting ? GUARD_KEPT_INSIDE : GUARD_SET_ASIDE, ours.what.path, what);
    return true;
}

static bool set_copy_aside(const Change *change, const char *why)
{
    return keep(change, change->base, change->left, false, why);
}

static void find_waiting(Change *change)
{
    const Copies *copies = change->run->copies;
    AUTO_FREE char *dir = waiting_slot(change->run->state, copies->owner, copies->owner_id, change->base.what.path);
    if (!copies->keeps_inside || !slot_read(dir, &change->waiting) || !same_id(change->waiting.id, copies->owner_id))
        change->waiting = (Slot){0};
}

/* Another jail's version is kept too, though it is no longer in effect. */
static bool retire_waiting(Change *change)
{
    const Slot earlier = change->waiting;
    change->waiting = (Slot){0};
    return !earlier.dir || slot_retire(change->run->state, &earlier);
}

static bool forget_waiting(const Change *change)
{
    return !change->waiting.dir || remove_tree(AT_FDCWD, change->waiting.dir);
}

static bool keep_whole(Change *change)
{
    const Sample real = sample_forced(change->base.what);
    find_waiting(change);
    const Slot *earlier = &change->waiting;
    const bool builds_on_earlier = earlier->dir && samples_same(&earlier->theirs, &change->base);
    const Sample *ours = builds_on_earlier ? &earlier->ours : &change->base;
    if (earlier->dir && samples_same(&earlier->theirs, &change->left))
        return true;
    if (!builds_on_earlier && !retire_waiting(change))
        return false;
    if (samples_same(&real, &change->left))
        return forget_waiting(change);
    if (samples_equal(ours, &real) && is_accepted(change->run->state, &real, &change->left))
        return write_real(&change->left) && forget_waiting(change);
    const char *what = change->left.found == FOUND_NOTHING ? "removed" : ours->found ? "changed" : "new";
    return keep(change, *ours, change->left, true, what);
}

/* The text with a waiting change made to it. Where the user has changed the same key since, theirs counts. */
static char *with_waiting(const Risks *risks, const Slot *slot, const char *text)
{
    const char *ours = slot->dir ? sample_text(&slot->ours) : NULL,
               *theirs = slot->dir ? sample_text(&slot->theirs) : NULL;
    char *merged = ours && theirs ? settings_merge(&(Merge){.risks = risks}, ours, theirs, text) : NULL;
    return merged ? merged : xstrdup(text);
}

/* A kill may have cut the copy short while it was being saved. */
static Merge merge_for(const Change *change, const Risks *risks, bool only_harmless)
{
    return (Merge){.risks = risks, .only_harmless = only_harmless, .removes_nothing = change->run->was_killed};
}

static bool have_common(const Strings *a, const Strings *b)
{
    FOR_EACH (text, a)
        if (strings_have(b, *text))
            return true;
    return false;
}

/*
 * `tame` is the copy without the changes to `keys`, which run programs. `real` is the real file after the merge.
 * Accepting brings the keys of earlier runs too, so those are named again with the new ones.
 */
static bool keep_risky(Change *change, const Risks *risks, const char *tame, const Strings *keys, const Sample *real)
{
    find_waiting(change);
    Merge own = merge_for(change, risks, false), rest = {.risks = risks, .only_harmless = true};
    own.overrides = true;
    AUTO_FREE char *earlier = with_waiting(risks, &change->waiting, sample_text(real));
    AUTO_FREE char *all = settings_merge(&own, tame, sample_text(&change->left), earlier);
    AUTO_FREE char *unused = all ? settings_merge(&rest, sample_text(real), all, sample_text(real)) : NULL;
    if (!unused)
        return set_copy_aside(change, "cannot be merged");
    if (own.conflicts && !retire_waiting(change))
        return false;
    AUTO_FREE char *names = have_common(keys, &rest.left_out) ? strings_join(&rest.left_out, ", ") : xstrdup("");
    return rest.left_out.count ? keep(change, *real, sample_with_text(real, all), true, names) : forget_waiting(change);
}

static bool is_blank(const char *text)
{
    return !text[strspn(text, " \t\r\n")];
}

/* Why the jail's changes cannot go into the real file, or NULL. */
static const char *obstacle(const Change *change, const Sample *real)
{
    const char *base = sample_text(&change->base), *left = sample_text(&change->left);
    if (!base || !left || !sample_text(real))
        return "cannot be parsed";
    if (real->found == FOUND_NOTHING)
        return "was removed outside";
    return is_blank(left) && !is_blank(base) ? "was emptied" : NULL;
}

static bool merge_back(Change *change, Risks *risks)
{
    AUTO_UNLOCK char *lock = lock_settings(change->base.what.path);
    if (!lock && errno != ENOENT)
        return false;
    const Sample real = sample_forced(change->base.what);
    if (obstacle(change, &real))
        return set_copy_aside(change, obstacle(change, &real));
    add_accepted(change->run->state, &real, risks);
    const char *base = sample_text(&change->base), *left = sample_text(&change->left);
    Merge own = merge_for(change, risks, true), into_real = own;
    AUTO_FREE char *tame = settings_merge(&own, base, left, base);
    AUTO_FREE char *merged = tame ? settings_merge(&into_real, base, left, sample_text(&real)) : NULL;
    if (!merged)
        return set_copy_aside(change, tame ? "cannot be merged" : "cannot be parsed");
    const Sample result = sample_with_text(&real, merged);
    if (!equal(merged, sample_text(&real)) && !write_real(&result))
        return false;
    return !own.left_out.count || keep_risky(change, risks, tame, &own.left_out, &result);
}

static bool review_file(const Run *run, Sample base, const char *place)
{
    const char *path = base.what.path;
    Change change = {.run = run, .base = base, .left = sample_forced((Guarded){.path = place})};
    change.left.what = base.what;
    Risks risks;
    const bool has_keys = risks_of(base.what, &risks);
    /* Settings are mounted by themselves, so no ordinary command can remove them. */
    if (samples_same(&base, &change.left) || (has_keys && change.left.found == FOUND_NOTHING))
        return true;
    if ((base.found && !base.whole) || (change.left.found && !change.left.whole)) {
        report(GUARD_REPORTED, path, "was changed in the jail, but is too large or no file, so that is not kept");
        return true;
    }
    if (has_keys ? merge_back(&change, &risks) : keep_whole(&change))
        return true;
    return errno == EBUSY ? fail(run->error, "another program holds %s.lock", path)
                          : fail(run->error, "cannot keep the jail's changes to %s: %s", path, strerror(errno));
}

static bool review_directory(const Run *run, const char *dir, const char *place)
{
    const Copies *copies = run->copies;
    AUTO_STRINGS Strings places = {0};
    bool is_done = true;
    open_the_way(place);
    if (!files_beneath(place, &places))
        report(GUARD_REPORTED, dir, "could not be read whole in the jail, so some changes to it may not be kept");
    FOR_EACH (base, &copies->bases) {
        AUTO_FREE char *copy =
            path_beneath(base->what.path, dir) ? path_join(place, path_relative(base->what.path, dir)) : NULL;
        if (copy)
            strings_add_once(&places, copy);
    }
    FOR_EACH (copy, &places) {
        const Guarded what = {.path = path_join(dir, path_relative(*copy, place)), .kind = GUARDED_FILE};
        const Sample *known = samples_find(&copies->bases, what.path);
        Sample base = known ? *known : sample_of_nothing(what);
        base.what = what;
        is_done &= review_file(run, base, *copy);
    }
    return is_done;
}

bool review_copies(const char *state, const Copies *copies, bool was_killed, Error *error)
{
    const Run run = {state, copies, was_killed, error};
    bool is_done = true;
    open_the_way(copies->dir);
    FOR_EACH (base, &copies->bases) {
        AUTO_FREE char *place = copy_place(copies->dir, base->what.path);
        if (base->found == FOUND_DIRECTORY)
            is_done &= review_directory(&run, base->what.path, place);
        else if (base->what.kind != GUARDED_PART)
            is_done &= review_file(&run, *base, place);
    }
    return is_done;
}

/* A settings file may be mounted already, so it is written in place. */
static bool fill_file(const Slot *slot, const char *place)
{
    Sample copy = sample_take(place, true);
    Risks risks;
    if (!risks_of(slot->theirs.what, &risks)) {
        const bool is_current = samples_equal(&slot->ours, &copy);
        copy = slot->theirs;
        copy.what.path = place;
        return !is_current || write_real(&copy);
    }
    if (!sample_text(&copy))
        return true;
    AUTO_FREE char *text = with_waiting(&risks, slot, sample_text(&copy));
    AUTO_CLOSE const int fd = open(place, O_WRONLY | O_TRUNC | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

bool fill_copies(const char *state, const Copies *copies, Error *error)
{
    Slots waiting = {0};
    slots_waiting(state, copies->owner, copies->owner_id, &waiting);
    FOR_EACH (slot, &waiting) {
        const char *path = slot->theirs.what.path;
        FOR_EACH (base, &copies->bases) {
            AUTO_FREE char *top = copy_place(copies->dir, base->what.path);
            AUTO_FREE char *place =
                path_within(path, base->what.path) ? format("%s%s", top, path + strlen(base->what.path)) : NULL;
            if (place && !fill_file(slot, place))
                return fail(error, "cannot write the copy of %s: %s", path, strerror(errno));
        }
    }
    return true;
}
