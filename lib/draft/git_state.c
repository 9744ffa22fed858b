#include "draft/git_state.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/trees.h"

enum { DEPTH_MAX = 32, LIST_MAX = 16 * 1024 * 1024 };

/* Each list of names ends with NULL. These are in a git directory, and in each linked worktree's directory there. */
static const char *const reference_names[] = {"HEAD", "refs", "packed-refs", "reftable", NULL};
static const char *const working_names[] = {
    "index",       "sharedindex.*",    "shallow",      "MERGE_HEAD",   "sequencer",
    "REVERT_HEAD", "CHERRY_PICK_HEAD", "rebase-merge", "rebase-apply", NULL};
static const char *const owned_names[] = {
    "objects",      "refs",      "logs",    "packed-refs", "reftable",   "index",    "sharedindex.*", "HEAD",
    "[A-Z]*_HEAD",  "*_EDITMSG", "MERGE_*", "SQUASH_MSG",  "AUTO_MERGE", "BISECT_*", "sequencer",     "rebase-merge",
    "rebase-apply", "*.lock",    "gc.pid",  "gc.log",      "info/refs",  NULL};

static bool matches_any(const char *const *patterns, const char *path)
{
    while (*patterns && fnmatch(*patterns, path, FNM_PATHNAME | FNM_LEADING_DIR) != 0)
        patterns++;
    return *patterns != NULL;
}

size_t git_dir_length(const char *path)
{
    for (const char *name = path; name; name = strchr(name, '/') ? strchr(name, '/') + 1 : NULL)
        if (starts_with(name, ".git/") || equal(name, ".git"))
            return (size_t)(name - path) + strlen(".git");
    return 0;
}

static bool has_entry(int root, const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE const int entry = open_no_links(root, path, O_PATH, 0);
    return entry >= 0;
}

bool is_repository(int real, const char *path)
{
    return (ends_with(path, ".git") || git_dir_length(path)) && has_entry(real, path, "HEAD") &&
           has_entry(real, path, "objects");
}

/* A linked worktree that the draft made has nothing here to overwrite, so its files are plain ones. */
static bool is_owned(int real, const char *path, const char *rest)
{
    const char *inner = starts_with(rest, "worktrees/") ? strchr(rest + strlen("worktrees/"), '/') : NULL;
    if (!inner)
        return matches_any(owned_names, rest);
    AUTO_FREE char *worktree = xstrndup(path, (size_t)(inner - path));
    return matches_any(owned_names, inner + 1) && has_entry(real, worktree, "HEAD");
}

size_t repository_owning(int real, const char *path)
{
    for (const char *slash = strstr(path, ".git/"); slash && (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
        if (is_owned(real, path, slash + 1) && is_repository(real, dir))
            return strlen(dir);
    }
    return 0;
}

static bool lay_entries(int from, int to, const char *const *patterns, int depth);

/* Lays one entry over what `to` has, as an overlay does. Only files and directories are copied. */
static bool lay_entry(int from, int to, const char *name, int depth)
{
    struct stat info, below;
    if (fstatat(from, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT;
    if (!S_ISDIR(info.st_mode) || depth == DEPTH_MAX)
        return remove_tree(to, name) && (!S_ISREG(info.st_mode) || copy_loosely(from, name, to, name));
    AUTO_CLOSE const int source = openat(from, name, OPEN_DIR);
    const bool merges =
        source >= 0 && fstatat(to, name, &below, 0) == 0 && S_ISDIR(below.st_mode) && !is_opaque(source);
    if (source < 0 || (!merges && (!remove_tree(to, name) || mkdirat(to, name, S_IRWXU) < 0)))
        return false;
    AUTO_CLOSE const int target = openat(to, name, OPEN_DIR);
    return target >= 0 && lay_entries(source, target, NULL, depth + 1);
}

/* Lays the entries that match, or all of them if `patterns` is NULL. */
static bool lay_entries(int from, int to, const char *const *patterns, int depth)
{
    AUTO_STRINGS Strings names = {0};
    bool is_laid = list_dir(from, ".", &names);
    FOR_EACH (name, &names)
        is_laid = is_laid && ((patterns && !matches_any(patterns, *name)) || lay_entry(from, to, *name, depth));
    return is_laid;
}

static bool is_absent(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
}

static bool lay_subdirectory(int root, const char *dir, const char *to, const char *const *patterns)
{
    AUTO_FREE char *path = path_join(to, dir);
    AUTO_CLOSE const int from = open_no_links(root, dir, O_RDONLY | O_DIRECTORY, 0);
    if (from < 0)
        return is_absent(errno);
    AUTO_CLOSE const int target = make_dirs(path, S_IRWXU) ? open(path, OPEN_DIR) : -1;
    return target >= 0 && lay_entries(from, target, patterns, 0);
}

/* Appends the paths of the entries of `dir`, which may be absent. */
static void add_entries(int root, const char *dir, Strings *paths)
{
    AUTO_CLOSE const int opened = open_no_links(root, dir, O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRINGS Strings names = {0};
    if (opened >= 0 && list_dir(opened, ".", &names))
        FOR_EACH (name, &names)
            strings_take(paths, path_join(dir, *name));
}

/* Lays the references of the git directory `dir` over the view `to`, and with `is_working` also its index. */
static bool lay_view(int root, const char *dir, const char *to, bool is_working)
{
    AUTO_CLOSE const int from = open_no_links(root, dir, O_PATH | O_DIRECTORY, 0);
    AUTO_STRINGS Strings places = {0};
    if (from < 0)
        return is_absent(errno);
    strings_add(&places, ".");
    add_entries(from, "worktrees", &places);
    bool is_laid = lay_subdirectory(from, "logs/refs", to, (const char *const[]){"stash", NULL});
    FOR_EACH (place, &places)
        is_laid = is_laid && lay_subdirectory(from, *place, to, reference_names) &&
                  (!is_working || lay_subdirectory(from, *place, to, working_names));
    return is_laid;
}

static char *record_of(const Draft *draft, const char *repository)
{
    return format("%s/git-v1/%016" PRIx64, draft->dir, hash_text(HASH_START, repository));
}

/* A submodule's name may hold slashes, so its git directory may lie deeper. */
static void find_repositories(int project, const char *dir, int depth, Strings *found)
{
    const bool is_one = is_repository(project, dir);
    AUTO_FREE char *inner = is_one ? path_join(dir, "modules") : xstrdup(dir);
    AUTO_STRINGS Strings entries = {0};
    if (is_one)
        strings_add(found, dir);
    if (depth < DEPTH_MAX && (is_one || depth))
        add_entries(project, inner, &entries);
    FOR_EACH (entry, &entries)
        find_repositories(project, *entry, depth + 1, found);
}

/* A copy has listed the whole project anyway. An overlay must not, so it has no record of other nested repositories. */
void record_git_state(const Draft *draft)
{
    AUTO_CLOSE const int project = open(draft->project, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *list = path_join(draft->dir, "git-v1/list");
    AUTO_STRINGS Strings found = {0};
    AUTO_BUF Buf recorded = {0};
    find_repositories(project, ".git", 0, &found);
    FOR_EACH (known, &draft->known)
        if (ends_with(known->path, "/.git"))
            find_repositories(project, known->path, 0, &found);
    FOR_EACH (repository, &found) {
        AUTO_FREE char *record = record_of(draft, *repository);
        if (lay_view(project, *repository, record, false))
            buf_add_string(&recorded, *repository);
    }
    if (recorded.size)
        (void)replace_file(AT_FDCWD, list, recorded.data, recorded.size, S_IRUSR | S_IWUSR);
}

Strings recorded_repositories(const Draft *draft)
{
    AUTO_FREE char *list = path_join(draft->dir, "git-v1/list");
    AUTO_BUF Buf bytes = {0};
    return read_file(AT_FDCWD, list, LIST_MAX, &bytes) ? strings_from(&bytes) : (Strings){0};
}

static bool is_recorded(const Draft *draft, const char *repository)
{
    AUTO_STRINGS Strings recorded = recorded_repositories(draft);
    return strings_have(&recorded, repository);
}

bool export_base_view(const Draft *draft, const char *repository, const char *to)
{
    AUTO_FREE char *record = record_of(draft, repository);
    AUTO_CLOSE const int from = open(record, OPEN_DIR);
    return from >= 0 && lay_view(from, ".", to, false);
}

/* Whether the draft has removed that directory, or one above it, and made it again. */
static bool was_made_anew(int tree, const char *path)
{
    AUTO_CLOSE const int dir = open_no_links(tree, path, O_RDONLY | O_DIRECTORY, 0);
    AUTO_FREE char *parent = strchr(path, '/') ? xstrndup(path, (size_t)(strrchr(path, '/') - path)) : NULL;
    return is_opaque(dir) || (parent && was_made_anew(tree, parent));
}

/* Only loose objects and packs are taken, so no list of alternates can lead git elsewhere. Links save the copying. */
static bool export_objects(int tree, const char *repository, const char *to)
{
    AUTO_FREE char *objects = path_join(repository, "objects");
    AUTO_STRINGS Strings dirs = {0};
    AUTO_STRINGS Strings files = {0};
    add_entries(tree, objects, &dirs);
    FOR_EACH (dir, &dirs)
        if (name_matches("[0-9a-f][0-9a-f]", path_name(*dir)) || equal(path_name(*dir), "pack"))
            add_entries(tree, *dir, &files);
    bool is_done = make_dirs(to, S_IRWXU);
    FOR_EACH (file, &files) {
        AUTO_FREE char *target = path_join(to, path_relative(*file, objects));
        AUTO_FREE char *parent = path_parent(target);
        struct stat info;
        is_done = is_done && fstatat(tree, *file, &info, AT_SYMLINK_NOFOLLOW) == 0 && make_dirs(parent, S_IRWXU) &&
                  (!S_ISREG(info.st_mode) || ends_with(*file, "multi-pack-index") ||
                   linkat(tree, *file, AT_FDCWD, target, 0) == 0 || copy_out(tree, *file, target));
    }
    return is_done;
}

bool export_repository(const Draft *draft, int real, const char *repository, const char *to)
{
    AUTO_CLOSE const int tree = open(draft->tree, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *base = path_join(to, "base");
    AUTO_FREE char *whole = path_join(to, "draft");
    AUTO_FREE char *own = path_join(to, "own");
    AUTO_FREE char *objects = path_join(to, "objects");
    const bool has_base = is_recorded(draft, repository);
    if (tree < 0 || (has_base && !export_base_view(draft, repository, base)))
        return false;
    if (!draft->is_copy && !was_made_anew(tree, repository) &&
        !(has_base ? export_base_view(draft, repository, whole) : lay_view(real, repository, whole, false)))
        return false;
    return lay_view(tree, repository, whole, true) && lay_view(tree, repository, own, true) &&
           export_objects(tree, repository, objects);
}
