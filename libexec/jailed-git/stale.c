/*
 * An overlay shows the commits that the user makes meanwhile, but keeps its own older index and files. A commit in the
 * draft then has the user's as its parent, and undoes it. So such a branch gets one more commit, which mends that.
 */
#include <string.h>

#include "apply.h"

enum { NAMED_MAX = 5 };

/* The newest commit on the way back from `tip` that the draft did not make or fetch; "" if there is none. */
static const char *first_borrowed(const Repo *repo, const char *tip, const char *start)
{
    AUTO_BUF Buf commits = {0}, answers = {0};
    if (git_status(repo->git, WORDS("rev-list", "--first-parent", tip, "--not", start, "--"), &commits) != 0 ||
        git_status(with_input(repo->drafted, &commits), WORDS("cat-file", "--batch-check"), &answers) != 0)
        return "";
    const Strings borrowed = missing_objects(&answers);
    return borrowed.count ? borrowed.items[0] : "";
}

/* A file that the draft changed when it could see the user's version was changed on purpose. */
static const char *mended_tree(const Repo *repo, const char *start, const char *borrowed, const char *tip,
                               Strings *paths)
{
    const Git merged = with_scratch_index(repo->git, tip);
    (void)merge_into_index(merged, start, borrowed);
    const Differences undone = differences(merged, WORDS("diff-index", "--cached", "-z", tip, "--"));
    const char *top = work_tree_of(repo->git.dir);
    AUTO_BUF Buf entries = {0};
    FOR_EACH (file, &undone) {
        if (!top || equal(map_get(repo->changed, format("%s/%s", top + strlen(project), file->path)), "quiet"))
            continue;
        add_index_entry(&entries, file->after, file->path);
        strings_add(paths, file->path);
    }
    const Git scratch = with_scratch_index(repo->git, tip);
    git_must(with_input(scratch, &entries), WORDS("update-index", "-z", "--index-info"));
    return git_text(scratch, WORDS("write-tree"));
}

/* It has the name and date of its parent's committer, so that a second apply makes the same commit. */
static const char *mending_commit(const Repo *repo, const char *tree, const char *tip)
{
    const char *who = git_text(repo->git, WORDS("log", "-1", "--date=raw", "--format=%cn <%ce> %cd", tip));
    AUTO_BUF Buf text = {0};
    buf_format(&text, "tree %s\nparent %s\nauthor %s\ncommitter %s\n\nRestore what draft-%s undid by mistake\n", tree,
               tip, who, who, repo->id);
    const Buf id = git_must(with_input(repo->git, &text), WORDS("hash-object", "-t", "commit", "-w", "--stdin"));
    return xstrndup(id.data, strcspn(id.data, "\n"));
}

static void mend(Repo *repo, const char *ref, const char *start, const char *borrowed)
{
    const char *tip = map_get(&repo->draft, ref);
    Strings paths = {0};
    const char *tree = mended_tree(repo, start, borrowed, tip, &paths);
    if (!paths.count)
        return;
    const char *commit = mending_commit(repo, tree, tip), *more = paths.count > NAMED_MAX ? " and more" : "";
    paths.count = *more ? NAMED_MAX : paths.count;
    map_set(&repo->draft, ref, commit);
    tell(repo, "done",
         "the draft's commits on %s were made from files older than your commit %.12s, and undo it in %s%s. One more "
         "commit, %.12s, restores your changes",
         short_name(ref), borrowed, strings_join(&paths, ", "), more, commit);
}

/* A draft that has not written HEAD follows the user to another branch, too. */
static bool was_taken_to(const Repo *repo, const char *ref)
{
    const char *first = git_text(in_view(repo->git, repo->base_view), WORDS("symbolic-ref", "-q", "HEAD"));
    if (equal(ref, first) || has_file(repo->own_view, "HEAD") || !has_file(repo->own_view, "index"))
        return false;
    return strstr(format("%s\n", git_text(repo->git, WORDS("log", "-g", "-100", "--format=%gs", "HEAD", "--"))),
                  format(" to %s\n", ref + strlen("refs/heads/")));
}

void mend_stale_commits(Repo *repo)
{
    const Git base = in_view(repo->git, repo->base_view);
    FOR_EACH (ref, &repo->draft.names) {
        const char *tip = map_get(&repo->draft, *ref), *old = map_get(&repo->base, *ref);
        if (!starts_with(*ref, "refs/heads/") || equal(tip, old) ||
            is_ancestor(repo->git, tip, map_get(&repo->real, *ref)))
            continue;
        const bool was_taken = was_taken_to(repo, *ref);
        const char *start = *old && !was_taken ? old : git_text(base, WORDS("rev-parse", "--verify", "HEAD"));
        const char *borrowed = *start ? first_borrowed(repo, tip, start) : "";
        if (*borrowed && (was_taken || !*git_text(base, WORDS("for-each-ref", "--count=1", "--contains", borrowed))))
            mend(repo, *ref, start, borrowed);
    }
}
