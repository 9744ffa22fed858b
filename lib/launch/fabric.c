/* What the launcher does for the fabric. The chaperon starts the jail's relay, at the first Slurm command. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "launch/steps.h"
#include "slurm/fabric.h"

enum { LOOPBACK_INDEX = 1, WHOLE_ADDRESS = 32 };

/* A driver such as dask's scheduler chooses its address and interface before it submits its first job. */
void fabric_prepare_jail(Launch *launch, int route)
{
    const Interfaces interfaces = host_interfaces();
    Service *chaperon = service_named(launch, "chaperon");
    if (!launch->spec->network.is_filtered &&
        !net_add_address(route, LOOPBACK_INDEX, FABRIC_SUBMITTER, WHOLE_ADDRESS, NULL))
        die_errno("cannot give the jail an address");
    net_borrow_names(route, LOOPBACK_INDEX, FABRIC_SUBMITTER, &interfaces);
    if (chaperon)
        PUSH(&chaperon->extras, route);
    else
        close(route);
}

static bool listen_on_host(Service *service, uint16_t port, bool ipv6)
{
    const Listener listener = {.role = ROLE_PUBLISHED, .ipv6 = ipv6, .port = port};
    AUTO_CLOSE int socket = listener_socket(&listener);
    if (socket < 0 || !listener_open(&listener, socket))
        return false;
    PUSH(&service->listeners, take_fd(&socket));
    return true;
}

static bool is_published(const Launch *launch, const char *text)
{
    FOR_EACH (service, &launch->services)
        if (strings_have(&service->arguments, text))
            return true;
    return false;
}

/* Each has a helper, which starts at the first connection. A browser may try ::1, where nobody else must listen. */
static bool publish(Launch *launch, const char *roster, const JobServer *server, Error *error)
{
    AUTO_FREE char *text = format("%u:%s:%u", server->host, server->node, server->job);
    Service service = {.helper = "fabric"};
    if (is_published(launch, text))
        return true;
    if (!listen_on_host(&service, server->host, false) ||
        (!listen_on_host(&service, server->host, true) && errno == EADDRINUSE)) {
        fail(error, "cannot publish on the host's port %u: %s; choose another with --publish HOST_PORT:%s:%u",
             server->host, strerror(errno), server->node, server->job);
        FOR_EACH (fd, &service.listeners)
            close(*fd);
        free(service.listeners.items);
        return false;
    }
    STRINGS_ADD(&service.arguments, FABRIC_PUBLISH_OPTION, text);
    buf_text(&service.settings, roster);
    launch_add_service(launch, service);
    return true;
}

bool fabric_publish(Launch *launch, const NetworkSpec *planned, Error *error)
{
    FOR_EACH (server, &planned->job_servers)
        if (!publish(launch, planned->roster, server, error))
            return false;
    return true;
}

void fabric_prepare(Launch *launch)
{
    Error error;
    if (!fabric_publish(launch, &launch->spec->network, &error))
        die("%s", error.text);
}
