/* Applies the network rules, using the gate's record of which names resolved to which addresses. */
#pragma once

#include "gate.h"
#include "resolver.h"

/*
 * With NETWORK_ASK, judge provisionally allows a target that needs the user's answer. The result must go through
 * ask_user_if_needed before any byte is sent to that target.
 */
NetDecision judge(const Target *target);
bool needs_user_answer(NetDecision decision, const Target *target);

/* ask.c. Waits for the user's answer if one is needed. `approved` lists what they allowed for this connection. */
NetDecision ask_user_if_needed(NetDecision decision, const Target *target, Strings *approved);
/* Writes a line "ID TARGET" for each connection that is waiting for an answer. */
void questions_list(Buf *out);
bool question_answer(uint64_t id, bool allows);
void questions_wake(void);

/* Judges an address that the jail connected to. Fills in the name that resolved to it, and drops a stand-in address. */
NetDecision judge_dialled(Target *target);

/* Judges a TLS server name or HTTP host on a connection to `reached`. Fills in that connection's port and address. */
NetDecision judge_claim(Target *claim, const Target *reached);

/*
 * Resolves an allowed name, and keeps only the addresses that the rules allow. If it drops any, it returns the refusal
 * of the first, and stores that address in `target` for the log.
 */
NetDecision vet_addresses(Target *target, int64_t deadline, Addresses *vetted);
int64_t lookup_deadline(bool has_proxy);

/* Answers the jail's DNS query for an allowed name, with addresses that judge_dialled can map back to the name. */
NetDecision addresses_for_jail(const char *name, Addresses *answer);

/* The entry of NETWORK_READ_ONLY that covers the target, or NULL. */
const NetRule *read_only_rule_for(const Target *target);

/* The site proxy to use for this target, or NULL to connect directly. */
const SiteProxy *site_proxy_for(const Target *target);
bool is_site_proxy(const Target *target);
bool names_site_proxy(const char *name);
/* Resolves the site proxy's addresses. The network rules do not apply to them. */
void resolve_site_proxy(const SiteProxy *proxy, Addresses *resolved);
