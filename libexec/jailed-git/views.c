/* Git directories, their work trees, and views of their references. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jailed_git.h"

const char *first_line(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    return text ? xstrndup(text, strcspn(text, "\n")) : "";
}

Strings paths_matching(const char *dir, const char *pattern)
{
    const char *rest = strchr(pattern, '/');
    AUTO_FREE char *first = xstrndup(pattern, strcspn(pattern, "/"));
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    (void)list_dir(AT_FDCWD, dir, &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = name_matches(first, *name) ? path_join(dir, *name) : NULL;
        AUTO_STRINGS Strings deeper = path && rest ? paths_matching(path, rest + 1) : (Strings){0};
        strings_add_all(&paths, deeper.items);
        if (path && !rest)
            strings_add(&paths, path);
    }
    return paths;
}

const char *work_tree_of(const char *dir)
{
    AUTO_FREE char *pointer = path_join(dir, "commondir");
    AUTO_FREE char *config = path_join(dir, "config");
    const char *named = exists(pointer)
                            ? path_parent(path_from(dir, first_line(dir, "gitdir")))
                            : git_text((Git){.cwd = "/"}, WORDS("config", "--file", config, "core.worktree"));
    AUTO_FREE char *whole = *named || ends_with(dir, "/.git") ? path_from(dir, *named ? named : "..") : NULL;
    const char *top = whole ? realpath(whole, NULL) : NULL;
    return top && is_dir(top) && path_within(top, project) ? top : NULL;
}

static void write_line(const char *dir, const char *name, const char *line)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_BUF Buf text = {0};
    buf_format(&text, "%s\n", line);
    write_file(path, &text);
}

static void write_config(const char *view, const char *common)
{
    static const char *const extensions[] = {"objectformat", "refstorage"};
    AUTO_FREE char *real = path_join(common, "config");
    AUTO_BUF Buf text = {0};
    buf_text(&text, "[core] repositoryformatversion = 1");
    for (size_t i = 0; i < COUNT(extensions); i++) {
        AUTO_FREE char *key = format("extensions.%s", extensions[i]);
        const char *value = git_text((Git){.cwd = "/"}, WORDS("config", "--file", real, key));
        if (*value)
            buf_format(&text, "\n[extensions] %s = %s", extensions[i], value);
    }
    write_line(view, "config", text.data);
}

/* An overlay holds only the parts of a split index or a reftable that the draft wrote. */
static void link_shared_parts(const char *view, const char *common, const char *pattern)
{
    AUTO_STRINGS Strings files = paths_matching(common, pattern);
    FOR_EACH (file, &files) {
        AUTO_FREE char *link = path_join(view, path_relative(*file, common));
        AUTO_FREE char *dir = path_parent(link);
        if (!exists(link) && is_dir(dir) && symlink(*file, link) < 0)
            die_errno("cannot make %s", link);
    }
}

void open_view(const char *view, const char *common)
{
    static const char *const shared[] = {"sharedindex.*", "reftable/*.ref", "worktrees/*/sharedindex.*",
                                         "worktrees/*/reftable/*.ref"};
    AUTO_FREE char *refs = path_join(view, "refs");
    make_directory(refs);
    write_config(view, common);
    if (!*first_line(view, "HEAD"))
        write_line(view, "HEAD", "ref: refs/heads/none");
    AUTO_STRINGS Strings worktrees = paths_matching(view, "worktrees/*");
    FOR_EACH (dir, &worktrees)
        if (is_dir(*dir))
            write_line(*dir, "commondir", "../..");
    for (size_t i = 0; i < COUNT(shared); i++)
        link_shared_parts(view, common, shared[i]);
}

Git in_view(Git repository, const char *view)
{
    repository.dir = view;
    return repository;
}
