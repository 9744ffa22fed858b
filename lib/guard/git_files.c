#include "guard/git_files.h"

#include "base/files.h"
#include "base/path.h"

enum { MODULE_DEPTH_MAX = 12, GIT_FILES_MAX = 20000 };

static void add_file(GuardedList *files, const char *dir, const char *name, GuardKind kind)
{
    PUSH(files, (Guarded){.path = path_join(dir, name), .kind = kind});
}

Strings git_dir_entries(const char *dir)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, dir, O_RDONLY | O_DIRECTORY, 0);
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    if (fd >= 0 && list_dir(fd, ".", &names))
        FOR_EACH (name, &names)
            strings_take(&paths, path_join(dir, *name));
    return paths;
}

static void add_git_dir(GuardedList *files, const char *dir, int depth);

/* A submodule's name may hold slashes, so its directory may lie deeper. */
static void add_modules(GuardedList *files, const char *dir, int depth)
{
    AUTO_STRINGS Strings entries =
        depth < MODULE_DEPTH_MAX && files->count < GIT_FILES_MAX ? git_dir_entries(dir) : (Strings){0};
    FOR_EACH (entry, &entries) {
        AUTO_FREE char *head = path_join(*entry, "HEAD");
        (exists(head) ? add_git_dir : add_modules)(files, *entry, depth + 1);
    }
}

/* Git writes "../.." here for each linked worktree. Any other content would make git load another configuration. */
static void add_common_pointer(GuardedList *files, const char *worktree_dir)
{
    AUTO_FREE char *path = path_join(worktree_dir, "commondir");
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    add_file(files, worktree_dir, "commondir", text && equal(text, "../..\n") ? GUARDED_USUAL : GUARDED_FILE);
}

/* A stopped rebase runs its exec lines when the user goes on with it. */
static void add_rebase_steps(GuardedList *files, const char *dir)
{
    AUTO_FREE char *path = path_join(dir, "rebase-merge/git-rebase-todo");
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    AUTO_STRINGS Strings lines = split(text, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " \t");
        if (words.count && (equal(words.items[0], "exec") || equal(words.items[0], "x"))) {
            PUSH(files, (Guarded){.path = take_pointer(&path), .kind = GUARDED_REPORT});
            return;
        }
    }
}

static void add_git_dir(GuardedList *files, const char *dir, int depth)
{
    add_rebase_steps(files, dir);
    add_file(files, dir, "commondir", GUARDED_FILE);
    add_file(files, dir, "config", GUARDED_GIT);
    add_file(files, dir, "config.worktree", GUARDED_GIT);
    add_file(files, dir, "hooks", depth ? GUARDED_DIR : GUARDED_FIXED);
    AUTO_FREE char *worktrees = path_join(dir, "worktrees");
    AUTO_STRINGS Strings linked = git_dir_entries(worktrees);
    FOR_EACH (worktree, &linked) {
        add_common_pointer(files, *worktree);
        add_rebase_steps(files, *worktree);
        add_file(files, *worktree, "config.worktree", GUARDED_GIT);
    }
    AUTO_FREE char *modules = path_join(dir, "modules");
    add_modules(files, modules, depth);
}

GuardedList git_dir_files(const char *git_dir)
{
    GuardedList files = {0};
    add_git_dir(&files, git_dir, 0);
    return files;
}
