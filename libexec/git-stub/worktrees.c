/* Git takes a worktree that the jail cannot see for a deleted one, and would throw away its HEAD and index. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "explain/inside.h"
#include "formats/git_repository.h"
#include "guard/git_files.h"
#include "jail/git_settings.h"
#include "state/places.h"
#include "stub.h"

#define REMOVING "Removing "
#define IS_KEPT "is kept, because the jail cannot see it. To remove it, run git outside"

/* The launcher lists those in the private /tmp or home. Where these are not mounts, their path has the run's id. */
static bool was_made_here(const char *place)
{
    AUTO_FREE char *path = jail_file(GIT_OWN_WORKTREES_NAME);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    AUTO_STRINGS Strings places = split(text, "\n");
    const char *run_id = env_nonempty("SANDBOX_RUN_ID");
    return strings_have(&places, place) || (run_id && strstr(place, run_id));
}

/* Whether a work tree that is missing there is really gone. */
static bool is_in_sight(const char *place)
{
    const SandboxInfo info = sandbox_info_load();
    Access access = ACCESS_ABSENT;
    FOR_EACH (rule, &info.paths)
        if (path_within(place, rule->path))
            access = rule->access;
    return access == ACCESS_WRITE || was_made_here(place);
}

static char *find_common_dir(const Call *call)
{
    AUTO_FREE char *name = git_line(call, WORDS("rev-parse", "--git-common-dir"));
    AUTO_FREE char *whole = name ? path_from(call->dir, name) : NULL;
    return whole ? realpath(whole, NULL) : NULL;
}

/* A worktree is named by its path, or by the end of that. The last name is enough to tell. */
void refuse_unseen_worktree(const Call *call)
{
    const Strings words = operands(call, (Valued){"", ""});
    AUTO_FREE char *common_dir = words.count == 2 ? find_common_dir(call) : NULL;
    if (!common_dir || exists(path_from(call->dir, words.items[1])))
        return;
    AUTO_FREE char *wanted = path_tidy(words.items[1]);
    AUTO_STRINGS Strings dirs = git_dir_entries(path_join(common_dir, "worktrees"));
    FOR_EACH (dir, &dirs) {
        AUTO_FREE char *place = worktree_place(*dir);
        if (place && equal(path_name(place), path_name(wanted)) && !exists(place) && !is_in_sight(place))
            die_with(EXIT_FAILURE, "the worktree %s " IS_KEPT, place);
    }
}

/* Git would rename the branch, and then fail to tell the worktree that is on it. */
void refuse_unseen_branch(const Call *call)
{
    const Valued valued = {"", ""};
    const Strings names = operands(call, valued);
    if (names.count != 2 || !(has_option(call, valued, 'm', "--move") || has_option(call, valued, 'M', "")))
        return;
    AUTO_FREE char *ref = format("refs/heads/%s", names.items[0]);
    AUTO_FREE char *place = git_line(call, WORDS("for-each-ref", "--count=1", "--format=%(worktreepath)", ref));
    if (place && *place && !is_in_sight(place))
        die_with(EXIT_FAILURE,
                 "%s is checked out in %s, which the jail cannot change. To rename the branch, run git outside",
                 names.items[0], place);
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
    if (place && !is_in_sight(place)) {
        if (is_verbose)
            say("the worktree %s " IS_KEPT, place);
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
    AUTO_FREE char *common_dir = find_common_dir(call);
    if (!common_dir)
        become_git(call);
    if (!hear_git(call, &words, &out)) {
        fputs(out.size ? out.data : "", stderr);
        return EXIT_FAILURE;
    }
    AUTO_STRINGS Strings lines = split(out.data, "\n");
    bool succeeded = true;
    FOR_EACH (line, &lines)
        if (name_matches(REMOVING "worktrees/?*: *", *line))
            succeeded &= prune_one(call, common_dir, *line);
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
