/* Compares the guarded files with a snapshot, and sets aside what would run a program. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "guard.h"
#include "guard/git_files.h"

enum { NESTING_MAX = 4, NEW_DIRS_MAX = 1000 };

/* A file server stamps files by its own clock, and may round to a second. */
static const uint64_t CLOCK_SLACK_NS = 1000000000;

typedef struct {
    const char *dir; /* STATE */
    const Snapshot *snapshot;
    const Circumstances *known;
    Repository repository;
    Strings done;
    Strings untouched; /* the jail cannot have changed anything at or beneath these */
    Strings renewed;   /* git directories that have taken the place of those in the snapshot */
    Edits edits;
    off_t stored_size; /* of the snapshot's file when the edits were read */
    Error *error;
    bool has_failed;
} Review;

static void move(Review *state, const Sample *now, const Sample *instead, const char *what)
{
    const char *path = now->what.path;
    AUTO_FREE char *parent = path_parent(path);
    open_up(parent, S_IRWXU);
    const Slot slot = {.project = state->snapshot->project,
                       .runs = split(state->snapshot->run_id, " "),
                       .ours = *instead,
                       .theirs = *now};
    if (set_aside(state->dir, &slot)) {
        report(GUARD_SET_ASIDE, path, what);
        return;
    }
    AUTO_FREE char *text =
        format("would run a program outside the jail (%s) and COULD NOT be set aside: %s; check it before you go on",
               what, strerror(errno));
    report(GUARD_FAILED, path, text);
    state->has_failed = !fail(state->error, "%s could not be set aside", path);
}

static void restore(Review *state, const Sample *before, const Sample *now, const char *what)
{
    const bool was_there = before->found == FOUND_FILE || before->found == FOUND_LINK;
    const Sample nothing = sample_of_nothing(before->what);
    if (was_there && !before->whole)
        report(GUARD_REPORTED, before->what.path,
               "changed, and was too large to keep a copy of; check it, as it runs programs");
    else
        move(state, now, was_there ? before : &nothing, what ? what : was_there ? "changed" : "new");
}

/* The text without the new keys that run programs, or NULL if it cannot be parsed. */
static char *without_new_keys(const Review *state, Risks *risks, const Sample *before, const Sample *now, char **names)
{
    AUTO_STRINGS Strings undone = {0};
    const char *old = before->found == FOUND_FILE ? before->content.data : "";
    add_accepted(state->dir, before, risks);
    char *clean = sample_text(now) ? settings_undo(risks, old, sample_text(now), &undone) : NULL;
    *names = strings_join(&undone, ", ");
    return clean;
}

/* A program may make sense of a file that we cannot parse, so such a file is set aside whole. */
static void review_settings(Review *state, Risks *risks, const Sample *before, const Sample *now)
{
    AUTO_FREE char *names = NULL;
    AUTO_FREE char *clean = without_new_keys(state, risks, before, now, &names);
    if (!clean)
        restore(state, before, now, *names ? names : "cannot be parsed");
    else if (*names)
        move(state, now, (Sample[]){sample_with_text(now, clean)}, names);
}

/* Others announce an edit before they make it, so this is read after the file that it may explain. */
static const Edits *known_edits(Review *state)
{
    struct stat info;
    Snapshot stored = {0};
    if (stat(state->known->file, &info) == 0 && info.st_size != state->stored_size &&
        snapshot_load(state->known->file, &stored)) {
        state->edits = stored.edits;
        state->stored_size = info.st_size;
    }
    return &state->edits;
}

/* The old settings of one repository must never be written into another. */
static Sample baseline(const Review *state, Guarded file)
{
    const Sample *known = samples_find(&state->snapshot->samples, file.path);
    Sample before = known && !within_any(file.path, &state->renewed) ? *known : sample_of_nothing(file);
    before.what = file;
    return before;
}

static void review_path(Review *state, Guarded file);

static void review_whole(Review *state, const char *path, bool only_report)
{
    review_path(state, (Guarded){.path = path, .kind = only_report ? GUARDED_REPORT : GUARDED_FILE});
}

static void review_directory(Review *state, const Sample *before, const Sample *now)
{
    AUTO_STRINGS Strings files = {0};
    const bool reports = before->what.kind == GUARDED_REPORT;
    const bool listed = files_beneath(before->what.path, &files);
    const bool compared = before->found != FOUND_DIRECTORY || before->whole;
    if (!listed && compared && !reports && before->found != FOUND_DIRECTORY) {
        restore(state, before, now, "new directory");
        return;
    }
    if (!listed && !reports)
        report(GUARD_REPORTED, before->what.path,
               "could not be checked whole; look at what changed in it, as it runs programs");
    FOR_EACH (file, &files)
        if (compared || samples_find(&state->snapshot->samples, *file) ||
            change_time(*file, "") >= state->snapshot->began)
            review_whole(state, *file, reports || !(compared || samples_find(&state->snapshot->samples, *file)));
}

/* Guarded paths had no symlink in them, so one on the way is new, and would lead the program to an unguarded file. */
static char *link_above(const Review *state, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    struct stat info;
    if (equal(parent, "/") || equal(parent, state->snapshot->project))
        return NULL;
    char *above = link_above(state, parent);
    if (above || lstat(parent, &info) < 0)
        return above;
    if (S_ISDIR(info.st_mode) && !(info.st_mode & S_IXUSR))
        open_up(parent, S_IRUSR | S_IXUSR);
    return S_ISLNK(info.st_mode) ? take_pointer(&parent) : NULL;
}

static void review_change(Review *state, const Sample *first, const Sample *now)
{
    const Sample before = after_edits(state->dir, *first, known_edits(state));
    Risks risks;
    if (samples_equal(&before, now) || is_accepted(state->dir, &before, now))
        return;
    if (before.what.kind == GUARDED_REPORT)
        report(GUARD_REPORTED, now->what.path, "changed; check it, as programs outside take instructions from it");
    else if (came_with_checkout(state->snapshot, &state->repository, now->what.path))
        report(GUARD_REPORTED, now->what.path, "changed with a git checkout and is left as it is; it can run programs");
    else if (now->found == FOUND_FILE && risks_of(now->what, &risks))
        review_settings(state, &risks, &before, now);
    else
        restore(state, &before, now, NULL);
}

/* A jail that puts back the first version undoes the edit since, so that counts as a change too. */
static bool may_have_changed(Review *state, const Sample *before, const Sample *now)
{
    if (!samples_equal(before, now))
        return true;
    FOR_EACH (edit, &state->edits)
        if (equal(edit->to.what.path, now->what.path))
            return true;
    return false;
}

/* Most guarded paths do not exist. ENOENT also shows that no link or closed directory is on the way. */
static bool is_plainly_absent(const char *path)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
    return fd < 0 && errno == ENOENT;
}

static void review_path(Review *state, Guarded file)
{
    const char *path = file.path;
    const bool only_report = file.kind == GUARDED_REPORT;
    const Sample *known = samples_find(&state->snapshot->samples, path);
    if ((known && known->found == FOUND_NOTHING && is_plainly_absent(path)) ||
        (within_any(path, &state->untouched) && !only_report))
        return;
    AUTO_FREE char *task = format("%u %s\n%s", file.kind, file.keys ? file.keys : "", path);
    if (strings_have(&state->done, task))
        return;
    strings_add(&state->done, task);
    const Sample before = baseline(state, file);
    AUTO_FREE char *link = link_above(state, path);
    if (link) {
        review_whole(state, link, only_report);
        return;
    }
    Sample now = sample_forced(file);
    if (now.found == FOUND_DIRECTORY && covers_contents(file.kind))
        review_directory(state, &before, &now);
    else if (now.found == FOUND_NOTHING && before.found == FOUND_FILE && only_report)
        report(GUARD_REPORTED, path, "was removed; programs outside took instructions from it");
    else if (now.found != FOUND_NOTHING && may_have_changed(state, &before, &now) &&
             (now.found != FOUND_DIRECTORY || before.found != FOUND_NOTHING))
        review_change(state, &before, &now);
    buf_free(&now.content);
}

static void review_git_dir(Review *state, const char *git_dir)
{
    const GuardedList files = git_dir_files(git_dir);
    FOR_EACH (file, &files)
        if (file->kind != GUARDED_USUAL && !strings_have(&state->snapshot->unguarded, file->path))
            review_path(state, *file);
}

static void review_gitlinks(Review *state, const Repository *outer, int depth);

/* A repository that was there before has been reviewed with its own baseline. */
static void review_new_repository(Review *state, const char *top, int depth)
{
    const Snapshot *snapshot = state->snapshot;
    AUTO_FREE char *dot_git = path_join(top, ".git");
    AUTO_CLOSE const int reachable = open_no_links(AT_FDCWD, dot_git, O_PATH, 0);
    if (reachable < 0 || !path_beneath(top, snapshot->project) || samples_find(&snapshot->samples, dot_git) ||
        strings_have(&snapshot->unguarded, dot_git))
        return;
    const Repository inner = repository_at(top, snapshot->project);
    const char *outer = state->repository.common_dir;
    if (!inner.top ||
        !(path_beneath(inner.common_dir, snapshot->project) || (outer && path_within(inner.common_dir, outer)))) {
        review_whole(state, dot_git, false);
        return;
    }
    review_git_dir(state, inner.common_dir);
    if (depth < NESTING_MAX)
        review_gitlinks(state, &inner, depth + 1);
}

/* Git looks into every submodule that the index names. */
static void review_gitlinks(Review *state, const Repository *outer, int depth)
{
    AUTO_STRINGS Strings tops = changed_gitlinks(depth ? &(Snapshot){0} : state->snapshot, outer);
    FOR_EACH (top, &tops)
        review_new_repository(state, *top, depth);
}

/* The scanned directories that changed during the run, and new ones beneath them, up to a bound. */
static Strings changed_dirs(const Snapshot *snapshot)
{
    Strings dirs = {0};
    for (size_t i = 0; i < snapshot->listed_dirs; i++)
        if (change_time(snapshot->known_dirs.items[i], "") + CLOCK_SLACK_NS >= snapshot->began)
            strings_add(&dirs, snapshot->known_dirs.items[i]);
    for (size_t i = 0; i < dirs.count && i < NEW_DIRS_MAX; i++) {
        AUTO_CLOSEDIR DIR *stream = open_dir_stream(open_no_links(AT_FDCWD, dirs.items[i], O_RDONLY | O_DIRECTORY, 0));
        for (const struct dirent *entry; stream && dirs.count < NEW_DIRS_MAX && (entry = next_entry(stream));) {
            const bool may_be_dir = entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN;
            AUTO_FREE char *path =
                may_be_dir && !is_not_scanned(entry->d_name) ? path_join(dirs.items[i], entry->d_name) : NULL;
            if (path && !strings_have(&snapshot->known_dirs, path) && is_dir(path))
                strings_add(&dirs, path);
        }
    }
    return dirs;
}

static void review_repositories(Review *state)
{
    const Snapshot *snapshot = state->snapshot;
    AUTO_STRINGS Strings dirs = changed_dirs(snapshot);
    FOR_EACH (dir, &dirs)
        review_new_repository(state, *dir, 1);
    review_gitlinks(state, &state->repository, 0);
    if (!state->repository.top || equal(state->repository.top, snapshot->project) ||
        !checked_out_since(snapshot, &state->repository))
        return;
    AUTO_FREE char *advice =
        format("git changed commits while only %s was writable, so the rest of the work tree may be "
               "behind; check git status, and for such work start in %s",
               snapshot->project, state->repository.top);
    report(GUARD_ADVISES, "", advice);
}

static void review_sample(Review *state, Guarded file)
{
    if (file.kind == GUARDED_DENIED && exists(file.path))
        report(GUARD_REPORTED, file.path,
               "may not be written, but appeared during the run; unless you made it, remove it");
    if (file.kind != GUARDED_PART && file.kind != GUARDED_DENIED)
        review_path(state, file);
    if (file.kind == GUARDED_GIT_DIRECTORY && sample_take(file.path, false).found == FOUND_DIRECTORY)
        review_git_dir(state, file.path);
}

/* For a moment after a file is replaced from outside, its mount is gone. So the user hears of new programs in it. */
static void report_outside_change(const Review *state, const Sample *before)
{
    Risks risks;
    const Sample now = sample_forced(before->what), known = after_edits(state->dir, *before, &state->edits);
    if (now.found == FOUND_NOTHING || samples_equal(&known, &now))
        return;
    if (!risks_of(before->what, &risks)) {
        report(GUARD_REPORTED, before->what.path,
               "was replaced outside the jail and is left as it is; it can run programs");
        return;
    }
    AUTO_FREE char *names = NULL;
    AUTO_FREE char *clean = without_new_keys(state, &risks, &known, &now, &names);
    AUTO_FREE char *text =
        format("was changed outside the jail and is left as it is; these keys run programs: %s", names);
    if (*names)
        report(GUARD_REPORTED, before->what.path, text);
}

/*
 * A mount keeps the jail from writing a shielded file, and until that is exposed, from putting another in its place. A
 * git directory is only kept from being replaced, and a jail that still ran would have seen the new one.
 */
static void judge_identity(Review *state, const Sample *sample)
{
    const char *path = sample->what.path;
    const bool is_same = same_id(file_id_at(path, 0), sample->id);
    const bool is_persons = sample->is_shielded && !within_any(path, &state->snapshot->exposed);
    if (sample->what.kind != GUARDED_GIT_DIRECTORY) {
        if (is_same || is_persons)
            strings_add(&state->untouched, path);
        if (!is_same && is_persons)
            report_outside_change(state, sample);
    } else if (!is_same && sample->found == FOUND_DIRECTORY) {
        strings_add(is_persons && state->known->was_killed ? &state->untouched : &state->renewed, path);
    }
}

bool review(const char *state_dir, const Snapshot *snapshot, const Circumstances *known, bool has_project, Error *error)
{
    Review state = {.dir = state_dir, .snapshot = snapshot, .known = known, .edits = snapshot->edits, .error = error};
    known_edits(&state);
    FOR_EACH (sample, &snapshot->samples) {
        AUTO_FREE char *link = sample->id.inode ? link_above(&state, sample->what.path) : NULL;
        if (sample->id.inode && !link)
            judge_identity(&state, sample);
    }
    /* A replaced .git is undone first, so that the repository that is read next is the one that was there. */
    FOR_EACH (sample, &snapshot->samples)
        if (sample->what.kind == GUARDED_GIT_DIRECTORY)
            review_path(&state, sample->what);
    state.repository = has_project ? repository_around(snapshot->project) : (Repository){0};
    FOR_EACH (sample, &snapshot->samples)
        review_sample(&state, sample->what);
    if (has_project)
        review_repositories(&state);
    return !state.has_failed;
}
