/* Looks through the top of a directory that is shown, for secrets to hide and for links to follow. */
#include "base/files.h"
#include "base/path.h"
#include "pointers.h"
#include "scan.h"

enum { DIRS_MAX = 40, ENTRIES_MAX = 600 };

typedef struct {
    Inspection *self;
    Pointer pointer;
    Strings dirs; /* in the order of their depth */
    size_t entries;
} Tree;

/* These hold other people's code, which is large and has no links to the user's files. */
static bool is_passed_over(const char *name)
{
    return *name == '.' || *name == '_' ||
           strings_have(WORDS("node_modules", "site-packages", "plugged", "bundle", "pack", "elpa", "undo"), name);
}

static bool is_secret(const Tree *tree, const char *path)
{
    return (secret_entry(tree->self->policy, path_name(path)) || pointers_list_has("secret-data", path_name(path))) &&
           may_hold_key(path);
}

/* A remote's address may hold a password. */
static void filter_git_config(const Tree *tree, const char *git_dir)
{
    AUTO_FREE char *config = path_join(git_dir, "config");
    Pointer pointer = tree->pointer;
    pointer.target = TO_SETTINGS;
    pointer.user = NULL;
    if (path_own_type(&tree->self->paths, config) == S_IFREG)
        follow(tree->self, pointer, config);
}

static void look_at(Tree *tree, const char *dir, const struct dirent *entry, bool *has_links)
{
    AUTO_FREE char *path = path_join(dir, entry->d_name);
    const mode_t type = entry->d_type == DT_UNKNOWN ? path_own_type(&tree->self->paths, path) : DTTOIF(entry->d_type);
    *has_links |= S_ISLNK(type);
    if (S_ISDIR(type) && !is_passed_over(entry->d_name))
        strings_add(&tree->dirs, path);
    else if (S_ISDIR(type) && equal(entry->d_name, ".git"))
        filter_git_config(tree, path);
    else if (S_ISREG(type) && is_secret(tree, path))
        report(tree->self, FINDING_POINTED, path, "", SHOW_NOTHING);
}

static void read_dir(Tree *tree, const char *dir)
{
    AUTO_CLOSEDIR DIR *stream = opendir(dir);
    bool has_links = false;
    for (const struct dirent *entry; stream && tree->entries++ < ENTRIES_MAX && (entry = next_entry(stream));)
        look_at(tree, dir, entry, &has_links);
    if (has_links)
        follow_links_in(tree->self, tree->pointer, dir);
}

/* A library may be someone else's checkout, so its links lead only to scripts. */
void read_tree(Inspection *self, Pointer pointer, const char *real)
{
    const Target target = pointer.target;
    const bool is_users = target == TO_DOTFILE || target == TO_STATE || target == TO_CERTIFICATES;
    Tree tree = {self, pointer_within(pointer, real, is_users ? target : TO_SCRIPT), {0}, 0};
    tree.pointer.user = target == TO_STATE ? pointer.user : NULL;
    strings_add(&tree.dirs, real);
    for (size_t i = 0; i < tree.dirs.count && i < DIRS_MAX && tree.entries < ENTRIES_MAX; i++) {
        AUTO_FREE char *dir = xstrdup(tree.dirs.items[i]);
        read_dir(&tree, dir);
    }
    strings_free(&tree.dirs);
}
