/*
 * The rules that cover a target compete in three contests: over its port, its address and its host. The strongest rule
 * wins each, and the target is allowed only if no block wins. Each contest is first held among the binding blocks and
 * the admin's exceptions alone, so that no exception of the user's can lift a binding block.
 * Each set of rules holds its own contests.
 */
#include "net/filter.h"

typedef enum { OVER_PORT, OVER_ADDRESS, OVER_HOST, CONTEST_COUNT } Contest;

typedef struct {
    const Target *target;
    unsigned set;
    const NetRule *binding[CONTEST_COUNT], *winner[CONTEST_COUNT];
    const NetRule *udp_exception;
    bool this_host;
} Judging;

static unsigned literal_length(const char *glob)
{
    unsigned length = 0;
    for (; *glob; glob++)
        length += *glob != '*' && *glob != '?';
    return length;
}

/* A rule for a single address is as specific as a rule for a host name. */
static unsigned specificity(const NetPattern *pattern)
{
    const MatchKind kind = pattern->bits == ADDRESS_BITS ? MATCH_NAME : pattern->kind;
    const unsigned length = kind == MATCH_GLOB ? literal_length(pattern->name) : pattern->bits % ADDRESS_BITS;
    return (kind * HOST_NAME_SIZE + length) * 2 + (pattern->port != 0);
}

/* Among equally specific rules a block wins, except that a user's or admin's exception beats a shipped block. */
static unsigned strength(const NetRule *rule)
{
    if (rule->live)
        return rule->exception ? specificity(&rule->pattern) * 8 + 7 : UINT32_MAX;
    return specificity(&rule->pattern) * 8 + (rule->rank != RANK_SHIPPED) * 4 + !rule->exception * 2 + rule->binding;
}

static void enter(const NetRule **winner, const NetRule *rule)
{
    if (!*winner || strength(rule) > strength(*winner))
        *winner = rule;
}

static bool takes_part(const NetRule *rule, Contest contest)
{
    const bool whole_port = rule->pattern.kind == MATCH_ANY && rule->pattern.port;
    if (contest == OVER_PORT)
        return rule->exception ? rule->pattern.port != 0 : whole_port;
    if (contest == OVER_ADDRESS)
        return rule->pattern.kind == MATCH_NETWORK;
    return rule->exception || !whole_port;
}

static void consider(const NetRule *rule, void *context)
{
    Judging *judging = context;
    if ((rule->set != judging->set && !rule->live) ||
        (rule->pattern.port && rule->pattern.port != judging->target->port))
        return;
    if (rule->exception && rule->pattern.udp != judging->target->udp)
        return;
    judging->this_host |= rule->this_host;
    if (rule->pattern.udp)
        judging->udp_exception = rule;
    for (Contest contest = 0; contest < CONTEST_COUNT; contest++) {
        if (!takes_part(rule, contest))
            continue;
        enter(&judging->winner[contest], rule);
        if (rule->exception ? rule->rank == RANK_ADMIN : rule->binding)
            enter(&judging->binding[contest], rule);
    }
}

static Judging judge(const Filter *filter, const Target *target, unsigned set)
{
    Judging judging = {.target = target, .set = set};
    filter_visit(filter, target, consider, &judging);
    return judging;
}

static const NetRule *block_of(const Judging *judging, Contest contest)
{
    if (judging->binding[contest] && !judging->binding[contest]->exception)
        return judging->binding[contest];
    return judging->winner[contest] && !judging->winner[contest]->exception ? judging->winner[contest] : NULL;
}

static bool is_host_port(const Filter *filter, const Target *target)
{
    FOR_EACH (pair, &filter->host_ports)
        if (pair->host == target->port && !target->udp)
            return true;
    return false;
}

static const NetRule *embedded_block(const Filter *filter, const Judging *outer)
{
    Target inner = *outer->target;
    if (!inner.has_address || !address_embedded(outer->target->address, &inner.address))
        return NULL;
    const Judging judging = judge(filter, &inner, outer->set);
    return block_of(&judging, OVER_ADDRESS);
}

static const NetRule *firmer(const NetRule *block, const NetRule *another)
{
    return another && (!block || another->binding > block->binding) ? another : block;
}

static const NetRule *any_block(const Filter *filter, const Judging *judging)
{
    const NetRule *block = embedded_block(filter, judging);
    for (Contest contest = 0; contest < CONTEST_COUNT; contest++)
        block = firmer(block, block_of(judging, contest));
    return block;
}

NetDecision filter_decide(const Filter *filter, const Target *target)
{
    const Judging judging = judge(filter, target, 0);
    const NetRule *over_address = judging.winner[OVER_ADDRESS];
    const bool is_withdrawn = over_address && over_address->live && !over_address->exception;
    if (judging.this_host && is_host_port(filter, target) && !is_withdrawn)
        return (NetDecision){.allowed = true};
    const NetRule *block = any_block(filter, &judging), *decider = judging.winner[OVER_HOST];
    for (unsigned set = 1; set <= filter->last_set; set++) {
        const Judging further = judge(filter, target, set);
        block = firmer(block, any_block(filter, &further));
        decider = decider ? decider : further.winner[OVER_HOST];
    }
    if (block)
        return (NetDecision){.rule = block};
    if (target->udp)
        return (NetDecision){.allowed = judging.udp_exception, .rule = judging.udp_exception};
    return (NetDecision){.allowed = true, .rule = decider};
}

typedef struct {
    const Filter *filter;
    Target target;
    NetDecision decision;
} Lookup;

static void try_port_of(const NetRule *rule, void *context)
{
    Lookup *lookup = context;
    if (lookup->decision.allowed || !rule->exception || !rule->pattern.port)
        return;
    Target target = lookup->target;
    target.port = rule->pattern.port;
    target.udp = rule->pattern.udp;
    const NetDecision decision = filter_decide(lookup->filter, &target);
    if (decision.allowed)
        lookup->decision = decision;
}

NetDecision filter_decide_lookup(const Filter *filter, const char *name)
{
    Lookup lookup = {.filter = filter, .target = target_named(name, 0)};
    lookup.decision = filter_decide(filter, &lookup.target);
    filter_visit(filter, &lookup.target, try_port_of, &lookup);
    return lookup.decision;
}

static void note_port(const NetRule *rule, void *found)
{
    *(bool *)found |= rule->pattern.kind != MATCH_ANY && rule->pattern.port;
}

bool filter_names_ports(const Filter *filter, const char *name)
{
    const Target target = target_named(name, 0);
    bool found = false;
    filter_visit(filter, &target, note_port, &found);
    return found;
}

const NetRule *filter_port_block(const Filter *filter, const Target *target)
{
    const NetRule *block = NULL;
    for (unsigned set = 0; set <= filter->last_set; set++) {
        const Judging judging = judge(filter, target, set);
        block = firmer(block, block_of(&judging, OVER_PORT));
    }
    return block;
}
