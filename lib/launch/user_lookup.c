/* Registers the helper that answers for users and groups, which starts at the jail's first question. */
#include "base/files.h"
#include "base/path.h"
#include "launch/steps.h"
#include "state/places.h"

void user_lookup_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    if (!spec->user_lookup.is_wanted)
        return;
    AUTO_FREE char *dir = path_join(spec->shape.shared_dir, USER_LOOKUP_DIR_NAME);
    if (!make_dirs(dir, S_IRWXU))
        die_errno("cannot make %s", dir);
    Service helper = {.helper = "user-lookup", .settings = spec->user_lookup.settings};
    PUSH(&helper.listeners, launch_listen(launch, USER_LOOKUP_SOCKET_NAME));
    launch_add_service(launch, helper);
}
