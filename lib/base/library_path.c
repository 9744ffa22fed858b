#include "base/library_path.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"

#define VARIABLE "LD_LIBRARY_PATH"
#define SET_ASIDE "AGENT_SANDBOX_LIBRARY_PATH"

static bool rename_variable(const char *from, const char *to)
{
    const char *value = env_nonempty(from);
    if (value && (setenv(to, value, true) < 0 || unsetenv(from) < 0))
        die_errno("cannot set %s", to);
    return value;
}

void hide_library_path(char *const *argv)
{
    if (!rename_variable(VARIABLE, SET_ASIDE)) {
        rename_variable(SET_ASIDE, VARIABLE);
        return;
    }
    /* Started by the link's own name, the process would be called "exe". */
    const char *self = read_link(AT_FDCWD, "/proc/self/exe");
    if (self)
        execv(self, argv);
    die_errno("cannot start ourselves again through /proc/self/exe; check that /proc is mounted");
}
