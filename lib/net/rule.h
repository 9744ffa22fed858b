/* The syntax of network rules and of port mappings. docs/network.md describes both. */
#pragma once

#include "net/address.h"

typedef enum { MATCH_ANY, MATCH_GLOB, MATCH_NETWORK, MATCH_NAME } MatchKind;

typedef struct {
    MatchKind kind;
    char *name; /* of a glob or a name; whoever holds the pattern frees it */
    Address network;
    unsigned bits; /* of all 128 */
    uint16_t port; /* 0 for every port */
    bool udp;
} NetPattern;

/* Groups have been expanded by now: "@name" is an error. */
bool net_pattern_parse(const char *text, bool exception, NetPattern *pattern, Error *error);
/* Whether its host part covers the target's name or address. */
bool net_pattern_covers(const NetPattern *pattern, const Target *target);

/* Whether one of these rules, as texts, covers the target's host and port. */
bool host_list_covers(const Strings *rules, const Target *target);

/* As net_pattern_parse, but "@name" passes. */
bool net_rule_valid(const char *text, bool exception, Error *error);

typedef struct {
    uint16_t host, jail;
} PortPair;
typedef LIST(PortPair) PortPairs;

/* PORT or HOST_PORT:PORT */
bool net_port_spec_parse(const char *text, PortPair *pair, Error *error);
bool net_port_spec_valid(const char *text, Error *error);
