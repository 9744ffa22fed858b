/* Registers the key broker, which starts at the jail's first request. */
#include <fcntl.h>

#include "base/environment.h"
#include "launch/steps.h"
#include "net/ledger.h"

/* For a route's command, such as a password manager. Nothing that leads to code which a jail could have written. */
static Strings broker_environment(const Plan *plan)
{
    static const char *const copied[] = {
        "HOME", "USER", "LOGNAME", "LANG", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY"};
    static const char *const authorities[] = {"CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    Strings env = {0};
    env_set(&env, "PATH", "/usr/local/bin:/usr/bin:/bin");
    for (size_t i = 0; i < COUNT(copied); i++)
        if (env_get(&plan->request.env, copied[i]))
            env_set(&env, copied[i], env_get(&plan->request.env, copied[i]));
    for (size_t i = 0; i < COUNT(authorities); i++) {
        const char *file = env_get(&plan->request.env, authorities[i]);
        if (file && *file == '/' && view_tainted(&plan->view, file) != TAINTED)
            env_set(&env, "SSL_CERT_FILE", file);
    }
    return env;
}

void key_broker_add(Launch *launch, int listener, int ledger)
{
    Service broker = {.helper = "key-broker", .env = broker_environment(launch->plan)};
    if (launch->plan->network.means <= NETWORK_BY_FILTER)
        strings_add(&broker.arguments, "--shared");
    routes_put(&broker.settings, &launch->plan->routes);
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
    FOR_EACH (door, &launch->doors)
        if (door->role == ROLE_KEY_BROKER && launch->plan->network.means == NETWORK_BY_NOTHING)
            port = door->far_port;
    AUTO_FREE char *origin = format("http://127.0.0.1:%u", port);
    return replaced(text, KEY_BROKER_ORIGIN, origin);
}
