#include "confine.h"

#include "seccomp/helper.h"

/* libcurl's resolver thread reports through a socket pair, and GnuTLS mixes getrusage into its random numbers. */
void confine(void)
{
    confine_network_helper("the key broker", "socketpair getrusage");
}
