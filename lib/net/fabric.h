/* The addresses of the fabric, which joins a session's jails. libexec/fabric describes how it works. */
#pragma once

#include <net/if.h>

#include "net/address.h"

/* The jail that the user started is 198.18.0.1, as JAIL_IPV4. Jobs' jails are in 198.18.128.0/17. Host byte order. */
#define FABRIC_SUBMITTER UINT32_C(0xc6120001)
#define FABRIC_SUBMITTER_TEXT "198.18.0.1"
#define FABRIC_NETWORK UINT32_C(0xc6128000)
enum { FABRIC_BITS = 17, FABRIC_NODES_MAX = 32749 };
/* On the jail's loopback: TCP for the connections that the fabric carries, and UDP for its name server. */
enum { FABRIC_PORT = 61083 };

static inline bool is_on_fabric(uint32_t address)
{
    return address == FABRIC_SUBMITTER || (address ^ FABRIC_NETWORK) >> (32 - FABRIC_BITS) == 0;
}

static inline Address ipv4_address(uint32_t address)
{
    return address_of_bytes(&(uint32_t){htonl(address)}, sizeof address);
}

/* HOST_PORT:NODE:PORT, a server in one of the session's jobs that is offered on the host's loopback. */
typedef struct {
    uint16_t host, job;
    char node[HOST_NAME_SIZE];
} JobServer;
typedef LIST(JobServer) JobServers;

/* Whether an entry of PUBLISH_PORTS has the three parts of that form. */
bool names_job_server(const char *text);
bool job_server_parse(const char *text, JobServer *server, Error *error);

enum { INTERFACES_MAX = 8 };
typedef struct {
    size_t count;
    struct {
        char name[IF_NAMESIZE];
        uint32_t address, mask;
    } items[INTERFACES_MAX];
} Interfaces;

/* The host's first IPv4 interfaces that are up, apart from loopback. None if they cannot be listed. */
Interfaces host_interfaces(void);

/* `route` is a NETLINK_ROUTE socket in the jail's network. False with errno. */
bool net_add_address(int route, unsigned link, uint32_t address, unsigned bits, const char *label);
/*
 * Makes the link answer to the names of the host's interfaces, each with the jail's own address, so that a setting such
 * as NCCL_SOCKET_IFNAME=ib0 works inside. Does nothing before Linux 5.5.
 */
void net_borrow_names(int route, unsigned link, uint32_t address, const Interfaces *interfaces);
