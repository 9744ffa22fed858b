/* The rules, applied with what the gate knows: which names led where, and what they resolve to. */
#pragma once

#include "gate.h"
#include "resolver.h"

/* With NETWORK_ASK it allows what is unsettled, and `settle` must have its say before anything leaves. */
NetDecision judge(const Target *target);
bool needs_user_answer(NetDecision decision, const Target *target);

/* ask.c: waits for a person's answer if that is needed. `approved` holds what they allowed this connection. */
NetDecision ask_user_if_needed(NetDecision decision, const Target *target, Strings *approved);
/* "ID TARGET" for each that waits. */
void questions_list(Buf *out);
bool question_answer(uint64_t id, bool allows);
void questions_wake(void);

/* For an address that the jail dialled. Fills in the name that led to it; a stand-in is replaced by its name. */
NetDecision judge_dialled(Target *target);

/* For a name that a client claims on its way to `reached`. Fills in the port, and the address that it really gets. */
NetDecision judge_claim(Target *claim, const Target *reached);

/*
 * Looks up an allowed name, and keeps only the addresses that are allowed for it. If it drops any, the result is the
 * decision against one of them, which is then the target's address.
 */
NetDecision vet_addresses(Target *target, int64_t deadline, Addresses *vetted);
int64_t lookup_deadline(bool has_proxy);

/* The answer to the jail's question for an allowed name: addresses that judge_dialled will trace back to it. */
NetDecision addresses_for_jail(const char *name, Addresses *answer);

/* The site proxy that leads there, or NULL to go direct. */
const SiteProxy *site_proxy_for(const Target *target);
bool is_site_proxy(const Target *target);
bool names_site_proxy(const char *name);
/* Its addresses, which no rule governs. */
void resolve_site_proxy(const SiteProxy *proxy, Addresses *resolved);
