/* The jail's /etc/hosts, in which the host has the names that it has outside. */
#include <string.h>

#include "plan/parts.h"

#define LOCALHOST "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n"
#define OWN_NAME "the host's name"

static void add_line(Buf *out, const char *address, const Strings *names)
{
    AUTO_FREE char *text = strings_join(names, " ");
    buf_format(out, "%s %s\n", address, text);
}

/*
 * `hostname -f` gives the first name on the first line that has the host's name. Python's getfqdn() goes by the first
 * line that has its address. One line serves both unless the host's address has other names than the host.
 */
static void add_own_lines(Buf *out, const SystemSurvey *system, const char *address)
{
    const HostNames *known = &system->host_names;
    AUTO_FREE char *short_name = xstrndup(system->host_name, strcspn(system->host_name, "."));
    AUTO_STRINGS Strings names = {0};
    strings_add(&names, known->forward.count ? known->forward.items[0] : system->host_name);
    if (strings_have(&known->reverse, names.items[0]) || strings_have(&known->reverse, system->host_name))
        FOR_EACH (name, &known->reverse)
            strings_add_once(&names, *name);
    else if (known->reverse.count)
        add_line(out, address, &known->reverse);
    strings_add_once(&names, system->host_name);
    strings_add_once(&names, short_name);
    add_line(out, address, &names);
}

/* The first word of the line that names the host; NULL if none does. */
static char *address_in(const char *hosts, const char *name)
{
    AUTO_STRINGS Strings lines = split(hosts, "\n");
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " \t");
        if (strings_have(&words, name))
            return xstrdup(words.items[0]);
    }
    return NULL;
}

/* The host's own address is not in the jail. It gets one apart from localhost's, so that each has its own name. */
static void add_hosts(const SystemSurvey *system, const char *own, const char *others, const char *why, Rules *rules)
{
    AUTO_FREE char *address = own ? xstrdup(own) : address_in(others, system->host_name);
    AUTO_BUF Buf text = {0};
    add_own_lines(&text, system, address ? address : system->host_names.is_localhost ? "127.0.0.1" : OWN_ADDRESS_TEXT);
    buf_text(&text, others);
    add_file(rules, "/etc/hosts", text.data, why);
}

/* Where no gate resolves names, the host's other names for its loopback must stay. The caller frees. */
static char *loopback_lines(const Survey *survey, NetworkMode mode)
{
    AUTO_STRINGS Strings lines = split(mode == NETWORK_FILTERED ? NULL : survey->slurm.hosts_file, "\n");
    Buf kept = {0};
    buf_text(&kept, LOCALHOST);
    FOR_EACH (line, &lines) {
        AUTO_STRINGS Strings words = split(*line, " \t");
        const bool is_loopback = words.count && (starts_with(words.items[0], "127.") || equal(words.items[0], "::1"));
        if (!is_loopback)
            continue;
        FOR_EACH (word, &words)
            if (!equal(*word, survey->system.host_name))
                buf_format(&kept, "%s ", *word);
        buf_text(&kept, "\n");
    }
    return buf_take(&kept);
}

static void tell_of_lost_name(const Survey *survey, Notices *notices)
{
    if (is_first_time(survey, notices, "host-name"))
        notice(notices,
               "`hostname -f` will fail in this jail: the host's full name comes from the DNS, and %s cannot add it to "
               "/etc/hosts. Use --backend bwrap or --network open, or have the admin list the host there",
               survey->backend->name);
}

/* The gate judges connections by name, so in the filtered mode the jail must not resolve other hosts by itself. */
void add_host_names(const Survey *survey, const NetworkPlan *network, Rules *rules, Notices *notices)
{
    const SystemSurvey *system = &survey->system;
    const JobContext *job = survey->request.job;
    const bool needs_dns = network->mode != NETWORK_OPEN && system->host_names.hosts_file;
    AUTO_FREE char *local = network->has_fabric ? loopback_lines(survey, network->mode) : NULL;
    if (job && job->hosts)
        add_hosts(system, job->address, job->hosts, "the job's nodes", rules);
    else if (network->has_fabric)
        add_hosts(system, job ? job->address : FABRIC_SUBMITTER_TEXT, local, "its address on the fabric", rules);
    else if (network->mode == NETWORK_FILTERED)
        add_hosts(system, NULL, LOCALHOST, "the gate resolves names", rules);
    else if (needs_dns && survey->backend->can_remap)
        add_hosts(system, NULL, system->host_names.hosts_file, OWN_NAME, rules);
    else if (needs_dns)
        tell_of_lost_name(survey, notices);
}
