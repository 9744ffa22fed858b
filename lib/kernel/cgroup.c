#include "kernel/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "state/live.h"

#define ROOT "/sys/fs/cgroup"
#define PREFIX "agent-sandbox-"
/*
 * Processes run in a child of the cgroup that has the limits, so a jail that mounts its own cgroup cannot change them.
 */
#define LEAF "jail"

enum { PERIOD_US = 100000, SHORTEST_QUOTA_US = 1000, TASKS_MAX = 4 * 1024 * 1024, REMOVE_TRIES = 200 };

static const char *const names[CGROUP_COUNT] = {"memory", "cpu", "pids"};

/* By version, then controller. */
static const struct {
    const char *limit, *swap, *peak, *events, *refusal;
} files[][CGROUP_COUNT] = {
    [1] = {{"memory.limit_in_bytes", "memory.memsw.limit_in_bytes", "memory.max_usage_in_bytes", "memory.oom_control",
            "oom_kill "},
           {.limit = "cpu.cfs_quota_us"},
           {"pids.max", NULL, "pids.peak", "pids.events", "max "}},
    [2] = {{"memory.max", "memory.swap.max", "memory.peak", "memory.events", "oom_kill "},
           {.limit = "cpu.max"},
           {"pids.max", NULL, "pids.peak", "pids.events", "max "}},
};

static bool put(const char *dir, const char *name, const char *text)
{
    AUTO_FREE char *path = path_join(dir, name);
    AUTO_CLOSE const int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write_all(fd, text, strlen(text));
}

static char *get(const char *dir, const char *name)
{
    AUTO_FREE char *path = path_join(dir, name);
    return read_text(AT_FDCWD, path);
}

static void remove_group(const char *dir)
{
    AUTO_FREE char *leaf = path_join(dir, LEAF);
    /* The last process may still be exiting. If the cgroup stays busy, a later launch removes it. */
    for (int tries = 0; rmdir(leaf) < 0 && errno == EBUSY && tries < REMOVE_TRIES; tries++)
        usleep(1000);
    (void)rmdir(dir);
}

static void sweep(const char *parent)
{
    AUTO_STRINGS Strings entries = {0};
    (void)list_dir(AT_FDCWD, parent, &entries);
    FOR_EACH (name, &entries) {
        AUTO_FREE char *dir = path_join(parent, *name);
        if (starts_with(*name, PREFIX) && !strchr(*name, '.') && !run_is_live(*name + strlen(PREFIX)))
            remove_group(dir);
    }
}

static bool host_has_swap(void)
{
    AUTO_FREE char *memory = read_text(AT_FDCWD, "/proc/meminfo");
    return number_after(memory, "SwapTotal:") > 0;
}

/*
 * A kernel without swap accounting has no swap limit file. Version 1 can still avoid swap through swappiness, but
 * version 2 then fails unless the host has no swap.
 */
static bool set_limit(Cgroup group, Controller which, uint64_t limit)
{
    const uint64_t value = which == CGROUP_CPU    ? MAX(limit * (PERIOD_US / 1000), SHORTEST_QUOTA_US)
                           : which == CGROUP_PIDS ? MIN(limit, TASKS_MAX)
                                                  : limit;
    AUTO_FREE char *text = format("%" PRIu64, value);
    const char *swap = files[group.version][which].swap;
    return put(group.dir, files[group.version][which].limit, text) &&
           (!swap || put(group.dir, swap, group.version == 1 ? text : "0") ||
            (errno == ENOENT && (group.version == 1 || !host_has_swap()))) &&
           (!swap || group.version == 2 || put(group.dir, "memory.swappiness", "0"));
}

static Cgroup make_group(const char *parent, const char *run_id, int version, Controller which, uint64_t limit)
{
    AUTO_FREE char *dir = format("%s/" PREFIX "%s", parent, run_id);
    AUTO_FREE char *leaf = path_join(dir, LEAF);
    const bool is_new = mkdir(dir, ACCESSPERMS) == 0;
    if (is_new && version == 1 && which == CGROUP_MEMORY)
        (void)put(dir, "memory.use_hierarchy", "1"); /* the default since Linux 5.11 */
    if (set_limit((Cgroup){dir, version}, which, limit) && (mkdir(leaf, ACCESSPERMS) == 0 || errno == EEXIST)) {
        sweep(parent);
        return (Cgroup){take_pointer(&dir), version};
    }
    if (is_new)
        remove_group(dir);
    return (Cgroup){0};
}

static bool is_delegated(const char *dir)
{
    AUTO_FREE char *procs = path_join(dir, "cgroup.procs");
    return access(dir, W_OK) == 0 && access(procs, W_OK) == 0;
}

/*
 * A cgroup that contains processes cannot enable controllers for its children. So our own cgroup can be the parent only
 * if we are alone in it and can move to a child.
 */
static char *parent_in_version_2(void)
{
    AUTO_FREE char *own = own_cgroup("");
    AUTO_FREE char *dir = format(ROOT "%s", own ? own : "/absent");
    AUTO_FREE char *procs = get(dir, "cgroup.procs");
    AUTO_FREE char *only_us = format("%d\n", getpid());
    AUTO_FREE char *aside = path_join(dir, "launcher");
    if (procs && equal(procs, only_us) && mkdir(aside, ACCESSPERMS) == 0 && put(aside, "cgroup.procs", "0"))
        return take_pointer(&dir);
    /* Root must not use the parent: it could always write there, and would escape the limits of its service or job. */
    AUTO_FREE char *parent = path_parent(dir);
    return procs && getuid() != 0 && is_delegated(parent) ? take_pointer(&parent) : NULL;
}

static char *parent_in_version_1(Controller which)
{
    AUTO_FREE char *own = own_cgroup(names[which]);
    AUTO_FREE char *dir = own ? format(ROOT "/%s%s", names[which], own) : NULL;
    return dir && access(dir, W_OK) == 0 ? take_pointer(&dir) : NULL;
}

Cgroups cgroups_make(const char *run_id, const uint64_t limits[CGROUP_COUNT], const char *busctl)
{
    Cgroups groups = {0};
    const bool is_unified = exists(ROOT "/cgroup.controllers");
    if (is_unified)
        scope_enter(run_id, busctl);
    AUTO_FREE char *shared = is_unified ? parent_in_version_2() : NULL;
    for (Controller which = 0; which < CGROUP_COUNT; which++) {
        AUTO_FREE char *separate = is_unified ? NULL : parent_in_version_1(which);
        AUTO_FREE char *enable = format("+%s", names[which]);
        if (limits[which] && (separate || (shared && put(shared, "cgroup.subtree_control", enable))))
            groups.of[which] = make_group(separate ? separate : shared, run_id, separate ? 1 : 2, which, limits[which]);
    }
    return groups;
}

bool cgroups_join(const Cgroups *groups)
{
    for (Controller which = 0; which < CGROUP_COUNT; which++)
        if (groups->of[which].dir && !put(groups->of[which].dir, LEAF "/cgroup.procs", "0"))
            return false;
    return true;
}

void cgroups_remove(Cgroups *groups)
{
    for (Controller which = 0; which < CGROUP_COUNT; which++) {
        AUTO_FREE char *dir = take_pointer(&groups->of[which].dir);
        if (dir)
            remove_group(dir);
    }
}

static uint64_t number_in(const char *dir, const char *name, const char *label)
{
    AUTO_FREE char *text = dir && name ? get(dir, name) : NULL;
    return number_after(text, label);
}

/* Version 1 counts events in the process's cgroup, and version 2 in the cgroup that has the limit. */
uint64_t cgroup_refusals(const Cgroups *groups, Controller which)
{
    const Cgroup *group = &groups->of[which];
    AUTO_FREE char *leaf = group->dir ? path_join(group->dir, LEAF) : NULL;
    return number_in(group->version == 1 ? leaf : group->dir, files[group->version][which].events,
                     files[group->version][which].refusal);
}

uint64_t cgroup_peak(const Cgroups *groups, Controller which)
{
    return number_in(groups->of[which].dir, files[groups->of[which].version][which].peak, "");
}
