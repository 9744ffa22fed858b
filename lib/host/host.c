#include "host/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/process.h"
#include "base/system.h"

enum { PROBE_MS = 20000 };

const char *const fact_names[FACT_COUNT] = {"bwrap", "bwrap-network", "own-network", "nftables", "seccomp", "landlock"};

/* Everything that would change the answer: the two programs, the boot, our namespaces and the sysctls. */
static uint64_t cache_key(const char *probe, const char *bwrap)
{
    static const char *const settings[] = {
        "/proc/sys/kernel/random/boot_id",
        "/proc/sys/user/max_user_namespaces",
        "/proc/sys/user/max_net_namespaces",
        "/proc/sys/kernel/unprivileged_userns_clone",
        "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
        "/proc/self/uid_map",
    };
    const char *const programs[] = {probe, bwrap};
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
    return true;
}

Host host_probe(const char *bwrap, const char *cache_dir, bool may_store)
{
    Host host = {.bwrap = bwrap};
    AUTO_FREE char *probe = helper_path("probe");
    AUTO_FREE char *cache =
        cache_dir && bwrap ? format("%s/probe-%016" PRIx64, cache_dir, cache_key(probe, bwrap)) : NULL;
    AUTO_FREE char *cached = cache ? read_text(AT_FDCWD, cache) : NULL;
    if (cached && parse(cached, &host))
        return host;
    AUTO_BUF Buf output = {0};
    char *const argv[] = {probe, (char *)bwrap, NULL};
    if (run_captured(&(Spawn){.argv = argv}, now_ms() + PROBE_MS, &output) != 0 || !parse(output.data, &host))
        die("%s gave no answer; run it by hand to see why", probe);
    /* A fault is looked into afresh each time, so that its mend takes effect at once. A cache may fail. */
    if (cache && may_store && host.facts[FACT_BWRAP].works)
        (void)replace_file(AT_FDCWD, cache, output.data, output.size, S_IRUSR | S_IWUSR);
    return host;
}
