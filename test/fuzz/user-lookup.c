// sources: libexec/user-lookup/nscd.c libexec/user-lookup/accounts.c
#include <stdlib.h>

#include "../../libexec/user-lookup/nscd.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* With the filter on, no input reaches the host's name services. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const Accounts accounts = {.is_filtered = true,
                                      .user = "ada",
                                      .passwd = "root:hash:0:0::/root:/bin/sh\nada:hash:2001:2001:Ada:/home/ada:\n",
                                      .group = "root:hash:0:\nstaff:hash:50:ada\n"};
    AUTO_BUF Buf answer = {0};
    const bool is_whole = nscd_answer(&accounts, data, size, &answer);
    if (answer.size && (!is_whole || memmem(answer.data, answer.size, "hash", sizeof "hash")))
        abort();
    return 0;
}
