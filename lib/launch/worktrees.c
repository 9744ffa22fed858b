/* A worktree that is made outside during the run gets the same read-only mount as those that the launch found. */
#include <string.h>
#include <sys/inotify.h>

#include "base/files.h"
#include "base/path.h"
#include "formats/git_repository.h"
#include "guard/git_files.h"
#include "jail/git_settings.h"
#include "launch/steps.h"

/* The worktrees in the jail's private directories, as of the last round. One stays its own when the jail deletes it. */
static Strings private_places;

static bool is_jails_own(const MaskWatch *masks, const char *place, Strings *found)
{
    const Access access = view_verdict(&masks->spec->view, place).access;
    if (access != ACCESS_PRIVATE)
        return access == ACCESS_WRITE;
    AUTO_FREE char *dot_git = path_join(place + 1, ".git");
    AUTO_CLOSE const int inside = open_no_links(masks->jail->root, dot_git, O_PATH, 0);
    if (inside >= 0 || strings_have(&private_places, place))
        strings_add(found, place);
    return strings_have(found, place);
}

/* Git writes `commondir` once it has made the work tree. A person's grant of that very directory is respected. */
static bool is_sibling(const MaskWatch *masks, const char *dir, Strings *found)
{
    const Verdict verdict = view_verdict(&masks->spec->view, dir);
    AUTO_FREE char *last = path_join(dir, "commondir");
    if (equal(dir, masks->spec->git.git_dir) || (equal(verdict.path, dir) && verdict.access == ACCESS_WRITE) ||
        !exists(last))
        return false;
    AUTO_FREE char *place = worktree_place(dir);
    return place && !is_jails_own(masks, place, found);
}

/* Takes over `found`. If the stub is not told, it only prunes less. */
static void tell_stub(const LaunchSpec *spec, Strings found)
{
    AUTO_FREE char *before = strings_join(&private_places, "\n");
    AUTO_FREE char *now = strings_join(&found, "\n");
    AUTO_FREE char *path = path_join(spec->shape.shared_dir, GIT_OWN_WORKTREES_NAME);
    if (!equal(before, now))
        (void)replace_file(AT_FDCWD, path, now, strlen(now), S_IRUSR | S_IWUSR);
    strings_free(&private_places);
    private_places = found;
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
    Strings found = {0};
    bool is_safe = true;
    FOR_EACH (dir, &dirs) {
        watch_dir(masks->changes, *dir);
        if (is_safe && is_sibling(masks, *dir, &found))
            is_safe = keep_covered(spec, masks->jail, &(Watch){.path = *dir, .access = ACCESS_READ});
    }
    tell_stub(spec, found);
    return is_safe;
}
