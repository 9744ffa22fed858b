/*
 * The fabric joins the jails of one session to each other, and to nothing else. Each jail keeps its own network
 * namespace, has an address of its own there, and has one of these relays outside. A TCP connection to a peer is
 * redirected to the relay, which calls the peer's relay over the hosts' network. That one connects inside its jail.
 * No socket of a host's network ever enters a jail.
 *
 * The process joins the user namespace that owns the jail's network, but stays in the host's network. Each connection
 * has a thread.
 */
#pragma once

#include <stdatomic.h>

#include "greeting.h"
#include "slurm/fabric.h"

/* Set before the first thread starts. */
extern FabricSettings fabric;
extern Interfaces interfaces;

/*
 * Marks on packets, which the jail cannot set. MARK_CARRY is redirected to FABRIC_PORT, and MARK_PASS goes where it
 * would without the fabric. A mark that is an address of the fabric becomes the packet's source address.
 */
enum { MARK_CARRY = 1, MARK_PASS = 2, HOLD_GROUP = 1 };

typedef struct {
    uint32_t first, bits;
} Range;
typedef LIST(Range) Ranges;

/* main.c */

/* The connections that may still have bytes from the jail to deliver. The relay waits for them before it exits. */
extern _Atomic int unfinished;

/* Runs `work` in a thread of its own, unless there are too many. */
bool serve_in_thread(void (*work)(void *), void *argument);

/* inside.c */

bool inside_prepare(Error *error);
/* Calls `work` in the jail's network, and returns what it returns, with its errno. */
bool run_inside(bool (*work)(void *), void *argument);
/* These give -1 with errno. A `mark` of 0 is none. */
int socket_inside(int family, int type, int protocol, uint32_t mark);
int listen_inside(int type, Address address, uint16_t port);
int connect_inside(Address address, uint16_t port, uint32_t mark);
bool is_listening_inside(uint16_t port);

/* link.c and rules.c. `real` are the ranges in which other hosts of the cluster may have their own addresses. */

bool link_set_up(const Ranges *real, Error *error);
/* Clears `*holds` if the kernel cannot hand new connections to hold.c. They are then all redirected at once. */
bool rules_set_up(const Ranges *real, bool *holds, Error *error);

/* hold.c */

/* Returns the socket for hold_take, or -1 if the kernel lacks nfnetlink_log. */
int hold_open(void);
void hold_take(int socket);
/* Gives a redirected connection to the thread that has called its peer. False if there is none. */
bool hold_claim(uint32_t address, uint16_t port, int connection);

/* call.c. Each returns a connection that leads to a server in a peer's jail, or -1. */

int call_address(uint32_t address, uint16_t port);
int call_submitter(uint16_t job_port);
int call_node(const char *node, uint16_t port);

/* answer.c: serves a peer's call, and takes over the connection. */

enum { GREETING_MS = 10000, UNKNOWN_CALLERS_MAX = 512 };
/* Those that have not sent the secret yet. Count each one before answer_call. */
extern _Atomic int unknown_callers;
void answer_call(int peer);

/* names.c */

void names_take(int socket);

/* relay.c. The sockets are non-blocking. */

/* Copies both ways until both have ended, and closes both. If `peer` is -1, the connection is reset. */
void relay(int jail, int peer);
/* False with errno. */
bool connect_within(int socket, Address address, uint16_t port, int time_ms);
bool receive_exactly(int socket, void *bytes, size_t size, int time_ms);

/* journal.c: `reason` may be NULL. */

void journal(const char *decision, const char *via, const char *host, uint16_t port, const char *reason);
