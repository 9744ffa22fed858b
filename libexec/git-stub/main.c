/*
 * Stands for git on the jail's PATH. Git would take a mask for an emptied file, and a worktree that it cannot see for a
 * deleted one. The stub prevents both accidents. It is no barrier: mounts keep the real files out of reach.
 */
#include <string.h>

#include "base/path.h"
#include "base/process.h"
#include "jail/git_settings.h"
#include "stub.h"

static const char usage[] = "Usage: a link to git-stub, named git, with git's arguments\n"
                            "Runs git so that it leaves masked files, and worktrees outside the jail, alone.\n";

static bool ignores_work_tree(const char *command)
{
    return strings_have(WORDS("", "branch", "cat-file", "clone", "config", "fetch", "for-each-ref", "gc", "help",
                              "init", "log", "ls-remote", "ls-tree", "merge-base", "push", "reflog", "remote",
                              "rev-list", "rev-parse", "show", "show-ref", "symbolic-ref", "tag", "version",
                              "worktree"),
                        command);
}

/* Only a plain alias is expanded. Git expands the others, and its own commands cannot have one. */
static void expand_alias(Call *call)
{
    const Strings *known =
        WORDS("add", "am", "bisect", "checkout", "cherry-pick", "clean", "commit", "diff", "ls-files", "merge", "pull",
              "rebase", "reset", "revert", "stash", "status", "switch", "worktree");
    if (ignores_work_tree(call->command) || strings_have(known, call->command))
        return;
    AUTO_FREE char *key = format("alias.%s", call->command);
    AUTO_FREE char *text = git_line(call, WORDS("config", key));
    const Strings words = split(text && !strpbrk(text, "'\"\\") ? text : NULL, " \t");
    if (!words.count || !strings_have(known, words.items[0]))
        return;
    const Strings given = call->arguments;
    call->command = words.items[0];
    call->arguments = (Strings){0};
    strings_add_all(&call->arguments, words.items + 1);
    strings_add_all(&call->arguments, given.items);
}

int main(int argc, char **argv)
{
    if (argc < 1 || equal(path_name(argv[0]), "git-stub"))
        help_if_asked(argc, argv, usage);
    reserve_standard_descriptors();
    if (argc > 2 && equal(argv[1], GIT_FILTER_OPTION))
        return clean_filter(argv[2]);
    if (argc > 2 && equal(argv[1], GIT_MONITOR_OPTION))
        return list_changes(argv[2]);
    Call call = call_parse(argv + (argc > 0));
    use_our_settings();
    expand_alias(&call);
    use_our_transport(&call);
    const char *verb = equal(call.command, "worktree") && call.arguments.count ? call.arguments.items[0] : "";
    if (equal(verb, "prune"))
        return prune_worktrees(&call);
    if (equal(verb, "remove"))
        refuse_unseen_worktree(&call);
    if (equal(call.command, "branch"))
        refuse_unseen_branch(&call);
    if (!ignores_work_tree(call.command))
        hide_masks(&call);
    show_signing_errors(&call);
    become_git(&call);
}
