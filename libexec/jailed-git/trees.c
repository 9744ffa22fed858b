/* Three-way merges of trees and of the index. */
#include <stdlib.h>
#include <string.h>

#include "jailed_git.h"

const char *tree_of(Git git, const char *commit)
{
    return *commit ? commit : git_text(git, WORDS("hash-object", "-t", "tree", "/dev/null"));
}

bool is_ancestor(Git git, const char *old, const char *new)
{
    return !*old || (*new &&git_works(git, WORDS("merge-base", "--is-ancestor", old, new)));
}

bool is_whole(Git git, const char *object)
{
    return git_works(git, WORDS("rev-list", "--quiet", "--objects", object, "--not", "--all"));
}

/* Each record is ":OLD_MODE NEW_MODE OLD_OBJECT NEW_OBJECT KIND" and a path. */
Differences differences(Git git, const Strings *words)
{
    AUTO_BUF Buf out = git_must(git, words);
    const Strings records = strings_from(&out);
    Differences list = {0};
    for (size_t i = 0; i + 1 < records.count; i += 2) {
        AUTO_STRINGS Strings parts = split(records.items[i], ": ");
        if (parts.count != 5)
            die("git %s printed something unexpected", words->items[0]);
        PUSH(&list,
             (Difference){format("%s %s", parts.items[0], parts.items[2]),
                          format("%s %s", parts.items[1], parts.items[3]), records.items[i + 1], *parts.items[4]});
    }
    return list;
}

void add_index_entry(Buf *entries, const char *mode_and_object, const char *path)
{
    buf_format(entries, "%s\t", mode_and_object);
    buf_add_string(entries, path);
}

/* The file that holds that version, or NULL unless it is a regular file. */
static const char *write_side(Git git, const char *name, const char *entry)
{
    AUTO_BUF Buf content = {0};
    if (!starts_with(entry, "100") || git_status(git, WORDS("cat-file", "blob", strchr(entry, ' ') + 1), &content) != 0)
        return NULL;
    const char *path = path_join(work, name);
    write_file(path, &content);
    return path;
}

/* The mode and object of the merged file, or "". */
static const char *merge_entries(Git git, const char *base, const char *ours, const char *theirs)
{
    const char *files[] = {write_side(git, "ours", ours), write_side(git, "base", base),
                           write_side(git, "theirs", theirs)};
    if (!files[0] || !files[1] || !files[2] || !git_works(git, WORDS("merge-file", files[0], files[1], files[2])))
        return "";
    const int length = (int)strcspn(ours, " ");
    const char *object = git_text(git, WORDS("hash-object", "-w", "--no-filters", files[0]));
    return *object ? format("%.*s %s", length, strncmp(ours, base, (size_t)length) ? ours : theirs, object) : "";
}

/* What the index has changed since the base. */
typedef struct {
    Map files;
    Map dirs; /* above the files that it has not deleted */
} Staged;

static Staged read_staged(Git git, const char *base)
{
    const Differences list = differences(
        git, WORDS("diff-index", "--cached", "--ignore-submodules=none", "--ita-invisible-in-index", "-z", base, "--"));
    Staged staged = {0};
    FOR_EACH (change, &list) {
        map_set(&staged.files, change->path, change->after);
        for (const char *slash = change->path; change->kind != 'D' && (slash = strchr(slash + 1, '/'));)
            map_set(&staged.dirs, xstrndup(change->path, (size_t)(slash - change->path)), "staged");
    }
    return staged;
}

/* Whether a new file at that path would displace a staged file or directory. A deleted file has the mode 0. */
static bool is_in_the_way(const Staged *staged, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *dir = xstrndup(path, (size_t)(slash - path));
        if (*map_get(&staged->files, dir) > '0')
            return true;
    }
    return *map_get(&staged->dirs, path);
}

Strings merge_into_index(Git git, const char *base, const char *theirs)
{
    const char *from = tree_of(git, base), *to = tree_of(git, theirs);
    const Staged staged = read_staged(git, from);
    const Differences list =
        differences(git, WORDS("diff-tree", "-r", "--ignore-submodules=none", "-z", from, to, "--"));
    AUTO_BUF Buf entries = {0};
    Strings clashes = {0};
    FOR_EACH (change, &list) {
        const char *ours = map_get(&staged.files, change->path);
        if (equal(ours, change->after))
            continue;
        const char *merged = *ours ? merge_entries(git, change->before, ours, change->after)
                             : change->kind == 'A' && is_in_the_way(&staged, change->path) ? ""
                                                                                           : change->after;
        if (*merged)
            add_index_entry(&entries, merged, change->path);
        else
            strings_add(&clashes, change->path);
    }
    if (entries.size)
        git_must(with_input(git, &entries), WORDS("update-index", "-z", "--index-info"));
    return clashes;
}

Git with_scratch_index(Git git, const char *commit)
{
    git.index = path_join(work, "index");
    if (!remove_tree(AT_FDCWD, git.index))
        die_errno("cannot remove %s", git.index);
    git_must(git, WORDS("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "read-tree",
                        tree_of(git, commit)));
    return git;
}

/* A user who has set no name gets that of the draft's committer. */
static void borrow_identity(Git git, const char *role, const char *commit)
{
    if (git_works(git, WORDS("var", format("GIT_%s_IDENT", role))))
        return;
    if (setenv(format("GIT_%s_NAME", role), git_text(git, WORDS("log", "-1", "--format=%cn", commit)), true) < 0 ||
        setenv(format("GIT_%s_EMAIL", role), git_text(git, WORDS("log", "-1", "--format=%ce", commit)), true) < 0)
        die_errno("cannot set the merge's author");
}

const char *merge_commits(Git git, const char *ours, const char *theirs, const char *message)
{
    const char *base = git_text(git, WORDS("merge-base", "--all", ours, theirs));
    if (!*base || strchr(base, '\n'))
        return "";
    const Git scratch = with_scratch_index(git, ours);
    if (merge_into_index(scratch, base, theirs).count)
        return "";
    borrow_identity(git, "AUTHOR", theirs);
    borrow_identity(git, "COMMITTER", theirs);
    const char *tree = git_text(scratch, WORDS("write-tree"));
    return git_text(git, WORDS("commit-tree", "--no-gpg-sign", "-p", ours, "-p", theirs, "-m", message, tree));
}
