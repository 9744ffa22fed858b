/* Apart from places.c, which needs the user database, so that a static program can call it. */
#include "base/environment.h"
#include "base/path.h"
#include "state/places.h"

char *jail_file(const char *name)
{
    const char *dir = env_nonempty(JAIL_RUN_VARIABLE);
    return path_join(dir ? dir : JAIL_RUN_DIR, name);
}
