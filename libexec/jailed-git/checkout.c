/* Brings a draft's current branch, HEAD and index to one work tree. Apply itself writes the files. */
#include <string.h>

#include "apply.h"

#define DETACHED "HEAD"

/* Where HEAD is: the branch that it names or DETACHED, and its commit. */
typedef struct {
    const char *branch, *commit;
} Head;

typedef struct {
    Repo *repo;
    Git git;
    const char *place;  /* its git directory within the repository's: "" or /worktrees/NAME */
    const char *prefix; /* its work tree within the project: "" or a path with a leading slash */
    Head real, draft, base;
    const char *indexed; /* the draft's commit as its index knows it, before any mending */
    const char *busy;    /* why its branch must not move, or NULL */
    RefVerdict verdict;
} Checkout;

static const char *branch_in(Git git)
{
    const char *branch = git_text(git, WORDS("symbolic-ref", "-q", "HEAD"));
    return *branch ? branch : DETACHED;
}

static Head head_in(Git git)
{
    return (Head){branch_in(git), git_text(git, WORDS("rev-parse", "-q", "--verify", "HEAD"))};
}

static bool same_head(Head a, Head b)
{
    return equal(a.branch, b.branch) && equal(a.commit, b.commit);
}

static bool is_detached(Head head)
{
    return equal(head.branch, DETACHED);
}

static const char *part_of(const Checkout *checkout, const char *view)
{
    return format("%s%s", view, checkout->place);
}

/* A branch that is being rebased counts too, although HEAD is detached meanwhile. */
Strings find_checkouts(Repo *repo)
{
    AUTO_STRINGS Strings heads = paths_matching(repo->git.dir, "worktrees/*/HEAD");
    Strings dirs = {0};
    if (!equal(git_text(repo->git, WORDS("config", "--bool", "core.bare")), "true"))
        strings_add(&dirs, repo->git.dir);
    FOR_EACH (head, &heads)
        strings_take(&dirs, path_parent(*head));
    FOR_EACH (dir, &dirs) {
        map_set(&repo->checked_out, branch_in(in_view(repo->git, *dir)), xstrdup(*dir));
        AUTO_STRINGS Strings rebases = paths_matching(*dir, "rebase-*");
        FOR_EACH (rebase, &rebases)
            map_set(&repo->checked_out, first_line(*rebase, "head-name"), BEING_REBASED);
    }
    return dirs;
}

static bool is_unfinished(const char *dir)
{
    const Strings *marks =
        WORDS("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer");
    FOR_EACH (name, marks)
        if (exists(path_join(dir, *name)))
            return true;
    return false;
}

/* The index is written before the reference. If we are killed in between, the next run completes the move. */
static void move_index(Checkout *checkout, const char *commit)
{
    AUTO_STRINGS Strings clashes = merge_into_index(checkout->git, checkout->real.commit, commit);
    FOR_EACH (path, &clashes)
        tell(checkout->repo, "conflict",
             "your staged version of %s is kept, and would undo the draft's commit. To unstage it: git restore "
             "--staged -- %s",
             *path, quoted(*path));
    checkout->real.commit = commit;
}

/* Whether HEAD can go where the draft's went, with nothing of the project's left behind, once it is at `commit`. */
static bool can_switch(const Checkout *checkout, const char *commit)
{
    const Repo *repo = checkout->repo;
    const Head real = checkout->real, draft = checkout->draft, base = checkout->base;
    const bool is_there = equal(draft.branch, real.branch) && (!is_detached(real) || equal(draft.commit, commit));
    if (is_there || !equal(real.branch, base.branch) || checkout->busy || same_head(draft, base))
        return false;
    if (is_detached(draft)
            ? !is_whole(checkout->git, draft.commit)
            : !equal(map_get(&repo->real, draft.branch), draft.commit) || *map_get(&repo->checked_out, draft.branch))
        return false;
    if (is_ancestor(checkout->git, commit, draft.commit))
        return true;
    if (is_detached(real))
        return equal(commit, base.commit) &&
               *git_text(checkout->git, WORDS("for-each-ref", "--count=1", "--contains", commit));
    return equal(commit, base.commit) || equal(commit, map_get(&repo->draft, real.branch));
}

static void move_branch(Checkout *checkout, const char *commit)
{
    move_index(checkout, commit);
    must_set_ref(checkout->repo, checkout->real.branch, commit);
}

/* The draft's commits get their own branch too, so that the user can undo the merge and take them another way. */
static bool merge_cleanly(Checkout *checkout, const char *new)
{
    Repo *repo = checkout->repo;
    const char *branch = checkout->real.branch, *name = short_name(branch);
    const char *merged =
        merge_commits(checkout->git, checkout->real.commit, new, format("Merge draft-%s into %s", repo->id, name));
    if (!*merged)
        return false;
    const char *side = make_side_ref(repo, branch, new);
    move_branch(checkout, merged);
    tell(repo, "done",
         "%s had new commits on both sides. The draft's are the branch %s, and they are merged in %.12s, as by git "
         "merge %s",
         name, side, merged, side);
    return true;
}

/* The work tree gets the draft's files, so the branch moves only if those files belong to it. */
static void bring_current_branch(Checkout *checkout)
{
    Repo *repo = checkout->repo;
    const char *branch = checkout->real.branch, *new = map_get(&repo->draft, branch);
    const RefVerdict verdict = checkout->verdict = *new ? judge(repo, branch) : REF_NOTHING;
    const bool is_drafts = equal(checkout->draft.branch, branch);
    if (checkout->busy && (verdict == REF_SET || verdict == REF_MERGE)) {
        put_aside(repo, branch, new, checkout->busy);
    } else if (verdict == REF_SET && (is_drafts || can_switch(checkout, new))) {
        move_branch(checkout, new);
        tell(repo, "done", "fast-forwarded %s to %.12s", short_name(branch), new);
    } else if (verdict == REF_SET) {
        put_aside(repo, branch, new, "is checked out here but not in the draft");
    } else if (verdict != REF_MERGE || !is_drafts || !merge_cleanly(checkout, new)) {
        bring_ref(repo, branch, verdict);
    }
}

static void switch_head(Checkout *checkout)
{
    Repo *repo = checkout->repo;
    const Head draft = checkout->draft;
    move_index(checkout, draft.commit);
    if (is_detached(draft)) {
        git_must(checkout->git, WORDS("update-ref", "--no-deref", "-m", reflog_message(repo), "HEAD", draft.commit));
        tell(repo, "done", "HEAD is detached at %.12s, as in the draft", draft.commit);
    } else {
        git_must(checkout->git, WORDS("symbolic-ref", "-m", reflog_message(repo), "HEAD", draft.branch));
        tell(repo, "done", "switched to %s, as in the draft", short_name(draft.branch));
    }
    map_set(&repo->checked_out, checkout->real.branch, "");
    map_set(&repo->checked_out, draft.branch, checkout->git.dir);
    checkout->real = draft;
}

/*
 * If the project's index has changed too, what was staged there at the start may have been unstaged since. Then only
 * the files that the draft changed are staged.
 */
static void bring_staged(const Checkout *checkout)
{
    const Repo *repo = checkout->repo;
    const char *change = change_to(repo, format("%s/index", checkout->place)), *commit = checkout->indexed;
    if (!*change || !has_file(part_of(checkout, repo->own_view), "index") || checkout->busy)
        return;
    const Differences staged = differences(
        in_view(checkout->git, part_of(checkout, repo->draft_view)),
        WORDS("diff-index", "--cached", "--ita-invisible-in-index", "-z", tree_of(checkout->git, commit), "--"));
    AUTO_BUF Buf entries = {0};
    FOR_EACH (file, &staged)
        if (file->kind != 'U' &&
            (equal(change, "quiet") || *map_get(repo->changed, format("%s/%s", checkout->prefix, file->path))))
            add_index_entry(&entries, file->after, file->path);
    if (!entries.size)
        return;
    const Git scratch = with_scratch_index(checkout->git, commit);
    const char *tree = git_works(with_input(scratch, &entries), WORDS("update-index", "-z", "--index-info"))
                           ? git_text(scratch, WORDS("write-tree"))
                           : "";
    if (*tree)
        (void)merge_into_index(checkout->git, commit, tree);
}

/* If the files of these commits were in the work tree already, git would refuse to merge them. */
static void hold_committed_files(const Checkout *checkout)
{
    const Git git = checkout->git;
    const Strings *diff =
        WORDS("diff-tree", "-r", "-z", tree_of(git, checkout->base.commit), tree_of(git, checkout->draft.commit), "--");
    if (!git_works(git, diff))
        return;
    const Differences committed = differences(git, diff);
    AUTO_BUF Buf paths = {0};
    FOR_EACH (file, &committed) {
        answer("held");
        answer(format("%s/%s", checkout->prefix, file->path));
        if (file->kind != 'D')
            buf_add_string(&paths, file->path);
    }
    /* A file that cannot be written out is only taken to have changed since. */
    (void)git_works(
        with_input(with_scratch_index(git, checkout->draft.commit), &paths),
        WORDS("checkout-index", "-f", "-z", "--stdin", format("--prefix=%s/committed%s/", work, checkout->prefix)));
}

static bool has_arrived(const Checkout *checkout)
{
    const Head real = checkout->real, draft = checkout->draft, base = checkout->base;
    return equal(draft.commit, real.commit) || equal(draft.commit, base.commit) ||
           (checkout->verdict == REF_OUTSIDE && equal(draft.branch, real.branch)) ||
           (is_ancestor(checkout->git, draft.commit, real.commit) &&
            !is_ancestor(checkout->git, draft.commit, base.commit));
}

static void tell_where_commits_are(const Checkout *checkout)
{
    Repo *repo = checkout->repo;
    const Head draft = checkout->draft;
    const char *name = short_name(draft.branch);
    if (is_detached(draft))
        put_aside(repo, "detached", draft.commit, "HEAD cannot be followed here");
    else if (equal(draft.branch, checkout->real.branch))
        return;
    else if (equal(map_get(&repo->real, draft.branch), draft.commit))
        tell(repo, "conflict",
             "the draft worked on the branch %s, which is not checked out here. To merge it: git merge %s", name, name);
    else
        tell(repo, "conflict",
             "the files that the draft committed on %s are left out, as that branch is not checked out here", name);
}

static Head guessed_base(const Checkout *checkout, const char *branch)
{
    const char *known = map_get(&checkout->repo->base, branch);
    return (Head){branch,
                  *known ? known
                         : git_text(checkout->git, WORDS("merge-base", checkout->real.commit, checkout->draft.commit))};
}

static void read_heads(Checkout *checkout)
{
    const Repo *repo = checkout->repo;
    const char *base_view = part_of(checkout, repo->base_view);
    const Head real = checkout->real = head_in(checkout->git);
    checkout->draft = head_in(in_view(checkout->git, part_of(checkout, repo->draft_view)));
    checkout->indexed = checkout->draft.commit;
    if (*map_get(&repo->draft, checkout->draft.branch))
        checkout->draft.commit = map_get(&repo->draft, checkout->draft.branch);
    const bool only_draft_switched = equal(change_to(repo, format("%s/HEAD", checkout->place)), "quiet");
    checkout->base = has_file(base_view, "HEAD")
                         ? head_in(in_view(checkout->git, base_view))
                         : guessed_base(checkout, only_draft_switched ? real.branch : checkout->draft.branch);
    /* An overlay that never wrote HEAD follows a switch that is made outside. */
    const char *followed = map_get(&repo->draft, real.branch);
    if (!has_file(part_of(checkout, repo->own_view), "HEAD") && same_head(checkout->draft, checkout->base) &&
        !equal(real.branch, checkout->base.branch) && *followed &&
        !equal(followed, map_get(&repo->base, real.branch))) {
        checkout->draft = (Head){real.branch, followed};
        checkout->indexed = git_text(in_view(checkout->git, repo->draft_view), WORDS("rev-parse", real.branch));
        checkout->base = guessed_base(checkout, real.branch);
    }
}

static const char *why_busy(const Checkout *checkout)
{
    const Repo *repo = checkout->repo;
    if (is_unfinished(checkout->git.dir) || *git_text(checkout->git, WORDS("ls-files", "-u")))
        return "has an unfinished merge or rebase here";
    if (!is_unfinished(part_of(checkout, repo->own_view)))
        return NULL;
    tell(repo, "conflict",
         "the draft is in the middle of a merge or rebase, which stays there. To finish it: agent-sandbox --draft=%s",
         repo->id);
    return "has an unfinished merge or rebase in the draft";
}

void bring_checkout(Repo *repo, const char *dir)
{
    Checkout checkout = {.repo = repo, .git = in_view(repo->git, dir), .place = dir + strlen(repo->git.dir)};
    const char *top = work_tree_of(dir);
    if (!top || !has_file(part_of(&checkout, repo->draft_view), "HEAD")) {
        checkout.real = checkout.draft = head_in(checkout.git);
        checkout.busy = "is checked out in another worktree";
        bring_current_branch(&checkout);
        return;
    }
    checkout.git.work_tree = checkout.git.cwd = top;
    checkout.prefix = top + strlen(project);
    read_heads(&checkout);
    checkout.busy = why_busy(&checkout);
    bring_current_branch(&checkout);
    if (can_switch(&checkout, checkout.real.commit))
        switch_head(&checkout);
    if (has_arrived(&checkout)) {
        bring_staged(&checkout);
        return;
    }
    tell_where_commits_are(&checkout);
    hold_committed_files(&checkout);
}
