/*
 * The fabric connects the jails of one job to each other, and to nothing else. Each jail keeps its own network
 * namespace, in which the job's nodes have stand-in addresses. A TCP connection to such an address is redirected to a
 * relay, which carries it to this job's jail on that node. The node's own services stay unreachable.
 *
 * Relays find each other through contact files in the state directory. Each holds a host, a port and two secrets.
 */
#pragma once

#include <netinet/in.h>

#include "net/rule.h"

/* 198.18.128.0/17; the first node has .1. */
#define FABRIC_NETWORK UINT32_C(0xc6128000)
enum { FABRIC_BITS = 17, FABRIC_NODES_MAX = 32000 };
/* Redirected connections arrive on FABRIC_PORT. The relay's own carry FABRIC_MARK, which exempts them. */
enum { FABRIC_PORT = 61083, FABRIC_MARK = 1 };

static inline in_addr_t fabric_address(uint32_t node)
{
    return htonl(FABRIC_NETWORK + 1 + node);
}

/* fabric_link.c: in the jail's network namespace, makes the interface, the route and the rules. */
bool fabric_link(const char *interface, uint32_t node, Error *error);

/* fabric_relay.c */

enum { SECRET_SIZE = 32 };

typedef struct {
    char *registry; /* a directory with a contact file for each of the job's jails */
    char *gateway;  /* the contact file of the submitting jail, if that has JOB_PORTS */
    char *step;
    uint32_t node;
    char call[SECRET_SIZE + 1], reply[SECRET_SIZE + 1]; /* the secret that a peer must send, and our reply to it */
    PortPairs job_ports;                                /* `host` is the port in a job, `jail` in the submitting jail */
} Fabric;

/* Each of these serves one accepted connection until it ends. `port` is the listener's port. */
typedef void Serve(const Fabric *fabric, int connection, uint16_t port);
/* For connections from the jail. These run in the node's network. */
Serve fabric_send_out, fabric_to_pmix, fabric_to_gateway;
/* For connections from a peer, and from a job to JOB_PORTS. These run in the jail's network. */
Serve fabric_let_in, fabric_let_job_in;

typedef struct {
    int fd;
    Serve *serve;
    uint16_t port;
} RelayListener;
typedef LIST(RelayListener) RelayListeners;

/* Accepts connections until `lifeline` closes, and then gives the open ones a moment to finish. */
void fabric_serve(const Fabric *fabric, const RelayListeners *listeners, int lifeline);

/* fabric_contact.c. These die on failure, except where noted. */

/* A Fabric with new secrets and these JOB_PORTS. */
Fabric fabric_for_session(const char *session, const Strings *job_ports);
int fabric_listen(in_addr_t address, uint16_t port);
/* Writes the contact file, which tells the job's other relays the port of `listener` and the secrets for it. */
void fabric_write_contact(const Fabric *fabric, const char *path, int listener);
/* Opens that process's network namespace. Returns -1 if it is the same as ours. */
int network_of(pid_t inside);
/* Joins the network namespace and the user namespace that owns it. Returns false with errno on failure. */
bool network_enter_as_owner(int network);
