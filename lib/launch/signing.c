/* Gives git in the jail its signing programs, and registers the signer, which starts at their first request. */
#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "launch/steps.h"

static void link_stubs(const char *shared_dir)
{
    AUTO_FREE char *stub = helper_path("sign-stub");
    for (SignFormat i = 0; i < SIGN_FORMAT_COUNT; i++) {
        AUTO_FREE char *link = format("%s/" SIGN_STUB_START "%s", shared_dir, sign_formats[i].name);
        if (symlink(stub, link) < 0 && errno != EEXIST)
            die_errno("cannot make the link %s for the jail", link);
    }
}

void signing_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    link_stubs(spec->shape.shared_dir);
    if (!spec->signer.is_wanted)
        return;
    Service signer = {.helper = "git-signer", .env = spec->signer.env, .settings = spec->signer.settings};
    strings_take(&signer.arguments, path_join(spec->shape.run_dir, "signing"));
    PUSH(&signer.listeners, launch_listen(launch, SIGNER_SOCKET_NAME));
    launch_add_service(launch, signer);
}
