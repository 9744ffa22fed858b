#include "judge.h"

#include <string.h>

#include "fiber.h"
#include "net/read_only.h"

/* Behind a site proxy the host's resolver often never answers for outside names, so the wait is short. */
enum { LOOKUP_BEHIND_PROXY_MS = 1000, OWN_ADDRESSES_FRESH_MS = 2000 };

NetDecision judge(const Target *target)
{
    static int64_t stale_at;
    if (now_ms() >= stale_at) {
        if (!filter_forbid_own_addresses(&gate.settings.filter) && !stale_at)
            die_errno("cannot list this host's addresses");
        stale_at = now_ms() + OWN_ADDRESSES_FRESH_MS;
    }
    const NetDecision decision = filter_decide(&gate.settings.filter, target);
    return needs_user_answer(decision, target) ? (NetDecision){.allowed = true, .rule = decision.rule} : decision;
}

bool needs_user_answer(NetDecision decision, const Target *target)
{
    const NetRule *rule = decision.rule;
    if (!gate.settings.ask_ms || target->udp || (target->has_address && address_is_loopback(target->address)))
        return false;
    return !rule || (rule->pattern.kind == MATCH_ANY && !rule->pattern.port && !rule->exception && !rule->binding &&
                     !rule->live);
}

NetDecision judge_dialled(Target *target)
{
    const Target dialled = *target;
    NetDecision decision = {0};
    size_t cursor = 0;
    for (const char *name; !decision.allowed && (name = ledger_next_name(gate.ledger, dialled.address, &cursor));) {
        Target named = target_named(name, dialled.port);
        named.udp = dialled.udp;
        named.address = dialled.address;
        named.has_address = !is_stand_in(dialled.address);
        const NetDecision another = judge(&named);
        if (another.allowed || !*target->name) {
            decision = another;
            *target = named;
        }
    }
    return *target->name ? decision : judge(target);
}

NetDecision judge_claim(Target *claim, const Target *reached)
{
    claim->port = reached->port;
    /* If "*" is blocked, the name needs its own exception. An exception for the address is not enough. */
    const NetDecision by_name = judge(claim);
    if (*claim->name && by_name.rule && !by_name.rule->exception && by_name.rule->pattern.kind == MATCH_ANY &&
        !by_name.rule->pattern.port)
        return by_name;
    if (*claim->name) {
        claim->address = reached->address;
        claim->has_address = reached->has_address;
    }
    return judge(claim);
}

/*
 * The resolver may add a search domain, so a short name could otherwise reach a host that is blocked by its full name.
 */
static const NetRule *completed_block(const Addresses *resolved, const Target *target)
{
    if (!*resolved->completed)
        return NULL;
    Target full = target_named(resolved->completed, target->port);
    full.udp = target->udp;
    const NetDecision decision = target->port ? judge(&full) : filter_decide_lookup(&gate.settings.filter, full.name);
    return !decision.allowed && decision.rule && decision.rule->pattern.name ? decision.rule : NULL;
}

int64_t lookup_deadline(bool has_proxy)
{
    return now_ms() + (has_proxy ? LOOKUP_BEHIND_PROXY_MS : LOOKUP_TIME_MS);
}

NetDecision vet_addresses(Target *target, int64_t deadline, Addresses *vetted)
{
    resolve_name(target->name, deadline, vetted);
    NetDecision result = {.rule = completed_block(vetted, target)};
    const size_t found = result.rule ? 0 : vetted->count;
    result.allowed = !result.rule;
    vetted->count = 0;
    for (size_t i = 0; i < found; i++) {
        Target candidate = *target;
        candidate.address = vetted->items[i];
        candidate.has_address = true;
        const NetDecision decision = judge(&candidate);
        if (decision.allowed) {
            vetted->items[vetted->count++] = candidate.address;
        } else if (result.allowed) {
            result = decision;
            *target = candidate;
        }
    }
    return result;
}

/*
 * The gate identifies a name by the address that is dialled. This tells whether another name already has the address
 * while one of the two has a rule for a particular port, so that the wrong name's rule could be applied.
 */
static bool would_be_confused(const char *name, Address address)
{
    const Filter *filter = &gate.settings.filter;
    size_t cursor = 0;
    for (const char *other; !address_is_loopback(address) && (other = ledger_next_name(gate.ledger, address, &cursor));)
        if (!equal(other, name))
            return filter_names_ports(filter, name) || filter_names_ports(filter, other);
    return false;
}

static bool needs_stand_in(const char *name, const Addresses *resolved)
{
    for (size_t i = 0; i < resolved->count; i++)
        if (would_be_confused(name, resolved->items[i]))
            return true;
    return *resolved->completed && filter_names_ports(&gate.settings.filter, resolved->completed);
}

NetDecision addresses_for_jail(const char *name, Addresses *answer)
{
    const Target target = target_named(name, 0);
    const bool has_proxy = site_proxy_for(&target);
    resolve_name(name, lookup_deadline(has_proxy), answer);
    const NetRule *block = completed_block(answer, &target);
    if (block)
        return (NetDecision){.rule = block};
    if (answer->count ? needs_stand_in(name, answer) : has_proxy)
        *answer = (Addresses){.items = {ledger_stand_in(gate.ledger, name)}, .count = 1};
    for (size_t i = 0; i < answer->count; i++)
        ledger_remember(gate.ledger, answer->items[i], name);
    return (NetDecision){.allowed = true};
}

const NetRule *read_only_rule_for(const Target *target)
{
    return has_host(target) ? read_only_rule(&gate.settings.read_only, target, false) : NULL;
}

/*
 * Loopback addresses, and private addresses on ports other than 80 and 443, skip the site proxy. Clients such as ssh
 * and psql then reach the site's own servers directly, as they do outside the jail.
 */
static bool is_nearby(const Target *target)
{
    if (!target->has_address)
        return false;
    return address_is_loopback(target->address) || (!gate.settings.proxied && address_is_private(target->address) &&
                                                    target->port != HTTP_PORT && target->port != HTTPS_PORT);
}

const SiteProxy *site_proxy_for(const Target *target)
{
    const SiteProxy *proxy = target->port == HTTP_PORT ? &gate.http_proxy : &gate.https_proxy;
    if (!proxy->where.port || target->udp || is_nearby(target) || no_proxy_covers(&gate.settings.no_proxy, target))
        return NULL;
    return proxy;
}

void resolve_site_proxy(const SiteProxy *proxy, Addresses *resolved)
{
    if (proxy->where.has_address)
        *resolved = (Addresses){.items = {proxy->where.address}, .count = 1};
    else
        resolve_name(proxy->where.name, lookup_deadline(false), resolved);
}

static bool is_at(const SiteProxy *proxy, const Target *target)
{
    Addresses resolved;
    if (proxy->where.port != target->port)
        return false;
    if (*target->name && equal(target->name, proxy->where.name))
        return true;
    resolve_site_proxy(proxy, &resolved);
    for (size_t i = 0; target->has_address && i < resolved.count; i++)
        if (address_equal(resolved.items[i], target->address))
            return true;
    return false;
}

bool is_site_proxy(const Target *target)
{
    return is_at(&gate.https_proxy, target) || is_at(&gate.http_proxy, target);
}

bool names_site_proxy(const char *name)
{
    return *name && (equal(name, gate.https_proxy.where.name) || equal(name, gate.http_proxy.where.name));
}
