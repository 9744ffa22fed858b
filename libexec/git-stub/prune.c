/* `git worktree prune`, but only for worktrees whose absence the jail can see. Git would take all others for deleted.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/path.h"
#include "explain/inside.h"
#include "formats/git_repository.h"
#include "stub.h"

#define REMOVING "Removing "

static bool is_hosts_own(const char *path)
{
    const SandboxInfo info = sandbox_info_load();
    Access access = ACCESS_ABSENT;
    FOR_EACH (rule, &info.paths)
        if (path_within(path, rule->path))
            access = rule->access;
    return access == ACCESS_WRITE;
}

/* `line` is "Removing worktrees/NAME: REASON". */
static bool prune_one(const Call *call, const char *common_dir, const char *line)
{
    const Valued valued = {"", "--expire"};
    const bool is_trial = has_option(call, valued, 'n', "--dry-run");
    const bool is_verbose = is_trial || has_option(call, valued, 'v', "--verbose");
    const char *name = line + strlen(REMOVING), *end = strstr(name, ": ");
    AUTO_FREE char *dir = format("%s/%.*s", common_dir, (int)(end - name), name);
    AUTO_FREE char *place = worktree_place(dir);
    if (place && !is_hosts_own(place)) {
        if (is_verbose)
            say("the worktree %s is kept, because the jail cannot see it. To prune it, run git outside", place);
        return true;
    }
    if (is_verbose)
        fprintf(stderr, "%s\n", line);
    if (is_trial || remove_tree(AT_FDCWD, dir))
        return true;
    warn("cannot remove %s: %m", dir);
    return false;
}

int prune_worktrees(const Call *call)
{
    AUTO_STRINGS Strings words = {0};
    AUTO_BUF Buf out = {0};
    strings_add(&words, "worktree");
    strings_add_all(&words, call->arguments.items);
    strings_add(&words, "--dry-run");
    const char *common_dir = git_line(call, WORDS("rev-parse", "--git-common-dir"));
    if (!hear_git(call, &words, &out) || !common_dir) {
        fputs(out.size ? out.data : "", stderr);
        return EXIT_FAILURE;
    }
    AUTO_FREE char *whole = realpath(path_from(call->dir, common_dir), NULL);
    if (!whole)
        die_errno("cannot find %s", common_dir);
    AUTO_STRINGS Strings lines = split(out.data, "\n");
    bool succeeded = true;
    FOR_EACH (line, &lines)
        if (name_matches(REMOVING "worktrees/?*: *", *line))
            succeeded &= prune_one(call, whole, *line);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
