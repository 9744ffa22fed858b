#include "formats/git_repository.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/git_index.h"
#include "formats/settings.h"

enum { SHA1_SIZE = 20, SHA256_SIZE = 32, INDEX_START = 256 * 1024 };

Strings git_config_values(const char *text, const char *key)
{
    AUTO_SETTINGS Settings settings = {0};
    Strings values = {0};
    settings_parse(SYNTAX_GIT, text ? text : "", &(Strings){0}, &settings);
    FOR_EACH (setting, &settings)
        if (fnmatch(key, setting->key, FNM_PATHNAME) == 0)
            strings_add(&values, setting->value);
    return values;
}

static char *real_from(const char *base, const char *path)
{
    AUTO_FREE char *whole = path_from(base, path);
    return realpath(whole, NULL);
}

/* The real path that the one line of DIR/NAME gives after `prefix`, or NULL. */
static char *named_in(const char *dir, const char *name, const char *prefix)
{
    AUTO_FREE char *file = path_join(dir, name);
    AUTO_FREE char *text = read_text(AT_FDCWD, file);
    AUTO_FREE char *path =
        text && starts_with(text, prefix) ? trimmed(text + strlen(prefix), strlen(text) - strlen(prefix)) : NULL;
    return path ? real_from(dir, path) : NULL;
}

static char *config_of(const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "config");
    return read_text(AT_FDCWD, path);
}

/* A linked worktree's directory is COMMON/worktrees/NAME, and names the worktree's `.git`. */
static char *common_dir_of_worktree(const char *git_dir, const char *dot_git)
{
    AUTO_FREE char *back = named_in(git_dir, "gitdir", "");
    AUTO_FREE char *parent = path_parent(git_dir);
    return back && equal(back, dot_git) && equal(path_name(parent), "worktrees") ? path_parent(parent) : NULL;
}

static bool holds_objects(const char *dir)
{
    AUTO_FREE char *objects = path_join(dir, "objects");
    AUTO_FREE char *head = path_join(dir, "HEAD");
    return is_dir(objects) && exists(head);
}

static bool is_submodule_of(const char *git_dir, const char *top)
{
    AUTO_FREE char *config = config_of(git_dir);
    AUTO_STRINGS Strings trees = git_config_values(config, "core/worktree");
    AUTO_FREE char *tree = trees.count ? real_from(git_dir, trees.items[trees.count - 1]) : NULL;
    return tree && equal(tree, top) && strstr(git_dir, "/modules/");
}

Repository repository_at(const char *top, const char *trusted)
{
    AUTO_FREE char *dot_git = path_join(top, ".git");
    struct stat info;
    if (lstat(dot_git, &info) < 0)
        return (Repository){0};
    AUTO_FREE char *git_dir = S_ISREG(info.st_mode) ? named_in(top, ".git", "gitdir:") : realpath(dot_git, NULL);
    char *common = git_dir && S_ISREG(info.st_mode) ? common_dir_of_worktree(git_dir, dot_git) : NULL;
    if (!common && !(git_dir && (path_beneath(git_dir, trusted) || is_submodule_of(git_dir, top))))
        return (Repository){0};
    /* The name "worktrees" proves nothing, so a git directory outside the work tree must look like a repository. */
    if (path_within(top, git_dir) ||
        (!path_beneath(common ? common : git_dir, top) && !holds_objects(common ? common : git_dir))) {
        free(common);
        return (Repository){0};
    }
    Repository found = {xstrdup(top), xstrdup(git_dir), common ? common : xstrdup(git_dir), SHA1_SIZE};
    AUTO_FREE char *config = config_of(found.common_dir);
    AUTO_STRINGS Strings formats = git_config_values(config, "extensions/objectformat");
    found.hash_size = strings_have(&formats, "sha256") ? SHA256_SIZE : SHA1_SIZE;
    return found;
}

char *work_tree_around(const char *dir)
{
    AUTO_FREE char *top = xstrdup(dir);
    while (!equal(top, "/")) {
        AUTO_FREE char *dot_git = path_join(top, ".git");
        struct stat info;
        if (lstat(dot_git, &info) == 0)
            return equal(top, dir) || info.st_uid == getuid() ? take_pointer(&top) : NULL;
        AUTO_FREE char *below = top;
        top = path_parent(below);
    }
    return NULL;
}

Repository repository_around(const char *dir)
{
    AUTO_FREE char *top = work_tree_around(dir);
    return top ? repository_at(top, top) : (Repository){0};
}

char *worktree_place(const char *git_dir)
{
    AUTO_FREE char *pointer = path_join(git_dir, "gitdir");
    AUTO_CLOSE const int file = open_no_links(AT_FDCWD, pointer, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    AUTO_BUF Buf text = {0};
    if (file < 0 || !read_all(file, PATH_MAX, &text) || !text.size)
        return NULL;
    AUTO_FREE char *line = trimmed(text.data, text.size);
    AUTO_FREE char *whole = path_from(git_dir, line);
    AUTO_STRINGS Strings names = split(whole, "/");
    char *place = xstrdup("/");
    for (size_t i = 0; i + 1 < names.count; i++) {
        AUTO_FREE char *before = place;
        place = equal(names.items[i], "..") ? path_parent(before) : path_join(before, names.items[i]);
    }
    return place;
}

typedef struct {
    const char *name;
    Tracking answer;
} Search;

static bool look_for(const IndexEntry *entry, void *state)
{
    Search *search = state;
    const int order = strcmp(entry->name, search->name);
    search->answer = order < 0 ? TRACKING_UNKNOWN : order == 0 ? TRACKED : UNTRACKED;
    return order < 0;
}

Tracking repository_tracks(const Repository *repository, const char *path)
{
    if (!repository->top || !path_beneath(path, repository->top))
        return UNTRACKED;
    Search search = {path_relative(path, repository->top), UNTRACKED};
    AUTO_FREE char *index = path_join(repository->git_dir, "index");
    struct stat info;
    index_walk(repository->git_dir, repository->hash_size, INDEX_START, look_for, &search);
    return search.answer == TRACKING_UNKNOWN && stat(index, &info) == 0 && info.st_size <= INDEX_START ? UNTRACKED
                                                                                                       : search.answer;
}
