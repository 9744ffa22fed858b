/*
 * Keeps the jail from batch schedulers other than Slurm. The blocked ports and hidden sockets are the barrier, as a
 * jail can bring a client of its own. The stubs only explain it.
 */
#include "base/path.h"
#include "jail/refusal.h"
#include "plan/parts.h"

#define WHY "a scheduler that is not supported"

/* They come first, with the other shipped blocks. A job's policy has those of the node that submitted it already. */
const Policy *block_scheduler_ports(const Policy *policy, const Survey *survey)
{
    const Entries *given = policy_list(policy, KEY_NETWORK_BLOCKLIST);
    Entries blocks = {0};
    FOR_EACH (scheduler, &survey->schedulers.all)
        FOR_EACH (port, &scheduler->ports)
            if (!entries_have(given, port->text))
                PUSH(&blocks, *port);
    FOR_EACH (entry, given)
        PUSH(&blocks, *entry);
    Policy *copy = xmalloc(sizeof *copy);
    *copy = *policy;
    copy->values[KEY_NETWORK_BLOCKLIST] = blocks;
    return copy;
}

/* No name is known at connect, so only an exception for every host lifts a block. */
static void close_port(const Filter *rules, const Entry *entry, NetworkPlan *network)
{
    uint64_t port = 0;
    const Target anywhere = target_named("", parse_unsigned(entry->text, UINT16_MAX, &port) ? (uint16_t)port : 0);
    const NetRule *block = filter_port_block(rules, &anywhere);
    if (!block)
        return;
    ports_add_once(&network->closed, anywhere.port);
    filter_add(&network->gate.filter, block->text, false, block->rank, block->origin, &(Error){0});
}

void close_scheduler_ports(const Policy *policy, const Survey *survey, NetworkPlan *network, Notices *notices)
{
    const Fact *supervisor = &survey->host.facts[FACT_SUPERVISOR];
    if (!survey->schedulers.present)
        return;
    if (!supervisor->works) {
        notice(notices,
               "the jail can reach %s, and submit a job that runs outside it: in the open network, ports cannot be "
               "blocked without the syscall supervisor (%s). To prevent that, use --network filtered",
               survey->schedulers.present, supervisor->detail);
        return;
    }
    Filter rules = network_filter(policy);
    FOR_EACH (scheduler, &survey->schedulers.all)
        for (size_t i = 0; scheduler->sign && i < scheduler->ports.count; i++)
            close_port(&rules, &scheduler->ports.items[i], network);
    filter_free(&rules);
}

void hide_scheduler_sockets(const Survey *survey, Rules *rules)
{
    FOR_EACH (path, &survey->schedulers.hidden)
        add_path(rules, RULE_SECRET, *path, WHY);
}

void cover_scheduler_clients(const Survey *survey, Rules *rules)
{
    const SchedulerSurvey *found = &survey->schedulers;
    if (found->present)
        add_file(rules, JAIL_SCHEDULER_TEXT, found->text, WHY);
    for (size_t i = 0; survey->backend->can_remap && i < found->programs.count; i++)
        add_rule(rules,
                 (Rule){.kind = RULE_COVER, .path = found->programs.items[i], .source = found->stub, .why = WHY});
}

void warn_of_schedulers(const Survey *survey, const View *view, Notices *notices)
{
    FOR_EACH (file, &survey->schedulers.unread)
        notice(notices,
               "%s is not read, because a jail could have written it. If it moves a scheduler's port, block that with "
               "--deny-host PORT",
               *file);
    FOR_EACH (dir, &survey->schedulers.socket_dirs) {
        const Access access = view_verdict(view, *dir).access;
        if (access == ACCESS_WRITE || (access == ACCESS_READ && !view_verdict(view, *dir).rule->is_wide))
            notice(notices,
                   "the jail sees the host's %s. A qsub that you run outside meanwhile leaves a socket there, through "
                   "which the jail could submit a job; use qsub -f, or keep that directory private",
                   *dir);
    }
}
