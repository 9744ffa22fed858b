/* passwd, group and the other name services, as the jail sees them. */
#include <string.h>

#include "base/path.h"
#include "plan/parts.h"
#include "state/places.h"

#define GATE_RESOLVER "nameserver 127.0.0.1\nsearch .\noptions timeout:15 attempts:1\n"

/* sssd's socket for lookups does nothing else, but it answers for every user. */
static void add_directory(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    const SystemSurvey *system = &survey->system;
    const Fact *supervisor = &survey->host.facts[FACT_SUPERVISOR];
    if (system->has_user_lookup && survey->backend->can_remap)
        add_own_dir(rules, NSCD_DIR, path_join(survey->places.shared_dir, USER_LOOKUP_DIR_NAME), "FILTER_PASSWD");
    if (system->has_user_lookup)
        return;
    if (system->sss_socket)
        add_rule(
            rules,
            (Rule){.kind = RULE_READ, .path = system->sss_socket, .why = "READONLY_MOUNTS", .offers_sockets = true});
    else if (!survey->backend->can_remap && !supervisor->works)
        notice(notices, "users and groups that /etc does not list have no names inside. To fix: use bwrap, or %s",
               supervisor->fix);
    else
        notice(notices, "users and groups that /etc does not list have no names inside, as this host's C library "
                        "cannot ask nscd. With bwrap, your own name still works");
    if (system->sss_socket && policy_bool(policy, KEY_FILTER_PASSWD))
        cannot_enforce_key(policy, survey->backend, notices, KEY_FILTER_PASSWD, PROMISE_ACCOUNTS);
}

void add_accounts(const Policy *policy, const Survey *survey, Rules *rules, Notices *notices)
{
    const SystemSurvey *system = &survey->system;
    if (system->passwd) {
        add_file(rules, "/etc/passwd", system->passwd, "FILTER_PASSWD");
        add_file(rules, "/etc/group", system->group, "FILTER_PASSWD");
    }
    FOR_EACH (path, &system->account_files)
        add_rule(rules, (Rule){.kind = RULE_HIDE, .path = *path, .why = "FILTER_PASSWD", .promise = PROMISE_ACCOUNTS});
    if (system->needs_directory)
        add_directory(policy, survey, rules, notices);
}

/* Whether a line of nsswitch.conf names no service but "files" and that one. */
static bool only_uses(const char *line, const char *service)
{
    AUTO_STRINGS Strings words = split(strchr(line, ':') + 1, " \t");
    FOR_EACH (word, &words)
        if (!equal(*word, "files") && !equal(*word, service))
            return false;
    return true;
}

/* It is replaced only if it names a service that would list other users, or resolve names without the gate. */
static void add_nsswitch(const char *text, bool hides_accounts, bool filters_names, Rules *rules)
{
    AUTO_STRINGS Strings lines = split(text, "\n");
    AUTO_BUF Buf out = {0};
    bool changed = false;
    FOR_EACH (line, &lines) {
        const char *start = *line + strspn(*line, " \t");
        const bool accounts = hides_accounts && (starts_with(start, "passwd:") || starts_with(start, "group:"));
        const bool hosts = filters_names && starts_with(start, "hosts:");
        const bool plain =
            hosts ? only_uses(start, "dns") && strstr(start, "dns") : !accounts || only_uses(start, "systemd");
        if (plain)
            buf_format(&out, "%s\n", *line);
        else
            buf_format(&out, "%.*s: files%s\n", (int)strcspn(start, ":"), start, hosts ? " dns" : "");
        changed |= !plain;
    }
    if (changed)
        add_file(rules, "/etc/nsswitch.conf", out.data, "name services");
}

/* resolv.conf is often a link into /run, which the jail does not see. */
static void add_host_resolver(Rules *rules)
{
    AUTO_FREE char *real = resolve_real(rules->paths, "/etc/resolv.conf");
    if (real && !starts_with(real, "/etc/"))
        add_path(rules, RULE_READ, "/etc/resolv.conf", "the host's resolver");
}

void add_name_services(const Policy *policy, const Survey *survey, const NetworkPlan *network, Rules *rules,
                       Notices *notices)
{
    add_nsswitch(survey->system.nsswitch, policy_bool(policy, KEY_FILTER_PASSWD), network->mode != NETWORK_OPEN, rules);
    if (network->mode == NETWORK_FILTERED)
        add_file(rules, "/etc/resolv.conf", GATE_RESOLVER, "the gate resolves names");
    else if (network->has_fabric)
        add_file(rules, "/etc/resolv.conf", GATE_RESOLVER, "the fabric resolves nodes' names");
    if (network->mode == NETWORK_OPEN)
        add_host_resolver(rules);
    add_host_names(survey, network, rules, notices);
}
