/* The report's part on Slurm jobs: a session's jobs beneath it, or one job by itself. */
#include <unistd.h>

#include "report.h"

enum { RUNS_SHOWN = 4, RECORDS_KEPT = 20000 };

/* A report on a job keeps the records for its timeline. One on a session says which job each row is from. */
static void read_run(Report *report, Job *job, const JobRun *run, const char *label)
{
    AUTO_CLOSE const int log = log_try(run->run);
    json_t *records = log < 0 ? NULL : records_read(log);
    job->has_unread_logs |= !records;
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        job_note_record(job, run, record);
        report_add_record(report, record, run->run, label);
        if (!label)
            report_cover(report, record_time(record));
        if (!label && json_array_size(report->records) < RECORDS_KEPT)
            json_array_append(report->records, record);
    }
    strings_add(&report->runs, run->run);
    json_decref(records);
}

static void add_detail(Report *report, const char *name, const char *text)
{
    PUSH(&report->sections[JOBS], (Row){.subject = name, .remark = text, .is_detail = true});
}

static void add_rows(Report *report, const Job *job)
{
    AUTO_FREE char *label = job_label(job), *state = job_state_text(job), *place = job_place_text(job);
    PUSH(&report->sections[JOBS],
         (Row){.subject = format("%s  %s%s%s", label, state, *place ? "  " : "", place), .remark = ""});
    if (!job->runs.count)
        add_detail(report, "log", "none; no jail of this job has recorded one");
    if (job->has_unread_logs)
        add_detail(report, "log", "partly pruned or unreadable");
    for (DeedKind kind = 0; kind < DEED_KIND_COUNT; kind++)
        FOR_EACH (deed, &job->deeds[kind])
            add_detail(report, deed_names[kind], deed_text(job, deed));
}

void report_add_jobs(Report *report, const Policy *policy, bool are_beneath)
{
    jobs_find_states(&report->jobs, policy);
    FOR_EACH (job, &report->jobs) {
        AUTO_FREE char *label = are_beneath ? format("%u", job->id) : NULL;
        FOR_EACH (run, &job->runs)
            read_run(report, job, run, label);
        add_rows(report, job);
    }
}

char *job_runs_text(const Job *job)
{
    AUTO_STRINGS Strings runs = {0};
    FOR_EACH (run, &job->runs)
        strings_take(&runs, format("%s on %s", run->run, run->node));
    return first_few(&runs, RUNS_SHOWN);
}

bool job_is_running(const Job *job)
{
    FOR_EACH (run, &job->runs)
        if (equal(job_run_state(job, run), "running"))
            return true;
    return false;
}
