/* The part of runtime.h that needs no user database, which statically linked helpers cannot have. */
#include <unistd.h>

#include "base/files.h"
#include "state/runtime.h"

const char *usual_runtime_dir(void)
{
    static const char *dir;
    if (!dir)
        dir = format("/tmp/agent-sandbox-%u", getuid());
    return dir;
}

bool is_private_dir(const char *path)
{
    struct stat info;
    return lstat(path, &info) == 0 && S_ISDIR(info.st_mode) && info.st_uid == getuid() &&
           !(info.st_mode & (S_IRWXG | S_IRWXO));
}
