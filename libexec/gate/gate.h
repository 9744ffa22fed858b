/* State that all parts of the gate share. Only the main thread uses it. */
#pragma once

#include "net/ledger.h"
#include "net/settings.h"
#include "net/site_proxy.h"

enum { CONNECTIONS_MAX = 8192, UDP_EXCHANGES_MAX = 512 };

typedef struct {
    GateSettings settings;
    SiteProxy https_proxy, http_proxy;
    Ledger *ledger;
    int broker; /* the channel to the key broker, if any host is intercepted */
    size_t connection_limit;
} Gate;

extern Gate gate;

/* A listener and its descriptor. */
typedef struct {
    Listener spec;
    int fd;
} OpenListener;

/* Each accepts one connection or reads one packet. They return false with errno if they could not. */
bool take_connection(const OpenListener *listener);
bool take_kernel_refusal(const OpenListener *listener);
bool take_dns_datagram(const OpenListener *listener);
bool take_udp_datagram(const OpenListener *listener);
bool take_control(const OpenListener *listener);

/* Serves a listener from now on, and takes over its descriptor. */
void start_listener(Listener spec, int fd);

/* live_rules_restore loads the live rules from the ledger. tend_live_rules is the fiber that expires them. */
void live_rules_restore(void);
void tend_live_rules(void *unused);
/* A connection that this rule decided has closed. If the rule was given for once, it ends. `rule` may be NULL. */
void live_rule_used(const NetRule *rule);

void log_udp_exchanges(void);

/* After this the gate can start no program, signal or trace no process, and open no file for writing. */
void confine(void);

/* Starts the process that makes sockets in the network namespace of `sibling`. Call it before confine. */
void start_socket_maker(int sibling);
/* For a port that is published later, the launcher starts that process, which runs the first of these. */
_Noreturn void make_sockets(int channel, int sibling);
void use_socket_maker(int channel);
/* A non-blocking TCP socket in the jail, or -1. */
int socket_in_jail(int family);
