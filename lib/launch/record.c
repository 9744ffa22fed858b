/* What a launch leaves in the user's state: its log, and what the next launch must know. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "policy/redact.h"
#include "state/log.h"
#include "state/places.h"
#include "state/prune.h"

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

static bool log_start(const Launch *launch)
{
    const Plan *plan = launch->plan;
    AUTO_STRINGS Strings command = command_without_secrets(plan->policy, &plan->command.words, plan->env.given);
    Buf record = log_begin("start");
    json_text(&record, "run", plan->survey->places.run_id);
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "project", plan->policy->project);
    json_strings(&record, "command", &command);
    json_text(&record, "backend", plan->survey->backend->name);
    AUTO_FREE char *weakness = plan_weakness(plan);
    json_text(&record, "weaker", weakness);
    json_text(&record, "network", network_mode_name(plan->network.mode));
    json_strings(&record, "scrubbed", &plan->env.removed);
    json_strings(&record, "warnings", &plan->notices.warnings);
    log_policy(plan->policy, &record);
    return log_end(launch->log_fd, &record);
}

/* Should this fail, the notice is only given again. */
static void remember_notice(const char *topic)
{
    AUTO_FREE char *dir = told_dir();
    AUTO_FREE char *path = path_join(dir, topic);
    (void)(make_dirs(dir, S_IRWXU) && replace_file(AT_FDCWD, path, "", 0, S_IRUSR | S_IWUSR));
}

static void remember_launch(const Plan *plan)
{
    ProjectMemory memory = plan->survey->memory;
    memory.hidden_links = plan->view.rules.hidden_links;
    if (!project_remember(plan->policy->project, &memory) || !writable_remember(&plan->survey->writable))
        warn("cannot record this launch in %s (%s), so the next one cannot tell what this jail could write; make room, "
             "or set XDG_STATE_HOME",
             user_state_dir(), strerror(errno));
    FOR_EACH (topic, &plan->notices.topics)
        remember_notice(*topic);
}

void record_start(Launch *launch)
{
    const Plan *plan = launch->plan;
    const int audit = policy_choice(plan->policy, KEY_AUDIT);
    remember_launch(plan);
    launch->is_recorded = true;
    if (audit == AUDIT_OFF && !policy_bool(plan->policy, KEY_AUDIT_SYSLOG) &&
        !policy_bool(plan->policy, KEY_AUDIT_EXEC))
        return;
    logs_prune_if_due(policy_number(plan->policy, KEY_AUDIT_RETAIN_DAYS));
    AUTO_FREE char *dir = run_state_dir(plan->survey->places.run_id);
    char *path = path_join(dir, "log.jsonl");
    launch->log_fd = make_dirs(dir, S_IRWXU)
                         ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR)
                         : -1;
    launch->log_path = launch->log_fd < 0 ? NULL : path;
    if (launch->log_fd >= 0 && log_start(launch))
        return;
    launch->is_recorded = audit != AUDIT_REQUIRED;
    if (audit == AUDIT_REQUIRED)
        die("AUDIT is required, and %s cannot be written: %s; make room, or set XDG_STATE_HOME", path, strerror(errno));
    warn("this run has no log, as %s cannot be written: %s", path, strerror(errno));
}

void record_finish(Launch *launch)
{
    const int wait_status = launch->status;
    if (!launch->is_recorded)
        return;
    Buf record = log_begin("exit");
    json_number(&record, "status", shell_status(wait_status));
    if (WIFSIGNALED(wait_status))
        json_number(&record, "signal", WTERMSIG(wait_status));
    json_bool(&record, "started", launch->has_started);
    json_number(&record, "cpu_ms", (int64_t)launch->usage.cpu_ms);
    json_number(&record, "peak_memory", (int64_t)launch->usage.memory);
    json_number(&record, "peak_processes", (int64_t)launch->usage.processes);
    if (!log_end_last(launch->log_fd, &record))
        warn("the end of the run is missing from %s", launch->log_path);
    (void)audit_copy(launch);
}
