#include "settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "explain/inside.h"
#include "launch/service.h"
#include "net/lookup.h"
#include "net/read_only.h"
#include "state/live.h"

enum { UPDATES_FD = SERVICE_FIRST_FD + 1 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* The launcher appends to the file. Other threads may still use earlier settings, so those are never freed. */
const RelaySettings *settings_now(void)
{
    static const RelaySettings *latest;
    static size_t done;
    struct stat info;
    pthread_mutex_lock(&lock);
    const size_t size = fstat(UPDATES_FD, &info) == 0 ? (size_t)info.st_size - done : 0, start = done;
    AUTO_FREE char *bytes = xmalloc(size + 1);
    Reader in = reader_of(bytes, size && pread(UPDATES_FD, bytes, size, (off_t)start) == (ssize_t)size ? size : 0);
    for (Reader entry = get_bytes(&in); !in.failed; entry = get_bytes(&in)) {
        RelaySettings *settings = xmalloc(sizeof *settings);
        if (!relay_settings_get(&entry, settings))
            die("the git relay cannot read its settings, as agent-sandbox was upgraded; start the jail again");
        latest = settings;
        done = start + size - in.left;
    }
    const RelaySettings *settings = latest;
    pthread_mutex_unlock(&lock);
    if (!settings)
        die("git-relay got no settings; only agent-sandbox can start it");
    return settings;
}

bool user_can_be_asked(const RelaySettings *settings)
{
    AUTO_FREE char *desk = path_join(settings->shared_dir, REQUEST_SOCKET_NAME);
    return exists(desk);
}

static bool refuse(NetDecision decision, const Target *target, Error *why)
{
    AUTO_BUF Buf text = {0};
    decision_explain(decision, target, &text);
    AUTO_FREE char *line = replaced(text.data, "\n", " ");
    return fail(why, "%.*s", (int)strlen(line) - 1, line);
}

/* A server on this host is the user's choice, unless the admin has locked HOST_PORTS. */
static bool address_is_allowed(const RelaySettings *settings, const Target *target, Error *why)
{
    Filter special = {0};
    filter_forbid_special_addresses(&special, false);
    FOR_EACH (pair, &settings->rules.host_ports)
        PUSH(&special.host_ports, *pair);
    const bool is_known = !settings->locks_host_ports || filter_forbid_own_addresses(&special);
    const NetDecision decision = filter_decide(&special, target);
    const bool is_allowed = !is_known ? fail(why, "this host's own addresses cannot be listed")
                                      : decision.allowed || (decision.rule->this_host && !settings->locks_host_ports) ||
                                            refuse(decision, target, why);
    filter_free(&special);
    return is_allowed;
}

/* What `agent-sandbox-ctl deny` has told the jail. It is read again only when it has grown, as it is never freed. */
static bool is_withdrawn(const RelaySettings *settings, const Target *target)
{
    static SandboxInfo info;
    static off_t known_size;
    AUTO_FREE char *updates = path_join(settings->shared_dir, INFO_UPDATES_NAME);
    struct stat file;
    if (stat(updates, &file) < 0)
        return false;
    pthread_mutex_lock(&lock);
    if (file.st_size != known_size) {
        info = (SandboxInfo){0};
        known_size = sandbox_info_read(settings->shared_dir, &info) ? file.st_size : 0;
    }
    const NetDecision decision = filter_decide(&info.filter, target);
    const bool is_denied = !decision.allowed && decision.rule->live;
    /* A denial may be for a time. */
    known_size = is_denied ? 0 : known_size;
    pthread_mutex_unlock(&lock);
    return is_denied;
}

bool host_is_allowed(const RelaySettings *settings, const Target *target, bool uploads, Error *why)
{
    char text[TARGET_TEXT_SIZE];
    const NetDecision decision = filter_decide(&settings->rules, target);
    if (!decision.allowed && (decision.rule->binding || settings->all_rules_bind))
        return refuse(decision, target, why);
    const NetRule *read_only = uploads ? read_only_rule(&settings->read_only, target, false) : NULL;
    AUTO_FREE char *reason = read_only ? read_only_reason(read_only, target) : NULL;
    AUTO_FREE char *fix = read_only ? read_only_fix(read_only) : NULL;
    if (read_only)
        return fail(why, "%s. %s", reason, fix);
    if (is_withdrawn(settings, target))
        return fail(why, "the user has denied %s. This is policy, not a passing fault", target_text(target, text));
    return !target->has_address || address_is_allowed(settings, target, why);
}

bool addresses_are_allowed(const RelaySettings *settings, const Target *target, bool uploads, Error *why)
{
    const Targets all = with_addresses(target);
    bool is_allowed = true;
    for (size_t i = 0; is_allowed && i < all.count; i++)
        is_allowed = host_is_allowed(settings, &all.items[i], uploads, why);
    free(all.items);
    return is_allowed;
}
