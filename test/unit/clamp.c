/* The admin's clamp, on configuration text in memory: no file in /etc is needed, and so no root. */
#include "policy/internal.h"
#include "tap.h"

#define PROJECT "/made-up/lab/project"

typedef enum { QUIETLY, WITH_NOTE } Telling;

typedef struct {
    const char *title, *admin, *user;
    KeyId key;
    const char *value; /* after the clamp, its entries joined by spaces */
    Telling telling;   /* whether the user is told that a setting was overruled */
} Case;

static const Case launches[] = {
    {"without an admin, the user decides", "", "SECCOMP = off", KEY_SECCOMP, "off", QUIETLY},
    {"a free key can be changed", "DRAFT_METHOD = copy", "DRAFT_METHOD = auto", KEY_DRAFT_METHOD, "auto", QUIETLY},
    {"a hardened key cannot be weakened", "SECCOMP = tight", "SECCOMP = hpc", KEY_SECCOMP, "tight", WITH_NOTE},
    {"a hardened key can be tightened", "SECCOMP = tight", "SECCOMP = strict", KEY_SECCOMP, "strict", QUIETLY},
    {"a user's project section is clamped too", "SECCOMP = tight", "[project " PROJECT "]\nSECCOMP = off", KEY_SECCOMP,
     "tight", WITH_NOTE},
    {"an admin's project section binds in it", "[project /made-up/lab]\nSECCOMP = tight",
     "[project " PROJECT "]\nSECCOMP = off", KEY_SECCOMP, "tight", WITH_NOTE},
    {"and binds nowhere else", "[project /made-up/other]\nSECCOMP = tight", "SECCOMP = off", KEY_SECCOMP, "off",
     QUIETLY},
    {"a cap cannot be raised", "MEMORY_LIMIT = 2G", "MEMORY_LIMIT = 3000M", KEY_MEMORY_LIMIT, "2G", WITH_NOTE},
    {"a cap cannot be removed", "MEMORY_LIMIT = 2G", "MEMORY_LIMIT =", KEY_MEMORY_LIMIT, "2G", WITH_NOTE},
    {"a cap can be lowered", "MEMORY_LIMIT = 2G", "MEMORY_LIMIT = 900M", KEY_MEMORY_LIMIT, "900M", QUIETLY},
    {"a floor can be added to", "BLOCKED_FILES = /a", "BLOCKED_FILES += /b", KEY_BLOCKED_FILES, "/a /b", QUIETLY},
    {"a floor survives a replacement", "BLOCKED_FILES = /a", "BLOCKED_FILES = /b", KEY_BLOCKED_FILES, "/b /a",
     WITH_NOTE},
    {"a floor survives an empty list", "BLOCKED_FILES = /a", "BLOCKED_FILES =", KEY_BLOCKED_FILES, "/a", WITH_NOTE},
    {"parents can be narrowed", "ALLOWED_PROJECT_PARENTS = /made-up", "ALLOWED_PROJECT_PARENTS = /made-up/lab",
     KEY_ALLOWED_PROJECT_PARENTS, "/made-up/lab", QUIETLY},
    {"parents cannot be widened", "ALLOWED_PROJECT_PARENTS = /made-up", "ALLOWED_PROJECT_PARENTS = / /made-up-too",
     KEY_ALLOWED_PROJECT_PARENTS, "/made-up", WITH_NOTE},
    {"a pinned key keeps its value", "AUDIT_RETAIN_DAYS = 90", "AUDIT_RETAIN_DAYS = 1", KEY_AUDIT_RETAIN_DAYS, "90",
     WITH_NOTE},
    {"an admin-only key is never the user's", "", "SLURM_EXTRA_OPTIONS = x", KEY_SLURM_EXTRA_OPTIONS, "", WITH_NOTE},
    {"a lock keeps the default", "LOCKED = DRAFT_METHOD", "DRAFT_METHOD = copy", KEY_DRAFT_METHOD, "auto", WITH_NOTE},
    {"a lock forbids even a stricter value", "LOCKED = SECCOMP", "SECCOMP = strict", KEY_SECCOMP, "hpc", WITH_NOTE},
    {"the locked value may be repeated", "LOCKED = SECCOMP", "SECCOMP = hpc", KEY_SECCOMP, "hpc", QUIETLY},
    {"a user cannot unlock a key", "LOCKED = HOST_PORTS", "LOCKED =\nHOST_PORTS = 80", KEY_HOST_PORTS, "", WITH_NOTE},
    {"a lock holds in a key that grants the same", "LOCKED = READONLY_MOUNTS", "SHARED_CACHES = /a", KEY_SHARED_CACHES,
     "", WITH_NOTE},
    {"jobs get no open network under a filtered one", "NETWORK_FILTER_MODE = filtered", "JOB_NETWORK = open",
     KEY_JOB_NETWORK, "fabric", WITH_NOTE},
    {"without that rule they do", "", "JOB_NETWORK = open", KEY_JOB_NETWORK, "open", QUIETLY},
};

/* `user` is the policy that the job was submitted with, and `admin` is the file on its node. */
static const Case jobs[] = {
    {"a node tightens a job", "SECCOMP = tight", "SECCOMP = hpc", KEY_SECCOMP, "tight", WITH_NOTE},
    {"a node's lock does not weaken it", "LOCKED = SECCOMP", "SECCOMP = strict", KEY_SECCOMP, "strict", QUIETLY},
    {"a node adds its blocks", "BLOCKED_FILES = /a", "BLOCKED_FILES = /b", KEY_BLOCKED_FILES, "/b /a", QUIETLY},
    {"a locked grant needs both lists", "LOCKED = HOST_PORTS\nHOST_PORTS = 80 81", "HOST_PORTS = 81 82", KEY_HOST_PORTS,
     "81", WITH_NOTE},
    {"a locked block needs either list", "LOCKED = BLOCKED_FILES\nBLOCKED_FILES = /a", "BLOCKED_FILES = /b",
     KEY_BLOCKED_FILES, "/b /a", QUIETLY},
    {"a node's read-only path is not shown", "HOME_READONLY = /a", "", KEY_HOME_READONLY, "", QUIETLY},
    {"but it cannot be written", "HOME_READONLY = /a", "", KEY_DENIED_WRITABLE_PATHS, "/a", QUIETLY},
};

static void parse(const char *text, Layer layer, Config *config)
{
    Error error;
    if (!config_parse(text, strlen(text), (Origin){layer, "made-up.ini", 0}, CONFIG_PLAIN, config, &error))
        die("%s", error.text);
}

static void parse_defaults(Config *config)
{
    for (KeyId key = 0; key < KEY_COUNT; key++)
        if (keys[key].fallback)
            parse(format("%s = %s", keys[key].name, keys[key].fallback), LAYER_SHIPPED, config);
}

/* Like every Policy, it is never freed. */
static const Policy *clamped(const Case *test, bool is_job)
{
    Policy *policy = xmalloc(sizeof *policy);
    Sources sources = {0};
    *policy = (Policy){.user = {.name = "user", .home = "/made-up/home", .account_home = "/made-up/home"},
                       .project = PROJECT};
    parse_defaults(&sources.shipped);
    parse(test->admin, LAYER_ADMIN, &sources.admin);
    parse(test->user, LAYER_USER, &sources.user);
    merge_section(policy, policy->values, &sources.shipped, SECTION_NONE, NULL);
    for (SectionKind kind = SECTION_NONE; kind <= SECTION_PROJECT; kind++) {
        if (!is_job)
            merge_section(policy, policy->values, &sources.admin, kind, NULL);
        merge_section(policy, policy->values, &sources.user, kind, NULL);
    }
    clamp(policy, &sources, is_job);
    return policy;
}

static void check(const Case *test, bool is_job)
{
    const Policy *policy = clamped(test, is_job);
    AUTO_STRINGS Strings texts = {0};
    FOR_EACH (entry, policy_list(policy, test->key))
        strings_add(&texts, entry->text);
    AUTO_FREE char *value = strings_join(&texts, " ");
    CHECK_TEXT(value, test->value);
    CHECK_ROW(test->title, (policy->notes.count > 0) == (test->telling == WITH_NOTE));
}

int main(void)
{
    for (size_t i = 0; i < COUNT(launches); i++)
        check(&launches[i], false);
    for (size_t i = 0; i < COUNT(jobs); i++)
        check(&jobs[i], true);
    return tap_done();
}
