#include "backend/facts.h"

#include <sys/prctl.h>

#include "base/files.h"

const char *outer_sandbox_advice(void)
{
    AUTO_FREE char *apparmor = read_text(AT_FDCWD, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) <= 0 || (apparmor && *apparmor == '1'))
        return NULL;
    return "start agent-sandbox from an ordinary shell, as it seems to be running inside another sandbox "
           "(no_new_privs)";
}
