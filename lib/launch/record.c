/* What a launch leaves in the user's state: its log, and what the next launch must know. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "launch/steps.h"
#include "plan/secrets.h"
#include "run/log.h"
#include "run/places.h"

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
    AUTO_STRINGS Strings command = command_without_secrets(plan);
    Buf record = log_begin("start");
    json_text(&record, "run", plan->run_id);
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "project", plan->policy->project);
    json_strings(&record, "command", &command);
    json_text(&record, "backend", plan->backend->name);
    AUTO_FREE char *weakness = plan_weakness(plan);
    json_text(&record, "weaker", weakness);
    json_strings(&record, "scrubbed", &plan->env_removed);
    json_strings(&record, "warnings", &plan->warnings);
    log_policy(plan->policy, &record);
    return log_end(launch->log_fd, &record);
}

void record_start(Launch *launch)
{
    const Plan *plan = launch->plan;
    const int audit = policy_choice(plan->policy, KEY_AUDIT);
    if (!project_remember(plan->policy->project, &plan->memory) || !writable_remember(&plan->writable))
        warn("cannot record this launch in %s (%s), so the next one cannot tell what this jail could write; make room, "
             "or set XDG_STATE_HOME",
             user_state_dir(), strerror(errno));
    if (audit == AUDIT_OFF)
        return;
    char *dir = run_state_dir(plan->run_id);
    char *path = path_join(dir, "log.jsonl");
    launch->log_fd = make_dirs(dir, S_IRWXU)
                         ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR)
                         : -1;
    launch->state_dir = launch->log_fd < 0 ? NULL : dir;
    launch->log_path = launch->log_fd < 0 ? NULL : path;
    if (launch->log_fd >= 0 && log_start(launch))
        return;
    if (audit == AUDIT_REQUIRED)
        die("AUDIT is required, and %s cannot be written: %s; make room, or set XDG_STATE_HOME", path, strerror(errno));
    warn("this run has no log, as %s cannot be written: %s", path, strerror(errno));
}

void record_end(const Launch *launch, int wait_status)
{
    Buf record = log_begin("exit");
    json_number(&record, "status", shell_status(wait_status));
    if (WIFSIGNALED(wait_status))
        json_number(&record, "signal", WTERMSIG(wait_status));
    if (!log_end(launch->log_fd, &record))
        warn("the end of the run is missing from %s", launch->log_path);
}
