/* Finds the jail that a connection is meant for, and calls its relay. */
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/system.h"
#include "fabric.h"

/*
 * A connection to a host's own address may be meant for the host itself. A firewall in front of that host's relay must
 * not hold it up for long, nor every time.
 */
enum { DOUBTFUL_MS = 2500, SILENCE_MS = 60000, SILENT_SLOTS = 64 };

static const char forbidden[] = "the admin's policy keeps these jails apart: a lock on JOB_PORTS or PUBLISH_PORTS, or "
                                "network rules that differ between their hosts";

static int connect_to(Address address, uint16_t port, int time_ms)
{
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 && connect_within(fd, address, port, time_ms) ? take_fd(&fd) : -1;
}

static int connect_by_name(const char *host, uint16_t port, int time_ms)
{
    struct addrinfo *found;
    if (getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET, .ai_socktype = SOCK_STREAM}, &found) != 0) {
        errno = EHOSTUNREACH;
        return -1;
    }
    const Address address = socket_address_host((const void *)found->ai_addr);
    freeaddrinfo(found);
    return connect_to(address, port, time_ms);
}

/*
 * The member's address in a network of ours, or 0. A network in which both have the same address, such as a container
 * bridge, is private to each host.
 */
static uint32_t neighbouring_address(const Member *member)
{
    for (size_t i = 0; i < interfaces.count; i++)
        for (size_t j = 0; j < INTERFACES_MAX && member->real[j]; j++)
            if (!((member->real[j] ^ interfaces.items[i].address) & interfaces.items[i].mask) &&
                !member_has_real(member, interfaces.items[i].address))
                return member->real[j];
    return 0;
}

/* A login node's name may be unknown on the nodes, or lead to its public side. */
static int connect_to_relay(const Member *member, uint16_t port, int time_ms)
{
    if (equal(member->host, host_name()))
        return connect_to(IPV4_LOOPBACK, port, time_ms);
    const int fd = connect_by_name(member->host, port, time_ms);
    const uint32_t other = fd < 0 ? neighbouring_address(member) : 0;
    return other ? connect_to(ipv4_address(other), port, time_ms) : fd;
}

/* The relay's secret shows that its port has not passed to another user since the roster was written. */
static Outcome greet(int peer, const Contact *contact, const Greeting *greeting)
{
    AUTO_BUF Buf out = {0};
    uint8_t answer[SECRET_SIZE + 1];
    greeting_put(&out, greeting, contact->call);
    const bool known = write_all(peer, out.data, out.size) &&
                       receive_exactly(peer, answer, sizeof answer, GREETING_MS) && is_secret(answer, contact->reply);
    return known ? (Outcome)answer[SECRET_SIZE] : OUTCOME_UNREACHABLE;
}

static int call_member(const Member *member, const Greeting *greeting)
{
    static _Atomic int64_t silent_until[SILENT_SLOTS];
    _Atomic int64_t *silence = &silent_until[hash_text(HASH_START, member->host) % SILENT_SLOTS];
    const bool is_doubtful = greeting->kind == CALL_PEER && !is_on_fabric(greeting->address);
    const char *via = greeting->kind == CALL_PUBLISHED ? "publish" : "fabric";
    AUTO_FREE char *file = member_file(fabric.roster, member);
    Contact contact;
    if ((is_doubtful && now_ms() < *silence) || !contact_read(file, &contact))
        return -1;
    AUTO_CLOSE int peer = connect_to_relay(member, contact.port, is_doubtful ? DOUBTFUL_MS : GREETING_MS);
    if (peer < 0 && errno == ETIMEDOUT)
        *silence = now_ms() + SILENCE_MS;
    const Outcome outcome = peer < 0 ? OUTCOME_UNREACHABLE : greet(peer, &contact, greeting);
    if (outcome == OUTCOME_CONNECTED)
        journal("allowed", via, member->node, greeting->port, NULL);
    else if (outcome == OUTCOME_FORBIDDEN)
        journal("denied", via, member->node, greeting->port, forbidden);
    else if (outcome != OUTCOME_CLOSED)
        journal("failed", via, member->node, greeting->port,
                "that jail's relay does not answer: it was killed, or a firewall is between the hosts");
    return outcome == OUTCOME_CONNECTED ? take_fd(&peer) : -1;
}

/* The jail that has the dialled address comes first, then our own job's, and then the oldest job's. */
static int by_preference(const void *first, const void *second, void *greeting)
{
    const Member *a = first, *b = second;
    const uint32_t dialled = ((const Greeting *)greeting)->address, own = fabric.self.job;
    if ((a->address == dialled) != (b->address == dialled))
        return a->address == dialled ? -1 : 1;
    if ((a->job == own) != (b->job == own))
        return a->job == own ? -1 : 1;
    return (a->job > b->job) - (a->job < b->job);
}

/* Frees the list. */
static int call_any(Members members, CallKind kind, uint32_t address, uint16_t port)
{
    Greeting greeting = {kind, fabric.self.address, fabric.self.job, fabric.circle, address, port};
    int peer = -1;
    if (members.count)
        qsort_r(members.items, members.count, sizeof *members.items, by_preference, &greeting);
    for (size_t i = 0; i < members.count && peer < 0; i++)
        peer = call_member(&members.items[i], &greeting);
    free(members.items);
    return peer;
}

/* An address on the fabric also stands for its jail's host, because that is what the host's name resolves to. */
static Strings hosts_at(const Members *members, uint32_t address)
{
    Strings hosts = {0};
    const bool is_ours = member_has_real(&fabric.self, address);
    FOR_EACH (member, members)
        if (member->address == address ||
            (member_has_real(member, address) && (!is_ours || equal(member->host, fabric.self.host))))
            strings_add_once(&hosts, member->host);
    return hosts;
}

int call_address(uint32_t address, uint16_t port)
{
    Members all = roster_list(fabric.roster), chosen = {0};
    AUTO_STRINGS Strings hosts = hosts_at(&all, address);
    FOR_EACH (member, &all)
        if (strings_have(&hosts, member->host))
            PUSH(&chosen, *member);
    free(all.items);
    return call_any(chosen, CALL_PEER, address, port);
}

int call_submitter(uint16_t job_port)
{
    Members all = roster_list(fabric.roster), chosen = {0};
    FOR_EACH (member, &all)
        if (!member->job)
            PUSH(&chosen, *member);
    free(all.items);
    return call_any(chosen, CALL_JOB_PORT, 0, job_port);
}

int call_node(const char *node, uint16_t port)
{
    Members all = roster_list(fabric.roster), chosen = {0};
    FOR_EACH (member, &all)
        if (member->job && member_is_called(member, node))
            PUSH(&chosen, *member);
    free(all.items);
    const int peer = call_any(chosen, CALL_PUBLISHED, 0, port);
    if (peer < 0)
        journal("failed", "publish", node, port, "no job of this session listens there");
    return peer;
}
