#include "host/landlock.h"

#include <stdint.h>
#include <unistd.h>

#include "base/memory.h"

enum { CREATE_RULESET = 444, RESTRICT_SELF = 446, ASK_VERSION = 1, SCOPE_ABSTRACT_SOCKETS = 1, SCOPE_SIGNALS = 2 };

int landlock_abi(void)
{
    const long abi = syscall(CREATE_RULESET, NULL, 0, ASK_VERSION);
    return abi < 0 ? 0 : (int)abi;
}

bool landlock_scope_self(void)
{
    const struct {
        uint64_t files, network, scopes;
    } handled = {0, 0, SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS};
    AUTO_CLOSE const int ruleset = (int)syscall(CREATE_RULESET, &handled, sizeof handled, 0);
    return ruleset >= 0 && syscall(RESTRICT_SELF, ruleset, 0) == 0;
}
