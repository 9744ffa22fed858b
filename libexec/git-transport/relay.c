/* Calls to the git relay. */
#include <errno.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "state/places.h"
#include "transport.h"

bool has_relay(void)
{
    AUTO_FREE char *path = jail_file(RELAY_SOCKET_NAME);
    return exists(path);
}

int relay_open(const RelayCall *call)
{
    AUTO_FREE char *path = jail_file(RELAY_SOCKET_NAME);
    AUTO_BUF Buf bytes = {0};
    const int relay = unix_connect(path);
    relay_call_put(&bytes, call);
    if (relay < 0 || !frame_send(relay, &bytes, NULL, 0, NO_DEADLINE))
        die("cannot reach the git relay (%s), perhaps because of the agent's own sandbox; run git outside of that",
            strerror(errno));
    return relay;
}

bool relay_covers(const Remote *remote)
{
    if (!has_relay())
        return false;
    AUTO_FREE char *url = remote_text(remote);
    AUTO_CLOSE const int relay = relay_open(&(RelayCall){.kind = CALL_COVERS, .text = url});
    AUTO_FRAME Frame answer = {0};
    if (!frame_receive(relay, &answer, RELAY_CALL_MAX, NO_DEADLINE))
        die("the git relay did not answer; try again");
    Reader in = reader_of(answer.body.data, answer.body.size);
    return get_u32(&in);
}

void copy_stream(int from, int to)
{
    AUTO_FREE char *bytes = xmalloc(RELAY_CHUNK);
    for (ssize_t size; (size = TEMP_FAILURE_RETRY(read(from, bytes, RELAY_CHUNK))) > 0;)
        if (!write_all(to, bytes, (size_t)size))
            return;
}
