/* How the run is to be logged, and what its first records say. */
#include <stdlib.h>

#include "base/json.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "policy/redact.h"
#include "state/job_index.h"

/* A syslog daemon may drop messages that come too fast. The start record's warnings have the others. */
enum { OVERRULED_MAX = 50 };

static void log_policy(const Policy *policy, Buf *record)
{
    json_open(record, "policy", '[');
    for (KeyId key = 0; key < KEY_COUNT; key++) {
        FOR_EACH (entry, policy_list(policy, key)) {
            if (entry->origin.layer == LAYER_SHIPPED)
                continue;
            AUTO_FREE char *origin = origin_text(entry->origin);
            json_open(record, NULL, '{');
            json_text(record, "key", keys[key].name);
            json_text(record, "value", keys[key].flags & SENSITIVE ? NULL : entry->text);
            json_text(record, "origin", origin);
            json_close(record, '}');
        }
    }
    json_close(record, ']');
}

static void log_job(const JobRun *job, Buf *record)
{
    json_text(record, "parent", job->session);
    json_number(record, "job", job->job);
    if (job->task != NO_TASK)
        json_number(record, "task", job->task);
    json_text(record, "job_name", job->name);
    json_text(record, "cluster", job->cluster);
    json_number(record, "restarts", job->restarts);
}

/* A jail chooses the job's name. */
static const JobRun *job_without_secrets(const Plan *plan)
{
    const JobContext *context = plan->survey->request.job;
    if (!context || !context->identity)
        return NULL;
    JobRun *job = xmalloc(sizeof *job);
    *job = *context->identity;
    job->name = without_secrets(plan->policy, job->name);
    return job;
}

char *agent_label(const Policy *policy)
{
    const Agent *chosen = agent_of_command(policy);
    AUTO_STRINGS Strings names = {0};
    FOR_EACH (agent, &policy->agents)
        if (chosen ? agent == chosen : agent->active)
            strings_add(&names, agent->name);
    return names.count ? strings_join(&names, "+") : NULL;
}

/* Of a variable only the name is logged, and of the other keys that may hold a secret nothing. */
static char *asked_text(const Policy *policy, KeyId key, const char *text, const Strings *env)
{
    if (!text || (key != KEY_COUNT && keys[key].flags & SENSITIVE))
        return text && key == KEY_SANDBOX_ENV ? xstrndup(text, strcspn(text, "=")) : NULL;
    AUTO_STRINGS Strings words = command_without_secrets(policy, WORDS(text), env);
    return xstrdup(words.items[0]);
}

static char *overruled_text(const Policy *policy, const Overruled *item, const Strings *env)
{
    KeyId key;
    key = key_find(item->key, &key, NULL) ? key : KEY_COUNT;
    AUTO_FREE char *asked = asked_text(policy, key, item->asked.text, env);
    AUTO_FREE char *asked_in = origin_text(item->asked.origin), *origin = origin_text(item->origin);
    const bool lost_path = asked && key != KEY_COUNT && key_is_path(key) && keys[key].grant &&
                           !entries_have(policy_list(policy, key), item->asked.text);
    Buf fields = {0};
    json_text(&fields, "key", item->key);
    json_text(&fields, "rule", item->rule);
    json_text(&fields, "origin", origin);
    json_text(&fields, "asked", asked);
    json_text(&fields, "asked_in", asked_in);
    json_text(&fields, "path", item->is_blocked || lost_path ? asked : NULL);
    return buf_take(&fields);
}

Strings overruled_fields(const Policy *policy, const OverruledList *list, const Strings *env)
{
    Strings texts = {0};
    for (size_t i = 0; i < list->count && texts.count < OVERRULED_MAX; i++) {
        AUTO_FREE char *text = overruled_text(policy, &list->items[i], env);
        strings_add_once(&texts, text);
    }
    return texts;
}

static Strings overruled_in(const Plan *plan)
{
    const OverruledList *const lists[] = {&plan->policy->overruled, &plan->view.overruled, &plan->notices.overruled};
    OverruledList all = {0};
    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (item, lists[i])
            PUSH(&all, *item);
    const Strings texts = overruled_fields(plan->policy, &all, plan->env.given);
    free(all.items);
    return texts;
}

/* The open network can always be had, so another mode in its place is the admin's filter, or a fallback from that. */
static void log_jail(const Plan *plan, Buf *record)
{
    const NetworkPlan *network = &plan->network;
    const NetworkMode wanted =
        network->asked == NETWORK_OPEN && network->mode != NETWORK_OPEN ? NETWORK_FILTERED : network->asked;
    json_text(record, "backend", plan->survey->backend->name);
    json_text(record, "backend_wanted", plan->survey->first_choice->works ? NULL : "bwrap");
    json_text(record, "network", network_mode_name(network->mode));
    json_text(record, "network_wanted", wanted == network->mode ? NULL : network_mode_name(wanted));
}

/* What site-report reads comes first, as syslog gets a long record in parts. */
static Buf start_fields(const Plan *plan, const JobRun *job, const char *agent)
{
    const Strings *words = job ? WORDS(plan->survey->request.job->program) : &plan->command.words;
    AUTO_STRINGS Strings command = command_without_secrets(plan->policy, words, plan->env.given);
    AUTO_STRINGS Strings restrictions = binding_titles(plan->policy);
    AUTO_FREE char *weakness = plan_weakness(plan);
    Buf record = {0};
    json_text(&record, "run", plan->survey->places.run_id);
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "agent", agent);
    log_jail(plan, &record);
    json_text(&record, "project", plan->policy->project);
    json_strings(&record, "restrictions", &restrictions);
    json_strings(&record, "command", &command);
    if (job)
        log_job(job, &record);
    json_text(&record, "weaker", weakness);
    json_strings(&record, "scrubbed", &plan->env.removed);
    json_strings(&record, "warnings", &plan->notices.warnings);
    log_policy(plan->policy, &record);
    return record;
}

LogSpec log_spec_of(const Plan *plan)
{
    const Policy *policy = plan->policy;
    const int audit = policy_choice(policy, KEY_AUDIT);
    const bool to_syslog = policy_bool(policy, KEY_AUDIT_SYSLOG);
    const bool is_wanted =
        audit != AUDIT_OFF || to_syslog || policy_bool(policy, KEY_AUDIT_EXEC) || policy_bool(policy, KEY_LEARN);
    const JobRun *job = job_without_secrets(plan);
    const char *agent = is_wanted ? agent_label(policy) : NULL;
    return (LogSpec){.is_wanted = is_wanted,
                     .is_required = audit == AUDIT_REQUIRED,
                     .to_syslog = to_syslog,
                     .requires_syslog = policy->admin_set[KEY_AUDIT_SYSLOG],
                     .records_stubs = plan->extras.blocks_mail || plan->survey->schedulers.present,
                     .retain_days = policy_number(policy, KEY_AUDIT_RETAIN_DAYS),
                     .start = is_wanted ? start_fields(plan, job, agent) : (Buf){0},
                     .overruled = is_wanted ? overruled_in(plan) : (Strings){0},
                     .agent = agent,
                     .job = job};
}
