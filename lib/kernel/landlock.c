#include "kernel/landlock.h"

#include <unistd.h>

enum { CREATE_RULESET = 444, ADD_RULE = 445, RESTRICT_SELF = 446, ASK_VERSION = 1, RULE_PATH_BENEATH = 1 };

int landlock_abi(void)
{
    const long abi = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

uint32_t landlock_rights(int abi)
{
    return RIGHTS_TO_READ | MAY_WRITE_FILE | MAY_MAKE_AND_REMOVE | (abi >= ABI_RENAMES ? MAY_REFER : 0) |
           (abi >= ABI_TRUNCATE ? MAY_TRUNCATE : 0) | (abi >= ABI_DEVICE_IOCTL ? MAY_IOCTL_DEVICE : 0) |
           (abi >= ABI_UNIX_PATHS ? MAY_CONNECT : 0);
}

/* An older kernel accepts the longer structure if the fields that it does not know are zero. */
int landlock_ruleset(uint32_t handled, uint32_t scopes)
{
    const struct {
        uint64_t files, network, scopes;
    } wanted = {handled, 0, scopes};
    return (int)syscall(CREATE_RULESET, &wanted, sizeof wanted, 0);
}

bool landlock_allow(int ruleset, int fd, uint32_t rights)
{
    const struct __attribute__((packed)) {
        uint64_t rights;
        int32_t fd;
    } rule = {rights, fd};
    return syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool landlock_restrict(int ruleset)
{
    return syscall(RESTRICT_SELF, ruleset, 0) == 0;
}
