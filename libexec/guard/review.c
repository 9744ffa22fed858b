#include "review.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "aside.h"
#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/system.h"
#include "formats/settings.h"
#include "guard/git_files.h"
#include "guard/protocol.h"

enum { NESTING_MAX = 4, NEW_DIRS_MAX = 1000 };

/* A file server stamps files by its own clock, and may round to a second. */
static const uint64_t CLOCK_SLACK_NS = 1000000000;

typedef struct {
    const Snapshot *snapshot;
    Repository repository;
    const char *aside_dir;
    Strings done;
    size_t moved;
} Review;

/* Each report is sent at once, so that the user hears of a file that was moved even if we crash on the next. */
void report(GuardNews news, const char *path, const char *text)
{
    AUTO_BUF Buf answer = {0};
    put_u32(&answer, news);
    put_text(&answer, path);
    put_text(&answer, text);
    helper_reply(&answer);
}

/* The jail runs as the same user, so it can chmod a file or directory to hide a change. We restore the rights. */
static void open_up(const char *path, mode_t rights)
{
    AUTO_CLOSE const int handle = open_no_links(AT_FDCWD, path, O_PATH, 0);
    AUTO_FREE char *by_handle = fd_link(handle);
    struct stat info;
    if (handle >= 0 && fstat(handle, &info) == 0 && !S_ISLNK(info.st_mode) && info.st_uid == getuid() &&
        (info.st_mode & rights) != rights)
        (void)chmod(by_handle, (info.st_mode & ALLPERMS) | rights);
}

static void move(Review *state, const char *path, const Sample *instead, const char *what)
{
    AUTO_FREE char *parent = path_parent(path);
    open_up(parent, S_IRWXU);
    if (set_aside(state->aside_dir, state->snapshot->project, path, instead)) {
        AUTO_FREE char *text = format("would run a program outside the jail; set aside: %s", what);
        report(GUARD_SET_ASIDE, path, text);
        state->moved++;
        return;
    }
    AUTO_FREE char *text =
        format("would run a program outside the jail (%s) and COULD NOT be set aside: %s; check it before you go on",
               what, strerror(errno));
    report(GUARD_FAILED, path, text);
}

static void restore(Review *state, const Sample *before)
{
    const bool was_there = before->found == FOUND_FILE || before->found == FOUND_LINK;
    if (was_there && !before->whole)
        report(GUARD_REPORTED, before->what.path,
               "changed, and was too large to keep a copy of; check it, as it runs programs");
    else
        move(state, before->what.path, was_there ? before : NULL, was_there ? "the change" : "the new file");
}

/* False for the kinds that are compared as a whole. */
static bool syntax_of(GuardKind kind, Syntax *syntax)
{
    *syntax = kind == GUARDED_JSON   ? SYNTAX_JSON
              : kind == GUARDED_TOML ? SYNTAX_TOML
              : kind == GUARDED_ENV  ? SYNTAX_ENV
                                     : SYNTAX_GIT;
    return kind == GUARDED_GIT || guard_kind_has_keys(kind);
}

static Strings risky_keys(const Guarded *file)
{
    if (file->keys)
        return split(file->keys, "|");
    AUTO_FREE char *list = shipped_text("profiles/git-programs.list");
    /* Git itself gives each submodule a core.worktree. */
    AUTO_FREE char *fitted = replaced(list, strstr(file->path, "/modules/") ? "core/worktree\n" : "\n\n", "\n");
    return split(fitted, "\n");
}

static void review_settings(Review *state, Syntax syntax, const Sample *before, const Sample *now)
{
    AUTO_STRINGS Strings patterns = risky_keys(&before->what);
    AUTO_STRINGS Strings undone = {0};
    const char *old = before->found == FOUND_FILE ? before->content.data : "";
    AUTO_FREE char *clean =
        settings_undo(&(Risks){.syntax = syntax, .patterns = patterns}, old, now->content.data, &undone);
    AUTO_FREE char *names = strings_join(&undone, ", ");
    /* Git uses the lines before a syntax error, so a damaged file of its can still run a program. */
    if (!clean && (undone.count || syntax == SYNTAX_GIT))
        restore(state, before);
    else if (!clean)
        report(GUARD_REPORTED, now->what.path,
               "is damaged, so it could not be checked and is left as it is; look at it before you start its program");
    else if (undone.count)
        move(state, now->what.path,
             &(Sample){.found = FOUND_FILE, .mode = now->mode, .content = {clean, strlen(clean), 0}}, names);
}

static Sample baseline(const Review *state, Guarded file)
{
    const Sample *known = snapshot_find(state->snapshot, file.path);
    Sample before = known ? *known : (Sample){.content = {(char *)"", 0, 0}};
    before.what = file;
    return before;
}

static void review_path(Review *state, Guarded file);

static void review_whole(Review *state, const char *path, bool only_report)
{
    review_path(state, (Guarded){.path = path, .kind = only_report ? GUARDED_REPORT : GUARDED_FILE});
}

static void review_directory(Review *state, const Sample *before)
{
    AUTO_STRINGS Strings files = {0};
    const bool reports = before->what.kind == GUARDED_REPORT;
    const bool listed = files_beneath(before->what.path, &files);
    const bool compared = before->found != FOUND_DIRECTORY || before->whole;
    if (!listed && compared && !reports && before->found != FOUND_DIRECTORY) {
        move(state, before->what.path, NULL, "the new directory");
        return;
    }
    if (!listed && !reports)
        report(GUARD_REPORTED, before->what.path,
               "could not be checked whole; look at what changed in it, as it runs programs");
    FOR_EACH (file, &files)
        if (compared || snapshot_find(state->snapshot, *file) || change_time(*file, "") >= state->snapshot->began)
            review_whole(state, *file, reports || !(compared || snapshot_find(state->snapshot, *file)));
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

static void review_change(Review *state, const Sample *before, const Sample *now)
{
    Syntax syntax;
    const bool has_keys = syntax_of(before->what.kind, &syntax);
    if (before->what.kind == GUARDED_REPORT)
        report(GUARD_REPORTED, now->what.path, "changed; check it, as programs outside take instructions from it");
    else if (came_with_checkout(state->snapshot, &state->repository, now->what.path))
        report(GUARD_REPORTED, now->what.path, "changed with a git checkout and is left as it is; it can run programs");
    else if (has_keys && now->found == FOUND_FILE && now->whole && strlen(now->content.data) == now->content.size)
        review_settings(state, syntax, before, now);
    else
        restore(state, before);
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
    const Sample *known = snapshot_find(state->snapshot, path);
    if (known && known->found == FOUND_NOTHING && is_plainly_absent(path))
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
    if (access(path, R_OK) < 0 && errno == EACCES)
        open_up(path, S_IRUSR);
    Sample now = sample_take(path, !only_report);
    if (now.found == FOUND_DIRECTORY && covers_contents(file.kind))
        review_directory(state, &before);
    else if (now.found == FOUND_NOTHING && before.found == FOUND_FILE && only_report)
        report(GUARD_REPORTED, path, "was removed; programs outside took instructions from it");
    else if (now.found != FOUND_NOTHING && !samples_equal(&before, &now) &&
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
    if (reachable < 0 || !path_beneath(top, snapshot->project) || snapshot_find(snapshot, dot_git) ||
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

void open_the_way(const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    if (access(dir, R_OK | X_OK) == 0 || equal(dir, "/"))
        return;
    open_the_way(parent);
    open_up(dir, S_IRUSR | S_IXUSR);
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

void review(const Snapshot *snapshot, const char *aside_dir)
{
    Review state = {.snapshot = snapshot, .aside_dir = aside_dir};
    /* A replaced .git is undone first, so that the repository that is read next is the one that was there. */
    FOR_EACH (sample, &snapshot->samples)
        if (sample->what.kind == GUARDED_GIT_DIRECTORY)
            review_path(&state, sample->what);
    state.repository = repository_around(snapshot->project);
    FOR_EACH (sample, &snapshot->samples)
        review_sample(&state, sample->what);
    review_repositories(&state);
    AUTO_FREE char *advice =
        format("to see what was set aside and put it back: agent-sandbox-ctl accept %s", snapshot->run_id);
    if (state.moved)
        report(GUARD_ADVISES, "", advice);
    strings_free(&state.done);
}
