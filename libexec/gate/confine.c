#include "gate.h"
#include "seccomp/helper.h"

/* The gate relays bytes with splice. */
void confine(void)
{
    confine_network_helper("the gate", "splice");
}
