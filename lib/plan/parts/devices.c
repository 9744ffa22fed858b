/* Which device nodes are passed through. A blacklisted device is known by its numbers, so no other name gets it in. */
#include <fnmatch.h>

#include "plan/parts.h"

static const Entry rdma = {"an RDMA device", {LAYER_SHIPPED, "built in, with an open network or between nodes", 0}};

static bool names(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static bool covers(const PathMap *paths, const Entry *entry, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(paths, path);
    if (names(entry->text, path) || names(entry->text, found.path))
        return true;
    AUTO_STRINGS Strings nodes = found.problem ? (Strings){0} : device_nodes(paths, entry->text);
    FOR_EACH (node, &nodes) {
        AUTO_RESOLVED Resolved other = resolve(paths, *node);
        if (other.info.st_rdev == found.info.st_rdev && (other.info.st_mode & S_IFMT) == (found.info.st_mode & S_IFMT))
            return true;
    }
    return false;
}

/* An admin can lift a shipped block by naming the device, but not with a pattern as wide as all of /dev. */
static bool admin_names(const Policy *policy, const char *path, const Entry *block)
{
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES))
        if (entry_is_admin(entry) && names(entry->text, path) &&
            (equal(entry->text, path) || names(block->text, entry->text)))
            return true;
    return false;
}

static const Entry *blacklisted(const Policy *policy, const PathMap *paths, const char *path)
{
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES_BLACKLIST))
        if (covers(paths, entry, path) && !(entry->origin.layer == LAYER_SHIPPED && admin_names(policy, path, entry)))
            return entry;
    return NULL;
}

/* RDMA bypasses the network's rules, so it is offered only where there are none, or between a job's own nodes. */
static bool has_rdma(const Survey *survey, NetworkMode network)
{
    return network == NETWORK_OPEN || (survey->request.job && survey->request.job->spans_nodes);
}

Decision device_decision(const Policy *policy, const Survey *survey, NetworkMode network, const char *path)
{
    static const Entry always = {"a standard node", BUILT_IN};
    static const Entry no_rdma = {"RDMA devices bypass the network rules", BUILT_IN};
    const Entry *block = blacklisted(policy, &survey->paths, path);
    if (block)
        return (Decision){false, KEY_DEVICES_BLACKLIST, block};
    for (const char *const *pattern = rdma_devices; *pattern; pattern++)
        if (covers(&survey->paths, &(Entry){*pattern, rdma.origin}, path))
            return has_rdma(survey, network) ? (Decision){true, KEY_DEVICES, &rdma}
                                             : (Decision){false, KEY_NETWORK_FILTER_MODE, &no_rdma};
    for (const char *const *node = standard_devices; *node; node++)
        if (equal(path, *node))
            return (Decision){true, KEY_DEVICES, &always};
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES))
        if (names(entry->text, path))
            return (Decision){true, KEY_DEVICES, entry};
    return (Decision){false, KEY_DEVICES, NULL};
}

static void add_nodes(const Policy *policy, const Survey *survey, NetworkMode network, const Entry *entry, Rules *rules,
                      Notices *notices)
{
    AUTO_STRINGS Strings nodes = device_nodes(rules->paths, entry->text);
    const bool asked = entry->origin.layer > LAYER_ADMIN;
    AUTO_FREE char *origin = origin_text(entry->origin);
    if (asked && !nodes.count && path_own_type(rules->paths, entry->text) &&
        path_type(rules->paths, entry->text) != S_IFDIR)
        notice(notices, "DEVICES (%s): %s is not a device; show files with READONLY_MOUNTS", origin, entry->text);
    FOR_EACH (node, &nodes) {
        const Decision decision = device_decision(policy, survey, network, *node);
        AUTO_FREE char *rule = decision.entry ? origin_text(decision.entry->origin) : NULL;
        if (decision.allowed && path_taint(rules->paths, *node) != TAINTED)
            add_rule(rules, (Rule){.kind = RULE_DEVICE, .path = *node, .origin = entry->origin, .why = "DEVICES"});
        else if (asked && !decision.allowed && rule)
            notice(notices, "%s is left out in spite of DEVICES (%s), because of %s (%s)", *node, origin,
                   keys[decision.key].name, rule);
    }
}

void add_devices(const Policy *policy, const Survey *survey, NetworkMode network, Rules *rules, Notices *notices)
{
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES))
        add_nodes(policy, survey, network, entry, rules, notices);
    for (const char *const *pattern = rdma_devices; *pattern && has_rdma(survey, network); pattern++)
        add_nodes(policy, survey, network, &(Entry){*pattern, rdma.origin}, rules, notices);
    /* The back end always makes these, so a blacklisted one is covered. */
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES_BLACKLIST))
        for (const char *const *node = standard_devices; entry->origin.layer > LAYER_SHIPPED && *node; node++)
            if (covers(rules->paths, entry, *node))
                add_rule(rules, (Rule){.kind = RULE_FILE,
                                       .path = *node,
                                       .content = "",
                                       .origin = entry->origin,
                                       .why = "DEVICES_BLACKLIST",
                                       .binding = true});
}
