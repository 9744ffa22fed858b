/* Registers the key broker, which starts at the jail's first request. */
#include <fcntl.h>

#include "launch/steps.h"
#include "net/ledger.h"

void key_broker_add(Launch *launch, int listener, int ledger)
{
    const ServiceSpec *wanted = &launch->spec->network.key_broker;
    Service broker = {.helper = "key-broker", .env = wanted->env, .settings = wanted->settings};
    if (launch->spec->network.means <= NETWORK_BY_FILTER)
        strings_add(&broker.arguments, "--shared");
    PUSH(&broker.listeners, listener);
    const int copy = ledger < 0 ? ledger_create() : fcntl(ledger, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        die_errno("cannot share the gate's ledger");
    PUSH(&broker.extras, copy);
    launch_add_service(launch, broker);
}

char *with_key_broker_port(const Launch *launch, const char *text)
{
    uint16_t port = KEY_BROKER_PORT;
    FOR_EACH (listener, &launch->listeners)
        if (listener->role == ROLE_KEY_BROKER && launch->spec->network.means == NETWORK_BY_NOTHING)
            port = listener->far_port;
    AUTO_FREE char *origin = format("http://127.0.0.1:%u", port);
    return replaced(text, KEY_BROKER_ORIGIN, origin);
}
