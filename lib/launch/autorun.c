/* The auto-run guard's steps in a launch. */
#include <errno.h>

#include "launch/steps.h"
#include "seccomp/needs.h"
#include "state/places.h"

/* Some editors move the old version away before they write the new one. */
enum { SAVING_MS = 10 };

/* In a draft's namespaces the real project is out of reach, so nothing could be put back. */
void autorun_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    launch->guard.may_ask = !spec->status_fd && !spec->draft.dir && guard_can_ask();
    copies_make(&spec->guard.copies, JAIL_COPIES_DIR);
}

void autorun_start(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    guard_begin(&launch->guard, &spec->guard);
    if (spec->guard.can_nest && !(spec->confinement.filter.needs & NEED_NESTING))
        guard_expose(&launch->guard, "/");
    AUTO_STRINGS Strings swaps = logins_swaps(spec);
    guard_begin_copies(&launch->guard, &spec->guard.copies, &swaps, spec->shape.run_dir);
    /* It loads while the jail is built, and then waits, so that the end of the run need not wait for it. */
    if (guard_is_due(&launch->guard))
        launch->guard.helper = helper_start("guard");
}

static bool stays_absent(const char *path)
{
    struct stat info;
    for (int waited = 0; lstat(path, &info) < 0 && errno == ENOENT; waited++)
        if (waited == SAVING_MS || poll(NULL, 0, 1) < 0)
            return true;
    return false;
}

/* A mount goes with a file that is removed outside, and the jail is then free to create that name. */
void autorun_tend(Launch *launch)
{
    AUTO_STRINGS Strings paths = {0};
    strings_add_all(&paths, launch->guard.shielded.items);
    FOR_EACH (path, &paths)
        if (stays_absent(*path))
            guard_expose(&launch->guard, *path);
}

void autorun_finish(Launch *launch)
{
    guard_end(&launch->guard, launch->log_fd);
}

void autorun_ask(Launch *launch)
{
    guard_ask(&launch->guard);
}
