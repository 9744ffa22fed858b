#include "explain/inside.h"

#include "base/files.h"
#include "state/places.h"

enum { INFO_MAX = 64 * 1024 * 1024 };

SandboxInfo sandbox_info_load(void)
{
    AUTO_BUF Buf bytes = {0};
    AUTO_FREE char *dir = jail_file("");
    AUTO_FREE char *path = jail_file(SANDBOX_INFO_NAME);
    SandboxInfo info = {0};
    if (!is_dir(dir))
        die("this works only inside a jail; outside, use agent-sandbox-ctl explain");
    if (!read_file(AT_FDCWD, path, INFO_MAX, &bytes) || !sandbox_info_decode(&bytes, &info))
        die("agent-sandbox was upgraded while this jail ran; start the jail again");
    return info;
}
