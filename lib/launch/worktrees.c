/* A worktree that is made outside during the run gets the same read-only mount as those that the launch found. */
#include <sys/inotify.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/git_repository.h"
#include "guard/git_files.h"
#include "launch/steps.h"

/* One in the jail's private /tmp stays its own when the jail deletes it. */
static bool is_jails_own(const LaunchSpec *spec, const Jail *jail, const char *place)
{
    static Strings seen;
    const Access access = view_verdict(&spec->view, place).access;
    if (access != ACCESS_PRIVATE || strings_have(&seen, place))
        return access == ACCESS_WRITE || access == ACCESS_PRIVATE;
    AUTO_FREE char *dot_git = path_join(place + 1, ".git");
    AUTO_CLOSE const int found = open_no_links(jail->root, dot_git, O_PATH, 0);
    if (found >= 0)
        strings_add(&seen, place);
    return found >= 0;
}

/* Git writes `commondir` once it has made the work tree. */
static bool is_sibling(const LaunchSpec *spec, const Jail *jail, const char *dir)
{
    AUTO_FREE char *last = path_join(dir, "commondir");
    AUTO_FREE char *place = !equal(dir, spec->git.git_dir) && exists(last) ? worktree_place(dir) : NULL;
    return place && !is_jails_own(spec, jail, place);
}

/* If a watch cannot be added, the regular check still finds the change. */
static void watch_dir(int changes, const char *dir)
{
    (void)inotify_add_watch(changes, dir, IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW);
}

bool worktrees_are_watched(const LaunchSpec *spec)
{
    return spec->git.common_dir && spec->backend->has_user_namespace &&
           view_verdict(&spec->view, spec->git.common_dir).access == ACCESS_WRITE;
}

bool worktrees_tend(const MaskWatch *masks)
{
    const LaunchSpec *spec = masks->spec;
    if (!worktrees_are_watched(spec))
        return true;
    AUTO_FREE char *all = path_join(spec->git.common_dir, "worktrees");
    watch_dir(masks->changes, spec->git.common_dir);
    watch_dir(masks->changes, all);
    AUTO_STRINGS Strings dirs = git_dir_entries(all);
    FOR_EACH (dir, &dirs) {
        watch_dir(masks->changes, *dir);
        const Verdict verdict = view_verdict(&spec->view, *dir);
        const bool is_granted = verdict.access == ACCESS_WRITE && equal(verdict.path, *dir);
        if (!is_granted && is_sibling(spec, masks->jail, *dir) &&
            !keep_covered(spec, masks->jail, &(Watch){.path = *dir, .access = ACCESS_READ}))
            return false;
    }
    return true;
}
