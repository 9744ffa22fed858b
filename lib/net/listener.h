/*
 * The gate's listening sockets. The launcher creates them and keeps them open, so the gate can start late or restart.
 */
#pragma once

#include "base/wire.h"
#include "net/address.h"

typedef enum {
    ROLE_REDIRECTED, /* TCP that nftables sent here */
    ROLE_FIXED_PORT, /* TCP for any address on one port */
    ROLE_PROXY,
    ROLE_DNS_TCP,
    ROLE_DNS_UDP,
    ROLE_UDP,           /* for any address on one port */
    ROLE_RESET_MONITOR, /* a raw socket that sees the kernel's own TCP resets, so that they can be logged */
    ROLE_HOST_PORT,     /* leads to `far_port` on the host's loopback */
    ROLE_PUBLISHED,     /* the only kind on the host; leads to `far_port` on the jail's loopback */
    ROLE_KEY_BROKER,    /* served by the key broker, not the gate */
    ROLE_CONTROL,       /* a Unix socket, for agent-sandbox-ctl */
    ROLE_COUNT
} Role;

typedef struct {
    Role role;
    bool ipv6;
    uint16_t port, far_port;
} Listener;
typedef LIST(Listener) Listeners;

bool listeners_have(const Listeners *listeners, const Listener *wanted);
void listeners_put(Buf *out, const Listeners *listeners);
Listeners listeners_get(Reader *in);

/*
 * These pass a socket from a process in the jail's network namespace to the launcher. socket_hand_over takes ownership
 * of `socket`, and sends errno if it is -1. socket_take_over returns false if no message arrived. Otherwise it stores
 * the socket, or stores -1 and sets errno to the sender's.
 */
bool socket_hand_over(int channel, int socket);
bool socket_take_over(int channel, int *socket);

/* Non-blocking, in the caller's network namespace; -1 with errno. */
int listener_socket(const Listener *listener);
/* Binds it and listens. The namespace's addresses must be in place. False with errno. */
bool listener_open(const Listener *listener, int socket);

bool set_socket_option(int socket, int level, int name, int value);
