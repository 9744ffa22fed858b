/* The run's log, and its first and last records. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/steps.h"
#include "state/heartbeat.h"
#include "state/job_index.h"
#include "state/log.h"
#include "state/places.h"
#include "state/prune.h"
#include "state/refused.h"
#include "state/syslog.h"

static bool log_start(const Launch *launch)
{
    Buf record = log_begin("start");
    buf_format(&record, ",%s", launch->spec->log.start.data);
    AUTO_BUF Buf overruled = {0};
    refused_add_overruled(&overruled, &launch->spec->log.overruled);
    return log_end(launch->log_fd, &record) && write_all(launch->log_fd, overruled.data, overruled.size);
}

static void index_start(const LaunchSpec *spec)
{
    if (spec->log.job && !job_index_start(spec->project, spec->log.job))
        warn("the run %s will not be listed with its session, as the index of jobs cannot be written: %s", spec->run_id,
             strerror(errno));
}

void record_start(Launch *launch)
{
    const LogSpec *log = &launch->spec->log;
    launch->is_recorded = true;
    if (!log->is_wanted)
        return;
    logs_prune_if_due(log->retain_days);
    AUTO_FREE char *dir = run_state_dir(launch->spec->run_id);
    char *path = run_log_path(launch->spec->run_id);
    launch->log_fd = make_dirs(dir, S_IRWXU)
                         ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR)
                         : -1;
    launch->log_path = launch->log_fd < 0 ? NULL : path;
    if (launch->log_fd >= 0 && log_start(launch)) {
        index_start(launch->spec);
        return;
    }
    /* Syslog gets a copy of the log, and so nothing without one. */
    const bool is_required = log->is_required || (log->to_syslog && log->requires_syslog);
    launch->is_recorded = !is_required;
    if (is_required)
        die("%s is required, and %s cannot be written: %s; make room, or set XDG_STATE_HOME",
            log->is_required ? "AUDIT" : "AUDIT_SYSLOG", path, strerror(errno));
    warn("this run has no log, as %s cannot be written: %s", path, strerror(errno));
}

void record_tend(const Launch *launch)
{
    if (launch->log_path)
        heartbeat_send(launch->spec->run_id);
}

static void record_refusal(const Launch *launch)
{
    const LaunchSpec *spec = launch->spec;
    const bool has_log = launch->is_recorded && launch->log_fd >= 0;
    AUTO_BUF Buf records = refused_begin(first_failure(), spec->project, spec->log.agent);
    buf_text(&records, "}\n");
    if ((has_log && write_all(launch->log_fd, records.data, records.size)) || !spec->log.to_syslog)
        return;
    refused_add_overruled(&records, &spec->log.overruled);
    AUTO_FREE char *label = syslog_label(spec->user_name, spec->run_id, spec->log.job);
    syslog_send_once(label, &records);
}

void record_finish(Launch *launch)
{
    const int wait_status = launch->status;
    if (!launch->has_started && *first_failure())
        record_refusal(launch);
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
    /* Without this line, a listing goes by what Slurm says. */
    if (launch->spec->log.job && launch->log_path)
        (void)job_index_end(launch->spec->project, launch->spec->log.job, shell_status(wait_status), launch->log_path);
    (void)audit_copy(launch);
}
