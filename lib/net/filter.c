/* The rules are in one hash table: under the name, a glob's fixed ending, the network, or a blocked port. */
#include "net/filter.h"

#include <stdlib.h>
#include <string.h>

/* A stored rule has its set above its rank, in one number. */
enum { RANK_BITS = 8 };

static uint64_t text_key(MatchKind kind, const char *text)
{
    return hash_text(HASH_START + kind, text);
}

static uint64_t network_key(Address network, unsigned bits)
{
    return hash_bytes(HASH_START + bits, network.bytes, sizeof network.bytes);
}

/* The whole labels after the last wildcard, with their leading dot. */
static const char *fixed_ending(const char *glob)
{
    const char *end = glob + strlen(glob);
    while (end[-1] != '*' && end[-1] != '?')
        end--;
    return strchrnul(end, '.');
}

static uint64_t port_key(uint16_t port)
{
    return hash_bytes(HASH_START, &port, sizeof port);
}

static uint64_t rule_key(const NetRule *rule)
{
    const NetPattern *pattern = &rule->pattern;
    switch (pattern->kind) {
    case MATCH_NAME:
        return text_key(MATCH_NAME, pattern->name);
    case MATCH_GLOB:
        return text_key(MATCH_GLOB, fixed_ending(pattern->name));
    case MATCH_NETWORK:
        return network_key(pattern->network, pattern->bits);
    default:
        return port_key(rule->exception ? 0 : pattern->port);
    }
}

static NetRule **bucket(const Filter *filter, uint64_t key)
{
    return &filter->buckets[(key ^ key >> 32) & (filter->bucket_count - 1)];
}

static void index_rule(Filter *filter, NetRule *rule)
{
    NetRule **head = bucket(filter, rule_key(rule));
    rule->next = *head;
    *head = rule;
}

static void grow_index(Filter *filter)
{
    free(filter->buckets);
    filter->bucket_count = filter->bucket_count ? filter->bucket_count * 4 : 256;
    filter->buckets = xmalloc(filter->bucket_count * sizeof *filter->buckets);
    FOR_EACH (rule, &filter->rules)
        index_rule(filter, *rule);
}

NetRule *filter_add(Filter *filter, const char *text, bool exception, Rank rank, const char *origin, Error *error)
{
    NetPattern pattern;
    if (!net_pattern_parse(text, exception, &pattern, error))
        return NULL;
    NetRule *rule = xmalloc(sizeof *rule);
    *rule = (NetRule){.pattern = pattern,
                      .text = xstrdup(text),
                      .origin = xstrdup(origin),
                      .rank = rank,
                      .exception = exception,
                      .binding = rank == RANK_ADMIN && !exception};
    if (filter->rules.count * 2 >= filter->bucket_count)
        grow_index(filter);
    PUSH(&filter->rules, rule);
    index_rule(filter, rule);
    filter->prefix_used[pattern.bits] |= pattern.kind == MATCH_NETWORK;
    return rule;
}

void filter_put_in_set(Filter *filter, NetRule *rule, unsigned set)
{
    rule->set = set;
    filter->last_set = set > filter->last_set ? set : filter->last_set;
}

void filter_free(Filter *filter)
{
    FOR_EACH (rule, &filter->rules) {
        free((*rule)->pattern.name);
        free((*rule)->text);
        free((*rule)->origin);
        free(*rule);
    }
    free(filter->rules.items);
    free(filter->buckets);
    free(filter->host_ports.items);
    *filter = (Filter){0};
}

typedef struct {
    const Filter *filter;
    const Target *target;
    void (*visit)(const NetRule *, void *);
    void *context;
} Search;

static void search_bucket(const Search *search, MatchKind kind, uint64_t key)
{
    for (const NetRule *rule = *bucket(search->filter, key); rule; rule = rule->next)
        if (rule->pattern.kind == kind && net_pattern_covers(&rule->pattern, search->target))
            search->visit(rule, search->context);
}

void filter_visit(const Filter *filter, const Target *target, void (*visit)(const NetRule *, void *), void *context)
{
    const Search search = {filter, target, visit, context};
    FOR_EACH (rule, &filter->live)
        if (net_pattern_covers(&(*rule)->pattern, target))
            visit(*rule, context);
    if (!filter->buckets)
        return;
    search_bucket(&search, MATCH_ANY, port_key(0));
    search_bucket(&search, MATCH_ANY, port_key(target->port));
    if (*target->name) {
        search_bucket(&search, MATCH_NAME, text_key(MATCH_NAME, target->name));
        search_bucket(&search, MATCH_GLOB, text_key(MATCH_GLOB, ""));
        for (const char *dot = strchr(target->name, '.'); dot; dot = strchr(dot + 1, '.'))
            search_bucket(&search, MATCH_GLOB, text_key(MATCH_GLOB, dot));
    }
    for (unsigned bits = 0; target->has_address && bits <= ADDRESS_BITS; bits++)
        if (filter->prefix_used[bits])
            search_bucket(&search, MATCH_NETWORK, network_key(address_masked(target->address, bits), bits));
}

void filter_put(Buf *out, const Filter *filter)
{
    FOR_EACH (rule, &filter->rules) {
        if ((*rule)->built_in)
            continue;
        put_text(out, (*rule)->text);
        put_text(out, (*rule)->origin);
        put_u32(out, (*rule)->exception);
        put_u32(out, (*rule)->rank | (*rule)->set << RANK_BITS);
    }
    put_text(out, "");
    put_u32(out, (uint32_t)filter->host_ports.count);
    FOR_EACH (pair, &filter->host_ports) {
        put_u32(out, pair->host);
        put_u32(out, pair->jail);
    }
}

static bool get_rule(Reader *in, Filter *filter)
{
    AUTO_FREE char *text = get_text(in);
    if (!*text)
        return false;
    AUTO_FREE char *origin = get_text(in);
    const bool exception = get_u32(in);
    const uint32_t both = get_u32(in), rank = both % (1U << RANK_BITS), set = both >> RANK_BITS;
    const bool is_valid = rank <= RANK_ADMIN && set <= filter->last_set + 1;
    NetRule *rule = is_valid ? filter_add(filter, text, exception, (Rank)rank, origin, &(Error){0}) : NULL;
    in->failed |= !rule;
    if (rule)
        filter_put_in_set(filter, rule, set);
    return true;
}

void filter_get(Reader *in, Filter *filter)
{
    while (get_rule(in, filter))
        continue;
    for (uint32_t left = get_u32(in); left && !in->failed; left--) {
        const uint16_t host = (uint16_t)get_u32(in);
        PUSH(&filter->host_ports, (PortPair){host, (uint16_t)get_u32(in)});
    }
}

void filter_add_live(Filter *filter, const char *text, bool allows)
{
    NetPattern pattern;
    if (!net_pattern_parse(text, allows, &pattern, &(Error){0}))
        return;
    NetRule *rule = xmalloc(sizeof *rule);
    *rule = (NetRule){.pattern = pattern,
                      .text = xstrdup(text),
                      .rank = RANK_USER,
                      .exception = allows,
                      .live = true,
                      .origin = (char *)(allows ? "agent-sandbox-ctl allow" : "agent-sandbox-ctl deny")};
    PUSH(&filter->live, rule);
}
