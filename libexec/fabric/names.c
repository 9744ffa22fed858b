/*
 * Resolves the names of the session's hosts in a jail that has no gate to do so, or whose gate would refuse them. All
 * other queries go on to the gate.
 */
#include <stdlib.h>

#include "base/system.h"
#include "fabric.h"
#include "net/dns.h"
#include "net/namespace.h"

enum { GATE_MS = 15000, ANSWER_MAX = 4096 };

typedef struct {
    int socket;
    SocketAddress client;
    size_t size;
    char bytes[DNS_QUERY_MAX + 1];
} Datagram;

static bool is_for_gate(const char *name)
{
    const Target target = target_named(name, 0);
    bool covered = false;
    FOR_EACH (rule, &fabric.gate_names) {
        NetPattern pattern = {0};
        covered = covered || (net_pattern_parse(*rule, true, &pattern, &(Error){0}) && pattern.name &&
                              net_pattern_covers(&pattern, &target));
        free(pattern.name);
    }
    return covered;
}

/* The address of the oldest jail on that host, through which the others there are reached too; or 0. */
static uint32_t address_of(const char *name)
{
    Members members = roster_list(fabric.roster);
    const Member *oldest = NULL;
    FOR_EACH (member, &members)
        if (member_is_called(member, name) && (!oldest || member->job < oldest->job))
            oldest = member;
    const uint32_t address = oldest ? oldest->address : 0;
    free(members.items);
    return address;
}

static bool ask_gate(const Datagram *datagram, Buf *answer)
{
    const SocketAddress gate = socket_address(IPV4_LOOPBACK, DNS_PORT);
    AUTO_CLOSE const int fd = socket_inside(AF_INET, SOCK_DGRAM, 0, MARK_PASS);
    char bytes[ANSWER_MAX];
    const bool answered = fd >= 0 && connect(fd, &gate.any, socket_address_size(&gate)) == 0 &&
                          send(fd, datagram->bytes, datagram->size, 0) >= 0 &&
                          wait_ready(fd, POLLIN, now_ms() + GATE_MS);
    const ssize_t size = answered ? recv(fd, bytes, sizeof bytes, 0) : -1;
    if (size > 0)
        buf_add(answer, bytes, (size_t)size);
    return size > 0;
}

static void answer_query(void *argument)
{
    AUTO_FREE Datagram *datagram = argument;
    AUTO_BUF Buf answer = {0};
    DnsQuery query;
    if (!dns_parse_query(datagram->bytes, datagram->size, &query))
        return;
    const uint32_t found = query.code || is_for_gate(query.name) ? 0 : address_of(query.name);
    const Address address = ipv4_address(found);
    if (found)
        dns_answer(&query, DNS_NO_ERROR, &address, 1, &answer);
    else if (!fabric.is_filtered || !ask_gate(datagram, &answer))
        dns_answer(&query, DNS_SERVER_FAILURE, NULL, 0, &answer);
    /* An error is ignored, because the client asks again. */
    (void)sendto(datagram->socket, answer.data, answer.size, 0, &datagram->client.any,
                 socket_address_size(&datagram->client));
}

void names_take(int socket)
{
    Datagram *datagram = xmalloc(sizeof *datagram);
    const ssize_t size = recvfrom(socket, datagram->bytes, sizeof datagram->bytes, 0, &datagram->client.any,
                                  &(socklen_t){sizeof datagram->client});
    datagram->socket = socket;
    datagram->size = (size_t)size;
    if (size < 0 || !serve_in_thread(answer_query, datagram))
        free(datagram);
}
