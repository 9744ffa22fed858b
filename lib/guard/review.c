#include "guard/review.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "formats/settings.h"
#include "guard/aside.h"
#include "plan/git.h"
#include "state/log.h"

enum { NESTING_MAX = 4 };

typedef struct {
    const Snapshot *snapshot;
    Repository repository;
    int log_fd;
    Strings done;
    size_t moved;
} Review;

static void tell(const Review *state, const char *path, const char *action, const char *text)
{
    warn("%s %s", path, text);
    Buf record = log_begin("guard");
    json_text(&record, "path", path);
    json_text(&record, "action", action);
    json_text(&record, "detail", text);
    log_end(state->log_fd, &record);
}

/* The jail can take our rights to a directory or file away, as it is the same user, and we can take them back. */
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
    if (set_aside(state->snapshot, path, instead)) {
        AUTO_FREE char *text = format("would run a program outside the jail; set aside: %s", what);
        tell(state, path, "set-aside", text);
        state->moved++;
        return;
    }
    AUTO_FREE char *text =
        format("would run a program outside the jail (%s) and COULD NOT be set aside: %s; check it before you go on",
               what, strerror(errno));
    tell(state, path, "failed", text);
}

static void restore(Review *state, const Sample *before)
{
    const bool was_there = before->found == FOUND_FILE || before->found == FOUND_LINK;
    if (was_there && !before->whole)
        tell(state, before->path, "reported",
             "changed, and was too large to keep a copy of; check it, as it runs programs");
    else
        move(state, before->path, was_there ? before : NULL, was_there ? "the change" : "the new file");
}

static Strings risky_keys(const char *kind, const char *path)
{
    if (!equal(kind, "git"))
        return split(strchr(kind, '=') + 1, "|");
    AUTO_FREE char *list = shipped_text("profiles/git-programs.list");
    /* Git itself gives each submodule a core.worktree. */
    AUTO_FREE char *fitted = replaced(list, strstr(path, "/modules/") ? "core/worktree\n" : "\n\n", "\n");
    return split(fitted, "\n");
}

static void review_settings(Review *state, Syntax syntax, const Sample *before, const Sample *now)
{
    AUTO_STRINGS Strings patterns = risky_keys(before->kind, now->path);
    AUTO_STRINGS Strings undone = {0};
    const char *old = before->found == FOUND_FILE ? before->content.data : "";
    AUTO_FREE char *clean = settings_undo(syntax, old, now->content.data, &patterns, &undone);
    AUTO_FREE char *names = strings_join(&undone, ", ");
    /* Git reads on past a NUL, and uses the lines before a fault. */
    if (!clean && (undone.count || syntax == SYNTAX_GIT))
        restore(state, before);
    else if (!clean)
        tell(state, now->path, "reported",
             "is damaged, so it could not be checked and is left as it is; look at it before you start its program");
    else if (undone.count)
        move(state, now->path, &(Sample){.found = FOUND_FILE, .mode = now->mode, .content = {clean, strlen(clean), 0}},
             names);
}

static Sample baseline(const Review *state, const char *path, const char *kind)
{
    const Sample *known = snapshot_find(state->snapshot, path);
    Sample before = known ? *known : (Sample){.path = path, .content = {(char *)"", 0, 0}};
    before.kind = kind;
    return before;
}

static void review_path(Review *state, const char *path, const char *kind);

static void review_directory(Review *state, const Sample *before)
{
    AUTO_STRINGS Strings files = {0};
    const bool reports = equal(before->kind, "report");
    const bool listed = files_beneath(before->path, &files);
    const bool compared = before->found != FOUND_DIRECTORY || before->whole;
    if (!listed && compared && !reports && before->found != FOUND_DIRECTORY) {
        move(state, before->path, NULL, "the new directory");
        return;
    }
    if (!listed && !reports)
        tell(state, before->path, "reported",
             "could not be checked whole; look at what changed in it, as it runs programs");
    FOR_EACH (file, &files)
        if (compared || snapshot_find(state->snapshot, *file) || change_time(*file, "") >= state->snapshot->began)
            review_path(state, *file,
                        reports || !(compared || snapshot_find(state->snapshot, *file)) ? "report" : "file");
}

/* Guarded paths had no symlink in them, so one on the way is new, and would lead the program to an unguarded file. */
static char *blocker_of(const Review *state, const char *path)
{
    AUTO_FREE char *parent = path_parent(path);
    struct stat info;
    if (equal(parent, "/") || equal(parent, state->snapshot->project))
        return NULL;
    char *above = blocker_of(state, parent);
    if (above || lstat(parent, &info) < 0)
        return above;
    if (S_ISDIR(info.st_mode) && !(info.st_mode & S_IXUSR))
        open_up(parent, S_IRUSR | S_IXUSR);
    return S_ISLNK(info.st_mode) ? take_pointer(&parent) : NULL;
}

static void review_change(Review *state, const Sample *before, const Sample *now)
{
    Syntax syntax;
    const bool has_keys = syntax_of_kind(before->kind, &syntax);
    if (equal(before->kind, "report"))
        tell(state, now->path, "reported", "changed; check it, as programs outside take instructions from it");
    else if (came_with_checkout(state->snapshot, &state->repository, now->path))
        tell(state, now->path, "reported", "changed with a git checkout and is left as it is; it can run programs");
    else if (has_keys && now->found == FOUND_FILE && now->whole && strlen(now->content.data) == now->content.size)
        review_settings(state, syntax, before, now);
    else
        restore(state, before);
}

/* As most guarded names are. Neither a link nor a closed directory is on the way. */
static bool is_plainly_absent(const char *path)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_PATH, 0);
    return fd < 0 && errno == ENOENT;
}

static void review_path(Review *state, const char *path, const char *kind)
{
    const Sample *known = snapshot_find(state->snapshot, path);
    if (known && known->found == FOUND_NOTHING && is_plainly_absent(path))
        return;
    AUTO_FREE char *task = format("%s\n%s", kind, path);
    if (strings_have(&state->done, task))
        return;
    strings_add(&state->done, task);
    const Sample before = baseline(state, path, kind);
    AUTO_FREE char *link = blocker_of(state, path);
    if (link) {
        review_path(state, link, equal(kind, "report") ? kind : "file");
        return;
    }
    if (access(path, R_OK) < 0 && errno == EACCES)
        open_up(path, S_IRUSR);
    Sample now = sample_take(path, kind);
    if (now.found == FOUND_DIRECTORY && covers_contents(kind))
        review_directory(state, &before);
    else if (now.found == FOUND_NOTHING && before.found == FOUND_FILE && equal(kind, "report"))
        tell(state, path, "reported", "was removed; programs outside took instructions from it");
    else if (now.found != FOUND_NOTHING && !samples_equal(&before, &now) &&
             (now.found != FOUND_DIRECTORY || before.found != FOUND_NOTHING))
        review_change(state, &before, &now);
    buf_free(&now.content);
}

static void review_git_dir(Review *state, const char *git_dir)
{
    const GuardedList files = git_dir_files(git_dir);
    FOR_EACH (file, &files)
        if (!equal(file->kind, "usual") && !strings_have(&state->snapshot->unguarded, file->path))
            review_path(state, file->path, file->kind);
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
        review_path(state, dot_git, "file");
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

static void review_repositories(Review *state)
{
    const Snapshot *snapshot = state->snapshot;
    AUTO_STRINGS Strings dirs = changed_dirs(snapshot);
    FOR_EACH (dir, &dirs)
        review_new_repository(state, *dir, 1);
    review_gitlinks(state, &state->repository, 0);
    if (state->repository.top && !equal(state->repository.top, snapshot->project) &&
        checked_out_since(snapshot, &state->repository))
        warn("git changed commits while only %s was writable, so the rest of the work tree may be behind; check git "
             "status, and for such work start in %s",
             snapshot->project, state->repository.top);
}

/* The jail may have closed the project itself. */
static void open_the_way(const char *dir)
{
    AUTO_FREE char *parent = path_parent(dir);
    if (access(dir, R_OK | X_OK) == 0 || equal(dir, "/"))
        return;
    open_the_way(parent);
    open_up(dir, S_IRUSR | S_IXUSR);
}

void review(const Snapshot *snapshot, int log_fd)
{
    Review state = {.snapshot = snapshot, .log_fd = log_fd};
    open_the_way(snapshot->project);
    /* First, so that what git is asked about next is the repository that was there. */
    FOR_EACH (sample, &snapshot->samples)
        if (equal(sample->kind, "git-directory"))
            review_path(&state, sample->path, sample->kind);
    state.repository = repository_around(snapshot->project);
    FOR_EACH (sample, &snapshot->samples) {
        if (equal(sample->kind, "denied") && exists(sample->path))
            tell(&state, sample->path, "reported",
                 "may not be written, but appeared during the run; unless you made it, remove it");
        if (!equal(sample->kind, "part") && !equal(sample->kind, "denied"))
            review_path(&state, sample->path, sample->kind);
        if (equal(sample->kind, "git-directory") && sample_take(sample->path, sample->kind).found == FOUND_DIRECTORY)
            review_git_dir(&state, sample->path);
    }
    review_repositories(&state);
    if (state.moved)
        warn("to see what was set aside and put it back: agent-sandbox-ctl accept %s", snapshot->run_id);
    strings_free(&state.done);
}
