/* Which device nodes are passed through. A blacklisted device is known by its numbers, so no other name gets it in. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/glob.h"
#include "base/path.h"
#include "paths/map.h"
#include "plan/parts.h"
#include "slurm/site.h"

static const Entry rdma = {"/dev/infiniband/*", {LAYER_SHIPPED, "built in, with an open or fabric network", 0}};
static const char *const standard[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                       "/dev/random", "/dev/urandom", "/dev/tty"};

static bool is_device(const struct stat *info)
{
    return S_ISCHR(info->st_mode) || S_ISBLK(info->st_mode);
}

/* The nodes that a pattern names, or that lie directly in a directory that it names. */
static Strings nodes_of(const char *pattern)
{
    AUTO_STRINGS Strings matches = expand_glob(pattern);
    Strings nodes = {0};
    struct stat info;
    FOR_EACH (match, &matches) {
        AUTO_STRINGS Strings names = {0};
        if (!list_dir(AT_FDCWD, *match, &names))
            strings_add(&names, "");
        FOR_EACH (name, &names) {
            AUTO_FREE char *path = path_join(*match, *name);
            if (stat(path, &info) == 0 && is_device(&info))
                strings_add(&nodes, path);
        }
    }
    return nodes;
}

static bool names(const char *pattern, const char *path)
{
    return fnmatch(pattern, path, FNM_PATHNAME | FNM_LEADING_DIR) == 0;
}

static bool covers(const Entry *entry, const char *path)
{
    AUTO_RESOLVED Resolved found = resolve(path);
    if (names(entry->text, path) || names(entry->text, found.path))
        return true;
    AUTO_STRINGS Strings nodes = found.problem ? (Strings){0} : nodes_of(entry->text);
    struct stat info;
    FOR_EACH (node, &nodes)
        if (stat(*node, &info) == 0 && info.st_rdev == found.info.st_rdev &&
            (info.st_mode & S_IFMT) == (found.info.st_mode & S_IFMT))
            return true;
    return false;
}

/* A pattern as wide as all of /dev does not name the device. */
static bool admin_names(const Policy *policy, const char *path, const Entry *block)
{
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES))
        if (entry_is_admin(entry) && names(entry->text, path) &&
            (equal(entry->text, path) || names(block->text, entry->text)))
            return true;
    return false;
}

static const Entry *blacklisted(const Policy *policy, const char *path)
{
    FOR_EACH (entry, policy_list(policy, KEY_DEVICES_BLACKLIST))
        if (covers(entry, path) && !(entry->origin.layer == LAYER_SHIPPED && admin_names(policy, path, entry)))
            return entry;
    return NULL;
}

static bool has_rdma(const Plan *plan)
{
    return plan->network.mode == NETWORK_OPEN || (slurm_job && slurm_job->hosts);
}

Decision device_decision(const Plan *plan, const char *path)
{
    static const Entry always = {"a standard node", BUILT_IN};
    static const Entry no_rdma = {"RDMA devices bypass the network rules", BUILT_IN};
    const Entry *block = blacklisted(plan->policy, path);
    if (block)
        return (Decision){false, KEY_DEVICES_BLACKLIST, block};
    if (covers(&rdma, path))
        return has_rdma(plan) ? (Decision){true, KEY_DEVICES, &rdma}
                              : (Decision){false, KEY_NETWORK_FILTER_MODE, &no_rdma};
    for (size_t i = 0; i < COUNT(standard); i++)
        if (equal(path, standard[i]))
            return (Decision){true, KEY_DEVICES, &always};
    FOR_EACH (entry, policy_list(plan->policy, KEY_DEVICES))
        if (names(entry->text, path))
            return (Decision){true, KEY_DEVICES, entry};
    return (Decision){false, KEY_DEVICES, NULL};
}

static void add_devices(Plan *plan, const Entry *entry)
{
    AUTO_STRINGS Strings nodes = nodes_of(entry->text);
    const bool asked = entry->origin.layer > LAYER_ADMIN;
    AUTO_FREE char *origin = origin_text(entry->origin);
    if (asked && !nodes.count && exists(entry->text) && !is_dir(entry->text))
        plan_warn(plan, "DEVICES (%s): %s is not a device; show files with READONLY_MOUNTS", origin, entry->text);
    FOR_EACH (node, &nodes) {
        const Decision decision = device_decision(plan, *node);
        AUTO_FREE char *rule = decision.entry ? origin_text(decision.entry->origin) : NULL;
        if (decision.allowed && view_tainted(&plan->view, *node) != TAINTED)
            view_add(&plan->view,
                     (Rule){.kind = RULE_DEVICE, .path = *node, .origin = entry->origin, .why = "DEVICES"});
        else if (asked && !decision.allowed && rule)
            plan_warn(plan, "%s is left out in spite of DEVICES (%s), because of %s (%s)", *node, origin,
                      keys[decision.key].name, rule);
    }
}

void plan_devices(Plan *plan)
{
    FOR_EACH (entry, policy_list(plan->policy, KEY_DEVICES))
        add_devices(plan, entry);
    if (has_rdma(plan))
        add_devices(plan, &rdma);
    /* The back end always makes these, so a blacklisted one is covered. */
    FOR_EACH (entry, policy_list(plan->policy, KEY_DEVICES_BLACKLIST))
        for (size_t i = 0; entry->origin.layer > LAYER_SHIPPED && i < COUNT(standard); i++)
            if (covers(entry, standard[i]))
                view_add(&plan->view, (Rule){.kind = RULE_FILE,
                                             .path = standard[i],
                                             .content = "",
                                             .origin = entry->origin,
                                             .why = "DEVICES_BLACKLIST",
                                             .binding = true});
}
