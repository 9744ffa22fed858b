// sources: libexec/gate/confine.c
#include "../../libexec/gate/gate.h"
#include "confinement.h"

int main(void)
{
    check_confinement(confine);
    return tap_done();
}
