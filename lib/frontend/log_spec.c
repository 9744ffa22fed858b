/* How the run is to be logged, and what its first record says. */
#include "base/json.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "policy/redact.h"
#include "state/job_index.h"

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

static Buf start_fields(const Plan *plan, const JobRun *job)
{
    const Strings *words = job ? WORDS(plan->survey->request.job->program) : &plan->command.words;
    AUTO_STRINGS Strings command = command_without_secrets(plan->policy, words, plan->env.given);
    AUTO_FREE char *weakness = plan_weakness(plan);
    Buf record = {0};
    json_text(&record, "run", plan->survey->places.run_id);
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "project", plan->policy->project);
    json_strings(&record, "command", &command);
    if (job)
        log_job(job, &record);
    json_text(&record, "backend", plan->survey->backend->name);
    json_text(&record, "weaker", weakness);
    json_text(&record, "network", network_mode_name(plan->network.mode));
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
    return (LogSpec){.is_wanted = is_wanted,
                     .is_required = audit == AUDIT_REQUIRED,
                     .to_syslog = to_syslog,
                     .requires_syslog = policy->admin_set[KEY_AUDIT_SYSLOG],
                     .records_stubs = plan->extras.blocks_mail || plan->survey->schedulers.present,
                     .retain_days = policy_number(policy, KEY_AUDIT_RETAIN_DAYS),
                     .start = is_wanted ? start_fields(plan, job) : (Buf){0},
                     .job = job};
}
