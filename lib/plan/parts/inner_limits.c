/* Makes the jail forbid what an agent's own sandbox would have. It only ever takes from the policy, and jobs inherit
 * it. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "agent/sandbox_mode.h"
#include "base/environment.h"
#include "base/path.h"
#include "plan/network.h"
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

static void forbid_other_writes(Plan *plan, Policy *policy, Origin origin)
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
                plan_warn(plan,
                          "%s is read-only in spite of %s, because the jail enforces %s. To write there, switch the "
                          "agent's own sandbox off.",
                          entry->text, entry->origin.file, origin.file);
        }
    }
}

/* Names only: the jail may have written the text, and an exception for an address would lift the built-in blocks. */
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

static void add_own_endpoints(Plan *plan, const Entry *entry, Strings *hosts)
{
    AUTO_FREE char *word = env_name(entry->text);
    AUTO_FREE char *path = policy_expand(plan->policy, entry->text + strlen(word) + 1);
    AUTO_FREE char *text = path ? plan_read_file(plan, path) : NULL;
    AUTO_STRINGS Strings lines = split(text, "\n");
    strings_add_all(&lines, plan->command.items);
    FOR_EACH (line, &lines)
        add_url_host(strstr(*line, word), hosts);
}

/* The agent's own sandbox holds only its commands, so the agent must still reach its model, wherever that is. */
static Strings model_hosts(Plan *plan, const Agent *agent)
{
    Strings hosts = {0};
    FOR_EACH (host, &agent->values[KEY_AGENT_HOSTS])
        if (*host->text != '@')
            strings_add(&hosts, host->text);
    FOR_EACH (name, &agent->values[KEY_AGENT_ENV])
        add_url_host(plan_usable_value(plan, &plan->request.env, name->text), &hosts);
    FOR_EACH (entry, &agent->values[KEY_AGENT_OWN_ENDPOINT])
        add_own_endpoints(plan, entry, &hosts);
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

static void forbid_network(Plan *plan, Policy *policy, const Agent *agent, Origin origin)
{
    const Filter before = network_filter(policy);
    at_least(policy, KEY_NETWORK_FILTER_MODE, "filtered", origin);
    at_least(policy, KEY_NETWORK_FILTER_FALLBACK, "stricter", origin);
    at_least(policy, KEY_JOB_NETWORK, "fabric", origin);
    add_entry(policy, KEY_NETWORK_BLOCKLIST, (Entry){"*", origin});
    AUTO_STRINGS Strings hosts = model_hosts(plan, agent);
    FOR_EACH (host, &hosts)
        if (allows(&before, *host))
            add_entry(policy, KEY_NETWORK_BLOCKLIST_EXCEPT, (Entry){xstrdup(*host), origin});
}

static void tell(Plan *plan, const Agent *agent, const InnerSandbox *wanted, unsigned added)
{
    AUTO_FREE char *topic =
        format("inner.%s.%u.%016" PRIx64, agent->name, added, hash_text(HASH_START, plan->policy->project));
    AUTO_FREE char *advice = inner_sandbox_advice(plan->policy, agent);
    if (!plan_is_first_time(plan, topic))
        return;
    const char *writes = wanted->limits & NO_PROJECT_WRITES ? "The project is read-only"
                         : wanted->limits & NO_GIT_WRITES   ? "Only the project is writable, except for its .git"
                                                            : "Only the project is writable";
    plan_warn(plan, "the jail enforces %s's %s mode (%s). %s.%s %s This is said only once.", agent->name, wanted->mode,
              wanted->source, writes,
              wanted->limits & NO_NETWORK ? " Hosts other than the model's need --allow-host." : "", advice);
}

/* From the agent's name on. A launcher such as tmux may be given the whole command as one word. */
static Strings agents_words(const Plan *plan, const Agent *agent)
{
    Strings words = {0};
    FOR_EACH (word, &plan->command) {
        AUTO_STRINGS Strings parts =
            words.count || policy_agent_for(plan->policy, *word) ? (Strings){0} : split(*word, " ");
        if (words.count || policy_agent_for(plan->policy, *word) == agent)
            strings_add(&words, *word);
        else if (parts.count && policy_agent_for(plan->policy, parts.items[0]) == agent)
            strings_add_all(&words, parts.items);
    }
    return words;
}

static void stand_in_for(Plan *plan, const Agent *agent)
{
    AUTO_STRINGS Strings command = agents_words(plan, agent);
    const InnerSandbox wanted = inner_sandbox_wanted(plan->policy, agent, &command);
    const unsigned missing = wanted.limits & ~plan_limits_given(plan);
    if (!missing)
        return;
    const Origin origin = {LAYER_AGENT, format("%s's %s mode", agent->name, wanted.mode), 0};
    Policy *policy = xmalloc(sizeof *policy);
    *policy = *plan->policy;
    if (missing & NO_PROJECT_WRITES)
        at_least(policy, KEY_PROJECT_ACCESS, "read", origin);
    else if (missing & NO_GIT_WRITES)
        add_entry(policy, KEY_DENIED_WRITABLE_PATHS, (Entry){plan->repository.common_dir, origin});
    forbid_other_writes(plan, policy, origin);
    if (missing & NO_NETWORK)
        forbid_network(plan, policy, agent, origin);
    tell(plan, agent, &wanted, missing);
    plan->inner_mode = origin.file;
    plan->policy = policy;
}

void plan_inner_sandbox(Plan *plan)
{
    const Policy *policy = plan->policy;
    FOR_EACH (agent, &policy->agents)
        if (agent->is_command && !policy_bool(policy, KEY_NESTED_SANDBOXES))
            stand_in_for(plan, agent);
}

unsigned plan_limits_given(const Plan *plan)
{
    const Policy *policy = plan->policy;
    const char *git_dir = plan->repository.top ? plan->repository.common_dir : NULL;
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
