/*
 * Applies a draft to the project. The draft is only read and each file is renamed into place, so a kill loses nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "draft/draft.h"
#include "state/find.h"

typedef struct {
    Draft *draft;
    int real, tree;
    Strings turned; /* pairs of a drafted directory's path and the name that it got because a file was there */
    LIST(Known) learnt;
    size_t conflicts;
} Applying;

/* A change, with its directory open on both sides. */
typedef struct {
    const Change *change;
    const char *name;
    int real, drafted;
} Place;

static bool is_directory(const struct stat *info)
{
    return S_ISDIR(info->st_mode);
}

/*
 * Whether the real file is unchanged since it was compared. ctime is not used, because it changes when we replace
 * another hard link to the file.
 */
static bool is_as_seen(const Place *place)
{
    const struct stat *seen = &place->change->real;
    struct stat now;
    if (fstatat(place->real, place->name, &now, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    return seen->st_mode && same_file(seen, &now) && !is_directory(&now) && seen->st_size == now.st_size &&
           seen->st_mtim.tv_sec == now.st_mtim.tv_sec && seen->st_mtim.tv_nsec == now.st_mtim.tv_nsec;
}

static void conflict(Applying *state, const Change *change, const char *beside)
{
    state->conflicts++;
    if (beside)
        warn("conflict: %s has changed in the project too, so the draft's is beside it as %s", change->path, beside);
    else
        warn("conflict: %s has changed in the project too, and is kept as it is", change->path);
}

static void learn(Applying *state, const Place *place)
{
    struct stat now;
    Known *known = draft_known(state->draft, place->change->path);
    if (fstatat(place->real, place->name, &now, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    /* A merged file has changes that the draft lacks, so the draft's next version must be merged too. */
    const Known fresh = {place->change->path, place->change->merged ? 0 : stamp_of(&now),
                         stamp_of(&place->change->drafted)};
    draft_renew_base(state->draft, state->tree, place->change);
    if (known)
        *known = fresh;
    else
        PUSH(&state->learnt, fresh);
}

/*
 * Finds a name for the draft's side of a conflict: an unused one, or the one that an interrupted apply already gave it.
 */
static char *name_beside(const Applying *state, const Place *place)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *name = format("%.200s.draft-%s%.0u", place->name, short_run_id(state->draft->id), number - 1);
        struct stat info;
        if (fstatat(place->real, name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
            (is_directory(&place->change->drafted) ? is_directory(&info)
                                                   : same_content(place->real, name, place->drafted, place->name)))
            return take_pointer(&name);
    }
}

static bool write_unfinished(const Place *place)
{
    const char *merged = place->change->merged;
    const struct stat *drafted = &place->change->drafted, *real = &place->change->real;
    AUTO_FREE char *target = S_ISLNK(drafted->st_mode) ? read_link(place->drafted, place->name) : NULL;
    if (unlinkat(place->real, UNFINISHED_NAME, 0) < 0 && errno != ENOENT)
        return false;
    if (S_ISLNK(drafted->st_mode))
        return target && symlinkat(target, place->real, UNFINISHED_NAME) == 0;
    AUTO_CLOSE const int in =
        openat(place->drafted, merged ? merged : place->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    AUTO_CLOSE int out =
        in < 0 ? -1 : openat(place->real, UNFINISHED_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    /* The group is kept where the user is in it. */
    if (out >= 0 && real->st_mode && fchown(out, (uid_t)-1, real->st_gid) < 0 && errno != EPERM && errno != EINVAL)
        return false;
    return out >= 0 && (clone_bytes(in, out) || copy_sparsely(in, out)) &&
           fchmod(out, drafted->st_mode & ACCESSPERMS) == 0 &&
           (merged || futimens(out, (struct timespec[]){drafted->st_atim, drafted->st_mtim}) == 0) &&
           (!real->st_mode || fsync(out) == 0) && close(take_fd(&out)) == 0;
}

static bool put_file(Applying *state, const Place *place)
{
    if (!write_unfinished(place)) {
        const int cause = errno;
        (void)unlinkat(place->real, UNFINISHED_NAME, 0);
        errno = cause;
        return false;
    }
    /* In a directory that got a conflict name, an interrupted apply may have written this file already. */
    if (!place->change->real.st_mode && same_content(place->real, place->name, place->real, UNFINISHED_NAME))
        return unlinkat(place->real, UNFINISHED_NAME, 0) == 0;
    const bool conflicts = place->change->conflicts && !is_directory(&place->change->real);
    AUTO_FREE char *beside = conflicts || !is_as_seen(place) ? name_beside(state, place) : NULL;
    if (renameat(place->real, UNFINISHED_NAME, place->real, beside ? beside : place->name) < 0)
        return false;
    if (beside)
        conflict(state, place->change, beside);
    else
        learn(state, place);
    if (!beside && place->change->merged)
        say("merged the changes that both sides made to %s", place->change->path);
    return true;
}

static bool put_directory(Applying *state, const Place *place)
{
    struct stat now;
    const bool is_taken = fstatat(place->real, place->name, &now, AT_SYMLINK_NOFOLLOW) == 0 && !is_directory(&now);
    AUTO_FREE char *beside = is_taken ? name_beside(state, place) : NULL;
    if (beside) {
        AUTO_FREE char *path = format("%.*s%s", (int)(place->name - place->change->path), place->change->path, beside);
        STRINGS_ADD(&state->turned, place->change->path, path);
        conflict(state, place->change, beside);
    }
    const mode_t mode = (place->change->drafted.st_mode & ACCESSPERMS) | S_IRWXU;
    return mkdirat(place->real, beside ? beside : place->name, mode) == 0 || errno == EEXIST;
}

/* If the draft replaces the path rather than deleting it, the phase that writes it reports the conflict. */
static bool remove_real(Applying *state, const Place *place)
{
    const Change *change = place->change;
    const bool is_dir = is_directory(&change->real);
    Known *known = draft_known(state->draft, change->path);
    if (is_dir || (!change->conflicts && is_as_seen(place))) {
        const bool is_gone = unlinkat(place->real, place->name, is_dir ? AT_REMOVEDIR : 0) == 0 || errno == ENOENT;
        if (is_gone && known)
            known->real = 0;
        if (is_gone)
            return true;
        if (errno != ENOTEMPTY && errno != EEXIST)
            return false;
    }
    if (!change->drafted.st_mode)
        conflict(state, change, NULL);
    return true;
}

static bool set_mode(Applying *state, const Place *place)
{
    AUTO_CLOSE const int dir = openat(place->real, place->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *by_handle = fd_link(dir);
    const mode_t wanted = place->change->drafted.st_mode & ACCESSPERMS;
    struct stat now;
    if (dir < 0 || fstat(dir, &now) < 0)
        return errno == ENOTDIR;
    if (place->change->conflicts && is_directory(&place->change->real)) {
        conflict(state, place->change, NULL);
        return true;
    }
    if ((now.st_mode & ACCESSPERMS) != wanted && chmod(by_handle, (now.st_mode & (S_ISGID | S_ISVTX)) | wanted) < 0)
        return false;
    learn(state, place);
    return true;
}

static bool clears_the_way(const Change *change)
{
    return change->is_in_the_way || (change->real.st_mode && change->drafted.st_mode &&
                                     is_directory(&change->real) != is_directory(&change->drafted));
}

static bool makes_directory(const Change *change)
{
    return is_directory(&change->drafted);
}

static bool writes_file(const Change *change)
{
    return change->drafted.st_mode && !makes_directory(change);
}

static bool writes_head(const Change *change)
{
    return writes_file(change) && equal(path_name(change->path), "HEAD");
}

static bool writes_other_file(const Change *change)
{
    return writes_file(change) && !writes_head(change);
}

static bool only_removes(const Change *change)
{
    return !change->drafted.st_mode && !change->is_in_the_way;
}

/* A repository that the draft made gets its HEAD last. Until then it is no repository, for git or for a second apply.
 */
static const struct {
    bool (*concerns)(const Change *change);
    bool (*act)(Applying *state, const Place *place);
    bool deepest_first;
} phases[] = {
    {clears_the_way, remove_real, true}, {makes_directory, put_directory, false}, {writes_other_file, put_file, false},
    {writes_head, put_file, true},       {only_removes, remove_real, true},       {makes_directory, set_mode, true},
};

/* With `makes`, recreates any parent that was deleted from the project after the draft began. */
static int open_real_parent(const Applying *state, const char *parent, bool makes)
{
    AUTO_FREE char *path = xstrdup(parent);
    for (size_t i = 0; i < state->turned.count; i += 2) {
        if (!path_within(parent, state->turned.items[i]))
            continue;
        free(path);
        path = format("%s%s", state->turned.items[i + 1], parent + strlen(state->turned.items[i]));
    }
    AUTO_STRINGS Strings names = split(path, "/");
    int dir = openat(state->real, ".", O_PATH | O_CLOEXEC);
    FOR_EACH (name, &names) {
        AUTO_CLOSE const int outer = dir;
        dir = outer < 0 ? -1 : open_no_links(outer, *name, O_PATH | O_DIRECTORY, 0);
        if (dir < 0 && errno == ENOENT && makes && mkdirat(outer, *name, ACCESSPERMS) == 0)
            dir = open_no_links(outer, *name, O_PATH | O_DIRECTORY, 0);
    }
    return dir;
}

static bool take_step(Applying *state, const Change *change, bool (*act)(Applying *state, const Place *place))
{
    const char *name = path_name(change->path);
    AUTO_FREE char *parent =
        name == change->path ? xstrdup(".") : xstrndup(change->path, (size_t)(name - change->path - 1));
    AUTO_CLOSE const int drafted = open_no_links(state->tree, parent, O_PATH | O_DIRECTORY, 0);
    if (drafted < 0 && change->drafted.st_mode)
        return false;
    AUTO_CLOSE const int real = open_real_parent(state, parent, change->drafted.st_mode);
    if (real >= 0)
        return act(state, &(Place){change, name, real, drafted});
    if (errno != ENOTDIR && errno != ELOOP)
        return errno == ENOENT;
    warn("conflict: %s is no longer a directory in the project, so %s stays in the draft", parent, change->path);
    state->conflicts++;
    return true;
}

bool draft_apply(Draft *draft, int real, const Changes *changes, size_t *conflicts, Error *error)
{
    AUTO_CLOSE const int tree = open(draft->tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    Applying state = {.draft = draft, .real = real, .tree = tree};
    int cause = 0;
    draft_remember(draft, changes);
    for (size_t phase = 0; phase < COUNT(phases) && !cause; phase++) {
        for (size_t i = 0; i < changes->count && !cause; i++) {
            const Change *change = &changes->items[phases[phase].deepest_first ? changes->count - 1 - i : i];
            if (phases[phase].concerns(change) && !take_step(&state, change, phases[phase].act))
                fail(error, "cannot apply %s: %s", change->path, strerror(cause = errno ? errno : EIO));
        }
    }
    FOR_EACH (item, &state.learnt)
        PUSH(&draft->known, *item);
    draft_sort(draft);
    free(state.learnt.items);
    strings_free(&state.turned);
    *conflicts = state.conflicts;
    errno = cause;
    return !cause;
}
