/*
 * The fabric joins the jails of one job and nothing else. Each jail keeps its own network namespace, in which the job's
 * nodes have stand-in addresses. TCP to one of those is caught and carried to a jail of this job on that node, so no
 * service of the node itself is ever in reach.
 */
#pragma once

#include <netinet/in.h>

#include "net/rule.h"

/* 198.18.128.0/17; the first node has .1. */
#define FABRIC_NETWORK UINT32_C(0xc6128000)
enum { FABRIC_BITS = 17, FABRIC_NODES_MAX = 32000 };
/* Where caught connections arrive, and the mark of those that the relay itself makes. */
enum { FABRIC_PORT = 61082, FABRIC_MARK = 1 };

static inline in_addr_t fabric_address(uint32_t node)
{
    return htonl(FABRIC_NETWORK + 1 + node);
}

/* fabric_link.c: in the jail's network namespace, makes the interface, the route and the rules. */
bool fabric_link(const char *interface, uint32_t node, Error *error);

/* fabric_relay.c */

enum { SECRET_SIZE = 32 };

typedef struct {
    char *registry; /* a directory with a card for each of the job's jails */
    char *gateway;  /* the card of the jail that a person started, if it has JOB_PORTS */
    char *step;
    uint32_t node;
    char call[SECRET_SIZE + 1], reply[SECRET_SIZE + 1]; /* what a peer must say, and what we prove ourselves with */
    PortPairs job_ports;                                /* "host" is the port in a job, "jail" the one behind it */
} Fabric;

/* Each serves one accepted connection to its end. `port` is its door's. */
typedef void Serve(const Fabric *fabric, int connection, uint16_t port);
/* From the jail. These run in the node's network. */
Serve fabric_send_out, fabric_to_pmix, fabric_to_gateway;
/* From a peer, and from a job to JOB_PORTS. These run in the jail's network. */
Serve fabric_let_in, fabric_let_job_in;

typedef struct {
    int fd;
    Serve *serve;
    uint16_t port;
} RelayListener;
typedef LIST(RelayListener) RelayListeners;

/* Serves the doors until `lifeline` closes, and then lets connections finish for a moment. */
void fabric_serve(const Fabric *fabric, const RelayListeners *listeners, int lifeline);

/* fabric_card.c. All die on failure. */

/* With fresh secrets and these JOB_PORTS. */
Fabric fabric_for_session(const char *session, const Strings *job_ports);
int fabric_listen(in_addr_t address, uint16_t port);
/* Tells the job's other jails where `listener` is, and how to prove themselves there. */
void fabric_write_contact(const Fabric *fabric, const char *path, int listener);
/* The network namespace of that process; -1 if it is ours. */
int network_of(pid_t inside);
/* False with errno. */
bool network_enter_as_owner(int network);
