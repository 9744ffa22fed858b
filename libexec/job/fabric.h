/*
 * The fabric joins the jails of one job and nothing else. Each jail keeps its own network namespace, in which the job's
 * nodes have stand-in addresses. TCP to one of those is caught and carried to a jail of this job on that node, so no
 * service of the node itself is ever in reach.
 */
#pragma once

#include <netinet/in.h>

#include "base/text.h"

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
    char *step;
    uint32_t node;
    char call[SECRET_SIZE + 1], reply[SECRET_SIZE + 1]; /* what a peer must say, and what we prove ourselves with */
    uint16_t pmix_port;
} Fabric;

/* Each serves one accepted connection to its end. */
typedef void Serve(const Fabric *fabric, int connection);
Serve fabric_send_out; /* from the jail; runs in the node's network */
Serve fabric_let_in;   /* from a peer; runs in the jail's network */
Serve fabric_to_pmix;  /* from the jail; runs in the node's network */

typedef struct {
    int listener; /* -1 for none */
    Serve *serve;
} Door;

/* Serves two doors until `lifeline` closes, and then lets connections finish for a moment. */
_Noreturn void fabric_serve(const Fabric *fabric, const Door doors[2], int lifeline);
