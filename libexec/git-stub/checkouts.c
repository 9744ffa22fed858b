/*
 * Git does not start a checkout that would cost uncommitted edits, but it cannot see those of a masked file. Inside,
 * the mask keeps them safe. The harm would come outside, from `git rebase --abort` or from switching back.
 */
#include <stdlib.h>

#include "base/files.h"
#include "base/path.h"
#include "stub.h"

static bool starts_new_work(const Call *call)
{
    const Strings *others = WORDS("--continue", "--skip", "--abort", "--quit", "--edit-todo", "--show-current-patch");
    FOR_EACH (word, &call->arguments)
        if (strings_have(others, *word))
            return false;
    return true;
}

/* These ask git to discard or merge edits, so it would try to write every mask that it takes for changed. */
static bool discards_edits(const Call *call)
{
    const Valued valued = {"bBcC", "--orphan"};
    const Strings named = operands(call, valued);
    bool has_paths = end_of_options(call) < call->arguments.count;
    FOR_EACH (name, &named)
        has_paths |= **name == ':' || exists(path_from(call->dir, *name));
    return has_option(call, valued, 'f', "--force") || has_option(call, valued, 'm', "--merge") ||
           has_option(call, valued, '\0', "--discard-changes") || (has_paths && equal(call->command, "checkout"));
}

static bool is_rebase(const Call *call)
{
    const Valued valued = {"sX", ""};
    if (!equal(call->command, "pull"))
        return equal(call->command, "rebase");
    if (strings_have(&call->arguments, "--no-rebase") || strings_have(&call->arguments, "--rebase=false") ||
        strings_have(&call->arguments, "--ff-only"))
        return false;
    AUTO_FREE char *usual = git_line(call, WORDS("config", "pull.rebase"));
    return has_option(call, valued, 'r', "--rebase") || (usual && !equal(usual, "false"));
}

/* A merge that git itself refuses resets the whole work tree, and could not restore it around a mask that it sees. */
static const char *merged_mask(const Call *call, const Strings *paths)
{
    Strings named = operands(call, (Valued){"mFsX", "--message --file --strategy --strategy-option --into-name"});
    if (!named.count)
        strings_add(&named, "@{upstream}");
    FOR_EACH (name, &named) {
        AUTO_STRINGS Strings words = {0};
        AUTO_BUF Buf out = {0};
        STRINGS_ADD(&words, "--literal-pathspecs", "diff", "--name-only", "-z", "--no-renames",
                    format("HEAD...%s", equal(*name, "-") ? "@{-1}" : *name), "--");
        strings_add_all(&words, paths->items);
        if (ask_git(call, &words, NULL, &out) && out.size)
            return xstrdup(out.data);
    }
    return NULL;
}

bool check_checkout(const Call *call, const char *top, const Strings *paths)
{
    const char *command = call->command;
    if (!paths->count || !starts_new_work(call))
        return false;
    const char *edited = is_rebase(call) ? edited_mask(call, top, paths) : NULL;
    if (edited)
        die_with(
            EXIT_FAILURE,
            "cannot rebase: %s is hidden in this jail, and may have uncommitted edits. Outside the jail, commit or "
            "stash them; if there are none, run `git status` there",
            edited);
    const char *merged = equal(command, "merge") ? merged_mask(call, paths) : NULL;
    if (merged)
        die_with(EXIT_FAILURE, "cannot merge: that would change %s, which is hidden in this jail. Run git outside",
                 merged);
    if (equal(command, "switch") || equal(command, "checkout"))
        return !discards_edits(call) && edited_mask(call, top, paths);
    return equal(command, "cherry-pick") || equal(command, "revert");
}
