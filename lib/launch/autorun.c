/* The auto-run guard's steps in a launch. */
#include "launch/steps.h"
#include "state/places.h"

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
    guard_begin_copies(&launch->guard, &spec->guard.copies, spec->shape.run_dir);
    /* It loads while the jail is built, and then waits, so that the end of the run need not wait for it. */
    if (guard_is_due(&launch->guard))
        launch->guard.helper = helper_start("guard");
}

void autorun_finish(Launch *launch)
{
    guard_end(&launch->guard, launch->log_fd);
}

void autorun_ask(Launch *launch)
{
    guard_ask(&launch->guard);
}
