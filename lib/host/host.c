#include "host/host.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

enum { PROBE_MS = 20000, FAULT_KEPT_S = 60 };

const char *const fact_names[FACT_COUNT] = {"bwrap",    "bwrap-network", "own-mounts", "own-network", "nftables",
                                            "firejail", "seccomp",       "landlock",   "broker"};

/* Everything that would change the answer: the two programs, the boot, our namespaces and the sysctls. */
static uint64_t cache_key(const char *probe, const char *program)
{
    static const char *const settings[] = {
        "/proc/sys/kernel/random/boot_id",
        "/proc/sys/user/max_user_namespaces",
        "/proc/sys/user/max_net_namespaces",
        "/proc/sys/kernel/unprivileged_userns_clone",
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "/proc/sys/kernel/yama/ptrace_scope",
        "/proc/self/uid_map",
    };
    const char *const programs[] = {probe, program ? program : ""};
    uint64_t key = HASH_START;
    for (size_t i = 0; i < COUNT(programs); i++) {
        struct stat info = {0};
        key = hash_text(key, stat(programs[i], &info) == 0 ? programs[i] : "");
        key = hash_bytes(hash_bytes(key, &info.st_ino, sizeof info.st_ino), &info.st_ctim, sizeof info.st_ctim);
    }
    for (size_t i = 0; i < COUNT(settings); i++) {
        AUTO_FREE char *value = read_text(AT_FDCWD, settings[i]);
        key = hash_text(key, value ? value : "");
    }
    return key;
}

/* One line for each fact: name, yes or no, detail and mend, between tabs. */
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

static bool is_recent(const char *cache)
{
    struct stat info;
    return stat(cache, &info) == 0 && labs(time(NULL) - info.st_mtime) < FAULT_KEPT_S;
}

/* What a busy moment caused must not weaken later launches. */
static bool is_worth_keeping(const char *answer, bool is_sound, bool has_fallback)
{
    return !strstr(answer, strerror(EAGAIN)) && (is_sound ? !strstr(answer, NO_ANSWER_IN_TIME) : has_fallback);
}

/* A fault is soon looked into afresh, so that its mend takes effect. A cache may fail. */
Host host_probe(const char *backend, const char *program, Probing probing)
{
    Host host = {.bwrap = equal(backend, "bwrap") ? program : NULL,
                 .firejail = equal(backend, "firejail") ? program : NULL};
    AUTO_FREE char *probe = helper_path("probe");
    AUTO_FREE char *cache =
        probing.cache_dir ? format("%s/probe-%s-%016" PRIx64, probing.cache_dir, backend, cache_key(probe, program))
                          : NULL;
    AUTO_FREE char *cached = cache ? read_text(AT_FDCWD, cache) : NULL;
    if (cached && parse(cached, &host) && (is_sound(&host, backend) || (probing.has_fallback && is_recent(cache))))
        return host;
    AUTO_BUF Buf output = {0};
    AUTO_STRINGS Strings argv = {0};
    strings_add(&argv, probe);
    if (probing.hurries)
        strings_add(&argv, "--hurry");
    STRINGS_ADD(&argv, backend, program);
    if (run_captured(&(Spawn){.argv = argv.items}, now_ms() + PROBE_MS, &output) != 0 || !parse(output.data, &host))
        die("%s gave no answer; check ulimit -u, or run it by hand to see why", probe);
    if (cache && probing.may_store && is_worth_keeping(output.data, is_sound(&host, backend), probing.has_fallback))
        (void)replace_file(AT_FDCWD, cache, output.data, output.size, S_IRUSR | S_IWUSR);
    return host;
}
