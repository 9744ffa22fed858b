/* A set of network rules. They are indexed, so rules for other hosts and ports do not slow a decision down. */
#pragma once

#include "base/wire.h"
#include "net/rule.h"

typedef enum { RANK_SHIPPED, RANK_USER, RANK_ADMIN } Rank;

typedef struct NetRule {
    NetPattern pattern;
    char *text;
    char *origin; /* FILE:LINE or an option; for a built-in rule, what the addresses are */
    Rank rank;
    unsigned set; /* each set of rules must allow a target by itself. 0 is the main one; a live rule is in all */
    bool exception;
    bool built_in;
    bool live;      /* given to a running jail: an exception wins a tie, and a block beats every exception */
    bool binding;   /* a block that only an admin's exception lifts */
    bool this_host; /* a built-in block that HOST_PORTS lifts */
    struct NetRule *next;
} NetRule;

/* All zero is empty, and allows everything. Rules never move. */
typedef struct {
    LIST(NetRule *) rules;
    LIST(NetRule *) live; /* few, and not in the buckets */
    NetRule **buckets;
    size_t bucket_count;
    unsigned last_set;
    bool prefix_used[ADDRESS_BITS + 1];
    PortPairs host_ports;
} Filter;

/* NULL for a malformed rule. */
NetRule *filter_add(Filter *filter, const char *text, bool exception, Rank rank, const char *origin, Error *error);
/* Moves a rule out of the main set. */
void filter_put_in_set(Filter *filter, NetRule *rule, unsigned set);
/* Adds a live rule, unless it is malformed. It is never freed, as a decision may still point to it. */
void filter_add_live(Filter *filter, const char *text, bool allows);
/* Loopback, link-local, metadata, multicast and unspecified addresses; if `proxied`, the private ones too. */
void filter_forbid_special_addresses(Filter *filter, bool proxied);
/* Blocks the addresses of this host's interfaces. Call it again to pick up new ones. */
bool filter_forbid_own_addresses(Filter *filter);
void filter_free(Filter *filter);

/*
 * Calls `visit` at least once for each rule that covers the host. It may skip rules that block some other whole port.
 */
void filter_visit(const Filter *filter, const Target *target, void (*visit)(const NetRule *, void *), void *context);

/* Built-in rules are left out. filter_get fails the reader on bad bytes. */
void filter_put(Buf *out, const Filter *filter);
void filter_get(Reader *in, Filter *filter);

typedef struct {
    bool allowed;
    const NetRule *rule; /* NULL when none decided: TCP is then allowed, and UDP is not */
} NetDecision;

NetDecision filter_decide(const Filter *filter, const Target *target);
/* Whether the name is allowed on any port, and so may be looked up. */
NetDecision filter_decide_lookup(const Filter *filter, const char *name);
/* Whether a rule with both a host and a port covers the name. */
bool filter_names_ports(const Filter *filter, const char *name);
/* The rule that blocks the whole port, unless an exception lifts it for this target; else NULL. */
const NetRule *filter_port_block(const Filter *filter, const Target *target);

/* Explains a decision to the user: the rule, its origin, and for a refusal the line that would allow the target. */
void decision_explain(NetDecision decision, const Target *target, Buf *out);
/* Writes only the advice on how to allow the target. */
void decision_fix(const NetRule *block, const Target *target, Buf *out);
/* Whether the user could lift that refusal in a running jail. */
bool decision_can_be_asked_for(NetDecision decision, const Target *target);
