/*
 * Makes the jail forbid what an agent's own sandbox would have. This only ever makes the policy stricter, and jobs
 * inherit the result.
 */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/environment.h"
#include "base/path.h"
#include "plan/parts.h"

#define HOST_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789.-:"

static bool grants_writes(KeyId key)
{
    return keys[key].grant == GRANT_WRITE && keys[key].flags & MAIN_KEY;
}

static void add_entry(Policy *policy, KeyId key, Entry entry)
{
    Entries longer = {0};
    FOR_EACH (old, policy_list(policy, key))
        PUSH(&longer, *old);
    PUSH(&longer, entry);
    policy->values[key] = longer;
}

static void at_least(Policy *policy, KeyId key, const char *choice, Origin origin)
{
    if (policy_choice(policy, key) >= key_rank(key, choice))
        return;
    policy->values[key] = (Entries){0};
    add_entry(policy, key, (Entry){choice, origin});
}

/* A grant in the project changes nothing that the project's own rule would not allow. */
static bool is_beyond(const Policy *policy, const Entry *grant)
{
    return policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_READ || !path_within(grant->text, policy->project);
}

static void forbid_other_writes(Policy *policy, Origin origin, Notices *notices)
{
    at_least(policy, KEY_HOME_ACCESS, "read", origin);
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        if (!grants_writes(key))
            continue;
        const Entries granted = policy->values[key];
        policy->values[key] = (Entries){0};
        FOR_EACH (entry, &granted) {
            const bool is_demoted = is_beyond(policy, entry);
            add_entry(policy, is_demoted ? KEY_READONLY_MOUNTS : key, *entry);
            if (is_demoted && entry->origin.layer == LAYER_OPTION)
                notice(notices,
                       "%s is read-only in spite of %s, because the jail enforces %s. To write there, switch the "
                       "agent's own sandbox off.",
                       entry->text, entry->origin.file, origin.file);
        }
    }
}

/* The jail may have written the text. Only a host name is taken, as an address could lift the built-in blocks. */
static void add_url_host(const char *text, Strings *hosts)
{
    const char *url = text ? strstr(text, "://") : NULL;
    if (!url || url == text || !isalpha((unsigned char)url[3]))
        return;
    AUTO_FREE char *host = xstrndup(url + 3, strspn(url + 3, HOST_LETTERS));
    Target target;
    char rule[TARGET_TEXT_SIZE];
    if (!target_parse(host, &target) || target.has_address)
        return;
    if (!target.port)
        target.port = url[-1] == 's' ? HTTPS_PORT : HTTP_PORT;
    if (net_rule_valid(target_text(&target, rule), true, &(Error){0}))
        strings_add_once(hosts, rule);
}

static void add_own_endpoints(const Survey *survey, const Entry *entry, Strings *hosts)
{
    AUTO_FREE char *word = env_name(entry->text);
    FOR_EACH (url, &survey->found[FINDING_ENDPOINT_URL])
        if (equal(url->subject, word))
            add_url_host(url->text, hosts);
    FOR_EACH (argument, &survey->request.command)
        add_url_host(strstr(*argument, word), hosts);
}

/* The agent's own sandbox confines only the commands that it runs. The agent itself must still reach its model. */
static Strings model_hosts(const Policy *policy, const Survey *survey, const Agent *agent)
{
    Strings hosts = {0};
    FOR_EACH (host, &agent->values[KEY_AGENT_HOSTS])
        if (*host->text != '@')
            strings_add(&hosts, host->text);
    FOR_EACH (name, &agent->values[KEY_AGENT_ENV])
        add_url_host(usable_value(policy, &survey->request.env, name->text), &hosts);
    FOR_EACH (entry, &agent->values[KEY_AGENT_OWN_ENDPOINT])
        add_own_endpoints(survey, entry, &hosts);
    return hosts;
}

static bool allows(const Filter *filter, const char *rule)
{
    uint16_t port = 0;
    AUTO_FREE char *name = host_port_split(rule, &port);
    if (!name || strchr(name, ':'))
        return false;
    const Target target = target_named(name, port ? port : HTTPS_PORT);
    return filter_decide(filter, &target).allowed;
}

static void forbid_network(Policy *policy, const Survey *survey, const Agent *agent, Origin origin)
{
    const Filter before = network_filter(policy);
    at_least(policy, KEY_NETWORK_FILTER_MODE, "filtered", origin);
    at_least(policy, KEY_NETWORK_FILTER_FALLBACK, "stricter", origin);
    at_least(policy, KEY_JOB_NETWORK, "fabric", origin);
    add_entry(policy, KEY_NETWORK_BLOCKLIST, (Entry){"*", origin});
    AUTO_STRINGS Strings hosts = model_hosts(policy, survey, agent);
    FOR_EACH (host, &hosts)
        if (allows(&before, *host))
            add_entry(policy, KEY_NETWORK_BLOCKLIST_EXCEPT, (Entry){xstrdup(*host), origin});
}

static void tell(const Policy *policy, const Survey *survey, const Agent *agent, unsigned added, Notices *notices)
{
    const InnerSandbox *wanted = &survey->agents.sandbox;
    AUTO_FREE char *topic =
        format("inner.%s.%u.%016" PRIx64, agent->name, added, hash_text(HASH_START, policy->project));
    AUTO_FREE char *advice = inner_sandbox_advice(policy, agent);
    if (!is_first_time(survey, notices, topic))
        return;
    const char *writes = wanted->limits & NO_PROJECT_WRITES ? "The project is read-only"
                         : wanted->limits & NO_GIT_WRITES   ? "Only the project is writable, except for its .git"
                                                            : "Only the project is writable";
    notice(notices, "the jail enforces %s's %s mode (%s). %s.%s %s This is said only once.", agent->name, wanted->mode,
           wanted->source, writes,
           wanted->limits & NO_NETWORK ? " Hosts other than the model's need --allow-host." : "", advice);
}

const Policy *stand_in_for_inner_sandbox(const Policy *policy, const Survey *survey, const char **mode,
                                         Notices *notices)
{
    const Agent *agent = agent_of_command(policy);
    const InnerSandbox *wanted = &survey->agents.sandbox;
    if (!agent || policy_bool(policy, KEY_NESTED_SANDBOXES))
        return policy;
    inner_sandbox_require(policy, agent, wanted);
    const unsigned missing = wanted->limits & ~limits_given(policy, survey);
    if (!missing)
        return policy;
    const Origin origin = {LAYER_AGENT, format("%s's %s mode", agent->name, wanted->mode), 0};
    Policy *stricter = xmalloc(sizeof *stricter);
    *stricter = *policy;
    if (missing & NO_PROJECT_WRITES)
        at_least(stricter, KEY_PROJECT_ACCESS, "read", origin);
    else if (missing & NO_GIT_WRITES)
        add_entry(stricter, KEY_DENIED_WRITABLE_PATHS, (Entry){survey->repository.common_dir, origin});
    forbid_other_writes(stricter, origin, notices);
    if (missing & NO_NETWORK)
        forbid_network(stricter, survey, agent, origin);
    tell(policy, survey, agent, missing, notices);
    *mode = origin.file;
    return stricter;
}

unsigned limits_given(const Policy *policy, const Survey *survey)
{
    const char *git_dir = survey->repository.top ? survey->repository.common_dir : NULL;
    const int network = policy_choice(policy, KEY_NETWORK_FILTER_MODE);
    unsigned given = policy_choice(policy, KEY_HOME_ACCESS) == HOME_WRITE ? 0 : NO_OTHER_WRITES;
    for (KeyId key = 0; key < KEY_COUNT; key++)
        FOR_EACH (entry, policy_list(policy, key))
            given &= grants_writes(key) && is_beyond(policy, entry) ? ~(unsigned)NO_OTHER_WRITES : given;
    if (policy_choice(policy, KEY_PROJECT_ACCESS) == PROJECT_READ)
        given |= NO_PROJECT_WRITES | NO_GIT_WRITES;
    if (!git_dir || entries_have(policy_list(policy, KEY_DENIED_WRITABLE_PATHS), git_dir))
        given |= NO_GIT_WRITES;
    const bool is_open = network == NETWORK_OPEN || (policy_choice(policy, KEY_JOB_NETWORK) == JOB_NETWORK_OPEN &&
                                                     policy_choice(policy, KEY_SLURM_SCOPE) != SLURM_DISABLED);
    if (!is_open && (network == NETWORK_ISOLATED || entries_have(policy_list(policy, KEY_NETWORK_BLOCKLIST), "*")))
        given |= NO_NETWORK;
    return given;
}
