/* Decides what a peer may reach in this jail, and connects it. */
#include <unistd.h>

#include "base/files.h"
#include "fabric.h"

_Atomic int unknown_callers;

/* The port in this jail that a job's entry of JOB_PORTS stands for, or 0. */
static uint16_t offered_port(uint16_t in_job)
{
    FOR_EACH (pair, &fabric.job_ports)
        if (!fabric.self.job && pair->host == in_job)
            return pair->jail;
    return 0;
}

static bool may_connect(const Greeting *greeting)
{
    if (greeting->kind == CALL_JOB_PORT)
        return offered_port(greeting->port);
    if (greeting->kind == CALL_PUBLISHED)
        return fabric.joins && fabric.is_published;
    return fabric.joins && (greeting->job == fabric.self.job || (fabric.circle && greeting->circle == fabric.circle));
}

/*
 * The gate takes a refused connection to any address but the jail's own for a wish to reach the host, and logs it. So
 * these two try others only if there is a server.
 *
 * As between hosts, a peer cannot reach a server that listens only on the loopback.
 */
static int connect_for_peer(const Greeting *greeting)
{
    const int fd = connect_inside(ipv4_address(fabric.self.address), greeting->port, htonl(greeting->from));
    if (fd >= 0 || !member_has_real(&fabric.self, greeting->address) || !is_listening_inside(greeting->port))
        return fd;
    return connect_inside(ipv4_address(greeting->address), greeting->port, htonl(greeting->from));
}

static int connect_locally(uint16_t port)
{
    const Address places[] = {IPV4_LOOPBACK, IPV6_LOOPBACK, ipv4_address(fabric.self.address)};
    int fd = -1;
    if (!is_listening_inside(port))
        return -1;
    for (size_t i = 0; i < COUNT(places) && fd < 0; i++)
        fd = connect_inside(places[i], port, MARK_PASS);
    return fd;
}

static Outcome connect_for(const Greeting *greeting, int *inside)
{
    if (!may_connect(greeting))
        return is_listening_inside(greeting->port) ? OUTCOME_FORBIDDEN : OUTCOME_CLOSED;
    *inside = greeting->kind == CALL_PEER       ? connect_for_peer(greeting)
              : greeting->kind == CALL_JOB_PORT ? connect_locally(offered_port(greeting->port))
                                                : connect_locally(greeting->port);
    return *inside < 0 ? OUTCOME_CLOSED : OUTCOME_CONNECTED;
}

static bool hear_greeting(int peer, Greeting *greeting)
{
    uint8_t bytes[GREETING_SIZE];
    const bool known = receive_exactly(peer, bytes, sizeof bytes, GREETING_MS) &&
                       greeting_get(reader_of(bytes, sizeof bytes), fabric.contact.call, greeting);
    unknown_callers--;
    return known;
}

void answer_call(int peer)
{
    AUTO_CLOSE int caller = peer, inside = -1;
    Greeting greeting;
    if (!hear_greeting(caller, &greeting))
        return;
    uint8_t answer[SECRET_SIZE + 1];
    memcpy(answer, fabric.contact.reply, SECRET_SIZE);
    answer[SECRET_SIZE] = (uint8_t)connect_for(&greeting, &inside);
    if (write_all(caller, answer, sizeof answer) && inside >= 0)
        relay(take_fd(&inside), take_fd(&caller));
}
