#include "survey/host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

enum { PROBE_MS = 20000, FAULT_KEPT_S = 60 };

const char *const fact_names[FACT_COUNT] = {"bwrap",    "bwrap-network", "own-mounts", "own-network", "nftables",
                                            "firejail", "seccomp",       "landlock",   "broker"};

static uint64_t hash_contents(uint64_t hash, const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *text = read_text(AT_FDCWD, paths[i]);
        hash = hash_text(hash, text ? text : "");
    }
    return hash;
}

/*
 * Detects an enclosing sandbox. no_new_privs is a sign of one, as unprivileged use of Landlock or seccomp requires it.
 */
static int restrictions(void)
{
    return (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) > 0) | (prctl(PR_GET_SECCOMP) > 0) << 1;
}

/*
 * The cache key covers what can change a probe's result: the programs, the boot id, the sysctls, our user namespace and
 * any enclosing sandbox.
 */
static char *probe_cache(const char *dir, const char *backend, const char *probe, const char *program)
{
    static const char *const settings[] = {
        "/proc/sys/kernel/random/boot_id",
        "/proc/sys/user/max_user_namespaces",
        "/proc/sys/user/max_net_namespaces",
        "/proc/sys/kernel/unprivileged_userns_clone",
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "/proc/sys/kernel/yama/ptrace_scope",
        "/proc/self/uid_map",
        "/proc/self/attr/current",
    };
    const int restricted = restrictions();
    uint64_t key = hash_contents(hash_bytes(HASH_START, &restricted, sizeof restricted), settings, COUNT(settings));
    key = hash_file_identity(hash_file_identity(key, probe), program ? program : "");
    AUTO_FREE char *name = format("probe-%s", backend);
    return cache_path(dir, name, key);
}

/*
 * Enclosing sandboxes cannot be told apart. So inside one, a cached success is valid only for the same parent process.
 */
static uint64_t success_context(void)
{
    return restrictions() ? (uint64_t)getppid() : 0;
}

/*
 * Hashes further possible causes of a failure: groups, mounts and limits. The mount table is slow to read, so only
 * cached failures depend on it.
 */
static uint64_t failure_context(void)
{
    static const char *const surroundings[] = {"/proc/self/mountinfo", "/proc/self/limits"};
    AUTO_FREE char *status = read_text(AT_FDCWD, "/proc/self/status");
    const char *groups = status ? strstr(status, "\nGroups:") : NULL;
    const uint64_t hash = groups ? hash_bytes(HASH_START, groups, strcspn(groups + 1, "\n")) : HASH_START;
    return hash_contents(hash, surroundings, COUNT(surroundings));
}

/* The probe prints one line for each fact, with tab-separated fields: name, yes or no, detail and fix. */
static bool parse(const char *text, Host *host)
{
    char *rest = xstrdup(text);
    for (FactId id = 0; id < FACT_COUNT; id++) {
        char *line = strsep(&rest, "\n");
        const char *name = strsep(&line, "\t"), *works = strsep(&line, "\t"), *detail = strsep(&line, "\t");
        if (!line || !equal(name, fact_names[id]))
            return false;
        host->facts[id] = (Fact){equal(works, "yes"), detail, line};
    }
    host->has_bwrap_0_4 = starts_with(host->facts[FACT_BWRAP].detail, "bubblewrap 0.4.");
    const Fact *landlock = &host->facts[FACT_LANDLOCK];
    host->landlock_abi = landlock->works ? (int)strtol(landlock->detail + strlen("ABI"), NULL, 10) : 0;
    return true;
}

static bool is_sound(const Host *host, const char *backend)
{
    for (FactId id = 0; id < FACT_COUNT; id++)
        if (equal(fact_names[id], backend))
            return host->facts[id].works;
    return false;
}

/* The facts up to FACT_FIREJAIL are probed only for the back end that they concern. */
static bool all_works(const Host *host, const char *backend)
{
    for (FactId id = 0; id < FACT_COUNT; id++) {
        const bool was_tried = id > FACT_FIREJAIL || equal(backend, id == FACT_FIREJAIL ? "firejail" : "bwrap");
        if (was_tried && !host->facts[id].works)
            return false;
    }
    return true;
}

static bool is_recent(const char *cache)
{
    struct stat info;
    return stat(cache, &info) == 0 && labs(time(NULL) - info.st_mtime) < FAULT_KEPT_S;
}

/* A cached failure expires after FAULT_KEPT_S, so that a fix takes effect soon. */
static bool recall(const char *cache, const char *backend, Probing probing, Host *host)
{
    AUTO_BUF Buf answer = {0};
    const bool found = cache_read(cache, success_context(), &answer) ||
                       (is_recent(cache) && cache_read(cache, failure_context(), &answer));
    return found && parse(answer.data, host) && (probing.has_fallback || is_sound(host, backend));
}

/*
 * A cached failure must not weaken a launch that it does not apply to. So a failure is not cached if load may have
 * caused it, or inside another sandbox, as a process cannot tell one Landlock domain or seccomp filter from another.
 */
static void remember(const char *cache, const char *backend, Probing probing, const Host *host, const Buf *answer)
{
    const bool sound = is_sound(host, backend);
    const bool was_busy = strstr(answer->data, strerror(EAGAIN)) || (sound && strstr(answer->data, NO_ANSWER_IN_TIME));
    if (all_works(host, backend))
        cache_write(cache, success_context(), answer);
    else if (!restrictions() && !was_busy && (sound || probing.has_fallback))
        cache_write(cache, failure_context(), answer);
}

/*
 * If we are killed, the probe finishes its trial and exits at its next write. Killing it with us would kill bwrap,
 * whose child would then wait forever.
 */
static void run_probe(const Strings *argv, Host *host, Buf *answer)
{
    const int result = run_captured(&(Spawn){.argv = argv->items, .outlives_us = true}, now_ms() + PROBE_MS, answer);
    if (result == 0 && parse(answer->data, host))
        return;
    const char *ending = result == 0 ? "gave no answer" : failure_text(result);
    const Strings lines = split(answer->data, "\n");
    const char *last = lines.count && !strchr(lines.items[lines.count - 1], '\t') ? lines.items[lines.count - 1] : "";
    die("the helper %s %s%s%s. Check `ulimit -u`. " HELPER_ADVICE, argv->items[0], ending, *last ? ": " : "", last);
}

Host host_probe(const char *backend, const char *program, Probing probing)
{
    Host host = {.bwrap = equal(backend, "bwrap") ? program : NULL,
                 .firejail = equal(backend, "firejail") ? program : NULL};
    AUTO_FREE char *probe = helper_path("probe");
    AUTO_FREE char *cache = probing.cache_dir ? probe_cache(probing.cache_dir, backend, probe, program) : NULL;
    if (cache && recall(cache, backend, probing, &host))
        return host;
    AUTO_BUF Buf answer = {0};
    AUTO_STRINGS Strings argv = {0};
    strings_add(&argv, probe);
    if (probing.hurries)
        strings_add(&argv, "--hurry");
    STRINGS_ADD(&argv, backend, program);
    run_probe(&argv, &host, &answer);
    if (cache && probing.may_store)
        remember(cache, backend, probing, &host, &answer);
    return host;
}
