/* Registers the git relay, which starts when git first calls it. A run gets one with its first remote. */
#include <fcntl.h>

#include "base/files.h"
#include "launch/steps.h"
#include "remote/protocol.h"

#define HELPER "git-relay"

/* The relay goes by the last complete entry of a file in memory, which it looks at for each call. */
static bool append_settings(int file, const Buf *settings)
{
    AUTO_BUF Buf entry = {0};
    put_bytes(&entry, settings->data, settings->size);
    return fcntl(file, F_SETFL, O_APPEND) == 0 && write_all(file, entry.data, entry.size);
}

bool git_relay_update(Launch *launch, const ServiceSpec *planned)
{
    if (!planned->is_wanted)
        return true;
    if (!service_named(launch, HELPER)) {
        Service relay = {.helper = HELPER, .env = launch->spec->git_relay.env};
        PUSH(&relay.listeners, launch_listen(launch, RELAY_SOCKET_NAME));
        PUSH(&relay.extras, memory_file("", 0));
        launch_add_service(launch, relay);
    }
    return append_settings(service_named(launch, HELPER)->extras.items[0], &planned->settings);
}

void git_relay_prepare(Launch *launch)
{
    if (!git_relay_update(launch, &launch->spec->git_relay))
        die_errno("cannot store the git relay's settings");
}
