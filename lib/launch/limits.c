/* Chooses what enforces each limit, says so, and watches the jail: for its peaks, and where the kernel cannot act. */
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "kernel/cgroup.h"
#include "launch/steps.h"
#include "state/log.h"

enum { WATCH_MS = 50, FIRST_GLANCE_MS = 250, GLANCE_MS = 1000, REST_PER_WORK = 100, CPUS_MAX = 8192 };
/* The back end, `enter` and its spawner count as the jail's. */
enum { OWN_TASKS = 4 };

static const char *const limit_names[] = {
    [LIMIT_MEMORY] = "memory", [LIMIT_CPU] = "CPU", [LIMIT_PROCESSES] = "process", [LIMIT_DISK] = "disk"};

static struct {
    uint64_t most[LIMIT_COUNT];
    Cgroups groups;
    bool is_told[LIMIT_COUNT];
    uint64_t disk_before;
    int64_t next_look;
} state;

_Static_assert((int)LIMIT_MEMORY == CGROUP_MEMORY && (int)LIMIT_CPU == CGROUP_CPU &&
                   (int)LIMIT_PROCESSES == CGROUP_PIDS,
               "a limit's id is also its controller's");

static bool lacks_cgroup(LimitId id)
{
    return state.most[id] && !state.groups.of[id].dir;
}

/* Since Linux 5.14, RLIMIT_NPROC counts the processes of each user namespace separately. */
static bool counts_only_the_jail(const LaunchSpec *spec)
{
    struct utsname host;
    char *rest;
    if (!spec->backend->has_user_namespace || uname(&host) < 0)
        return false;
    const long major = strtol(host.release, &rest, 10);
    return major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= 14);
}

static const char *means_of(const LaunchSpec *spec, LimitId id, bool *is_hard)
{
    *is_hard = true;
    if (id != LIMIT_DISK && !lacks_cgroup(id))
        return state.groups.of[id].version == 1 ? "cgroup v1" : "cgroup v2";
    if (id == LIMIT_CPU)
        return state.most[LIMIT_CPU] % 1000 ? "CPU affinity, rounded up to whole CPUs" : "CPU affinity";
    if (id == LIMIT_PROCESSES && getuid() != 0)
        return counts_only_the_jail(spec) ? "RLIMIT_NPROC" : "RLIMIT_NPROC, above your other processes";
    *is_hard = false;
    return id == LIMIT_DISK && spec->shape.scratch_max ? "a watchdog, but for /tmp and /dev/shm, where it is hard"
                                                       : "a watchdog";
}

void limits_announce(Launch *launch)
{
    for (LimitId id = 0; id < COUNT(limit_names); id++) {
        if (!state.most[id])
            continue;
        bool is_hard;
        const char *means = means_of(launch->spec, id, &is_hard);
        const char *value = launch->spec->limits[id].value;
        if (!is_hard || !launch->spec->is_quiet)
            say("the %s limit of %s is %s, by %s", limit_names[id], value, is_hard ? "hard" : "soft", means);
        Buf record = log_begin("limit-set");
        json_text(&record, "limit", launch->spec->limits[id].key);
        json_text(&record, "value", value);
        json_text(&record, "detail", means);
        json_bool(&record, "hard", is_hard);
        log_end(launch->log_fd, &record);
    }
}

void limits_prepare(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    for (LimitId id = 0; id < LIMIT_COUNT; id++)
        state.most[id] = spec->limits[id].most;
    const uint64_t wanted[CGROUP_COUNT] = {state.most[LIMIT_MEMORY], state.most[LIMIT_CPU],
                                           state.most[LIMIT_PROCESSES] ? state.most[LIMIT_PROCESSES] + OWN_TASKS : 0};
    if (!wanted[LIMIT_MEMORY] && !wanted[LIMIT_CPU] && !wanted[LIMIT_PROCESSES])
        return;
    state.groups = cgroups_make(spec->run_id, wanted, spec->busctl);
}

static uint64_t tasks_of_user(void)
{
    AUTO_STRINGS Strings names = {0};
    uint64_t count = 0;
    (void)list_dir(AT_FDCWD, "/proc", &names);
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = format("/proc/%s/status", *name);
        AUTO_FREE char *status = **name >= '1' && **name <= '9' ? read_text(AT_FDCWD, path) : NULL;
        count += number_after(status, "Uid:") == getuid() ? number_after(status, "Threads:") : 0;
    }
    return count;
}

void limits_complete_spec(const LaunchSpec *spec, JailSpec *inside)
{
    if (lacks_cgroup(LIMIT_PROCESSES))
        inside->max_processes =
            state.most[LIMIT_PROCESSES] + (counts_only_the_jail(spec) ? 0 : tasks_of_user() + OWN_TASKS);
    if (lacks_cgroup(LIMIT_CPU))
        inside->needs |= NEED_KEEP_AFFINITY;
    for (Controller which = 0; which < CGROUP_COUNT; which++)
        inside->needs |= state.groups.of[which].dir ? NEED_KEEP_CGROUP : 0;
}

/* The CPUs are chosen from a random start, or every jail on the node would share the first ones. */
static bool narrow_affinity(uint64_t count)
{
    cpu_set_t sets[CPUS_MAX / CPU_SETSIZE];
    uint32_t first;
    random_bytes(&first, sizeof first);
    if (sched_getaffinity(0, sizeof sets, sets) < 0)
        return false;
    const uint32_t allowed = (uint32_t)CPU_COUNT_S(sizeof sets, sets);
    for (uint32_t cpu = 0, place = first % MAX(allowed, 1); cpu < CPUS_MAX; cpu++)
        if (CPU_ISSET_S(cpu, sizeof sets, sets) && place++ % MAX(allowed, 1) >= count)
            CPU_CLR_S(cpu, sizeof sets, sets);
    return sched_setaffinity(0, sizeof sets, sets) == 0;
}

void limits_enter(void)
{
    if (!cgroups_join(&state.groups))
        die_errno("cannot enter the run's cgroup");
    if (lacks_cgroup(LIMIT_CPU) && !narrow_affinity(howmany(state.most[LIMIT_CPU], 1000)))
        die_errno("cannot limit the CPUs");
}

static void tell_once(const Launch *launch, LimitId id, const char *outcome)
{
    if (state.is_told[id])
        return;
    state.is_told[id] = true;
    const char *key = launch->spec->limits[id].key;
    say("the %s limit of %s (%s) %s", limit_names[id], launch->spec->limits[id].value, key, outcome);
    Buf record = log_begin("limit");
    json_text(&record, "limit", key);
    json_text(&record, "detail", outcome);
    log_end(launch->log_fd, &record);
}

static void hear_cgroups(const Launch *launch)
{
    if (cgroup_refusals(&state.groups, CGROUP_MEMORY))
        tell_once(launch, LIMIT_MEMORY, "has killed a process");
    if (cgroup_refusals(&state.groups, CGROUP_PIDS))
        tell_once(launch, LIMIT_PROCESSES, "has refused a new process");
}

/* The limit that only we can enforce and that is passed, or LIMIT_COUNT. */
static LimitId find_excess(Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    const uint64_t files = lacks_cgroup(LIMIT_MEMORY) || state.most[LIMIT_DISK] ? scratch_in_memory(launch) : 0;
    Usage now = usage_now(launch, false);
    /* The quick sum counts a page once for each process that shares it. */
    if (lacks_cgroup(LIMIT_MEMORY) && now.memory + files > state.most[LIMIT_MEMORY])
        now = usage_now(launch, true);
    launch->usage.memory = MAX(launch->usage.memory, now.memory);
    launch->usage.processes = MAX(launch->usage.processes, now.processes);
    if (lacks_cgroup(LIMIT_MEMORY) && now.memory + files > state.most[LIMIT_MEMORY])
        return LIMIT_MEMORY;
    if (lacks_cgroup(LIMIT_PROCESSES) && now.processes > state.most[LIMIT_PROCESSES] + 2 * (uint64_t)OWN_TASKS)
        return LIMIT_PROCESSES;
    if (lacks_cgroup(LIMIT_PROCESSES) && now.processes >= state.most[LIMIT_PROCESSES])
        tell_once(launch, LIMIT_PROCESSES, "is reached");
    if (state.most[LIMIT_DISK] && spec->shape.scratch_max && files >= state.most[LIMIT_DISK])
        tell_once(launch, LIMIT_DISK, "is reached");
    const uint64_t watched = state.most[LIMIT_DISK] ? scratch_on_disk(spec) + (spec->shape.scratch_max ? 0 : files) : 0;
    return watched > state.disk_before + state.most[LIMIT_DISK] ? LIMIT_DISK : LIMIT_COUNT;
}

static bool is_watchdog(void)
{
    return lacks_cgroup(LIMIT_MEMORY) || lacks_cgroup(LIMIT_PROCESSES) || state.most[LIMIT_DISK];
}

void limits_start(const Launch *launch)
{
    state.disk_before = state.most[LIMIT_DISK] ? scratch_on_disk(launch->spec) : 0;
    state.next_look = now_ms() + (is_watchdog() ? WATCH_MS : FIRST_GLANCE_MS);
}

int64_t limits_due(void)
{
    return state.next_look;
}

bool limits_tend(Launch *launch)
{
    const int64_t began = now_ms();
    if (began < state.next_look)
        return true;
    hear_cgroups(launch);
    const LimitId passed = find_excess(launch);
    const int64_t work = now_ms() - began;
    state.next_look = now_ms() + (is_watchdog() ? MAX(WATCH_MS, work) : MAX(GLANCE_MS, work * REST_PER_WORK));
    if (passed == LIMIT_COUNT)
        return true;
    state.is_told[passed] = false;
    tell_once(launch, passed, "has ended the run");
    return false;
}

void limits_finish(Launch *launch)
{
    hear_cgroups(launch);
    if (cgroup_peak(&state.groups, CGROUP_MEMORY))
        launch->usage.memory = cgroup_peak(&state.groups, CGROUP_MEMORY);
    launch->usage.processes = MAX(launch->usage.processes, cgroup_peak(&state.groups, CGROUP_PIDS));
    cgroups_remove(&state.groups);
}
