#include "report.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "choose.h"

enum { ROWS_SHOWN = 40, DETAILS_SHOWN = 12, JOBS_NAMED = 3 };

const char *const section_titles[SECTION_COUNT] = {"Run",       "Jobs",     "Refused", "Contacted",
                                                   "Submitted", "Changed",  "Deleted", "Committed",
                                                   "Signed",    "Executed", "Missed"};

SectionId section_of(const json_t *record)
{
    if (equal(field(record, "decision"), "denied") || is_event(record, "mail") || is_event(record, "limit"))
        return REFUSED;
    if (is_event(record, "network") || is_event(record, "credential") || is_event(record, "git"))
        return CONTACTED;
    if (is_event(record, "sign"))
        return SIGNED;
    if (is_event(record, "slurm"))
        return SUBMITTED;
    if (is_event(record, "guard") || is_event(record, "login"))
        return CHANGED;
    return is_event(record, "exec") ? EXECUTED : SECTION_COUNT;
}

bool section_is_shown(const Report *report, SectionId id)
{
    return id == MISSED ? report->has_learnt
                        : (id != JOBS && id != EXECUTED && id != SIGNED) || report->sections[id].count;
}

/* Returns the remark shown beside a record. For a refusal, the remark says how to allow the action. */
static char *remark_on(const char *run, const json_t *record)
{
    if (is_event(record, "mail"))
        return xstrdup("To allow it, the user can set: NETWORK_MAIL_BLOCK = off");
    if (is_event(record, "guard") && equal(field(record, "action"), "set-aside"))
        return format("%s. To put it back: agent-sandbox-ctl accept %s", field(record, "detail"), run);
    /* 0.1.0 logged no advice with these. */
    if (is_event(record, "credential") && !*field(record, "mend") && strstr(field(record, "reason"), "METHODS"))
        return format("To allow it, the user can add, in [credential %s]: METHODS += %s, PATHS += %s",
                      field(record, "credential"), field(record, "method"), field(record, "path"));
    if (number_field(record, "job"))
        return format("job %" PRId64, number_field(record, "job"));
    for (const char *const *name = (const char *const[]){"mend", "reason", "detail", NULL}; *name; name++)
        if (*field(record, *name))
            return xstrdup(field(record, *name));
    return xstrdup("");
}

/* Identical records share a row, but a session's own are kept apart from its jobs'. */
void report_add_record(Report *report, const json_t *record, const char *run, const char *job)
{
    json_t *places = report->places;
    const SectionId id = section_of(record);
    if (id == SECTION_COUNT)
        return;
    AUTO_FREE char *subject = record_subject(record);
    AUTO_FREE char *remark = remark_on(run, record);
    AUTO_FREE char *key = format("%d %d\n%s\n%s", id, !job, subject, remark);
    if (!report->sections[id].items || !json_object_get(places, key)) {
        json_object_set_new_nocheck(places, key, json_integer((json_int_t)report->sections[id].count));
        PUSH(&report->sections[id], (Row){.subject = take_pointer(&subject), .remark = take_pointer(&remark)});
    }
    Row *row = &report->sections[id].items[number_field(places, key)];
    row->count++;
    row->sent += number_field(record, "sent");
    row->received += number_field(record, "received");
    if (job && (!row->jobs.count || !equal(row->jobs.items[row->jobs.count - 1], job)))
        strings_add(&row->jobs, job);
}

void report_cover(Report *report, int64_t time)
{
    report->began = report->began && time ? MIN(report->began, time) : MAX(report->began, time);
    report->ended = MAX(report->ended, time);
}

char *report_title(const Report *report)
{
    return report->job ? format("Job %s", report->job) : format("%s %s", section_titles[ABOUT], report->id);
}

static void add_fact(Report *report, const char *name, const char *text)
{
    if (*text)
        PUSH(&report->sections[ABOUT], (Row){.subject = name, .remark = text});
}

static void add_start(Report *report)
{
    const json_t *start = report->start;
    add_fact(report, "command", list_field(start, "command", " "));
    for (size_t i = 0; i < json_array_size(report->records); i++)
        if (is_event(json_array_get(report->records, i), "session"))
            add_fact(report, "also ran", field(json_array_get(report->records, i), "command"));
    add_fact(report, "project", field(start, "project"));
    add_fact(report, "started", format("%s on %s", field(start, "time"), field(start, "host")));
    add_fact(report, "jail", format("%s, network %s", field(start, "backend"), field(start, "network")));
    add_fact(report, "weaker", field(start, "weaker"));
    add_fact(report, "warnings", list_field(start, "warnings", "; "));
    add_fact(report, "scrubbed", list_field(start, "scrubbed", " "));
}

static void add_end(Report *report, const json_t *end, const char *state)
{
    const char *host = field(report->start, "host");
    if (!end) {
        add_fact(report, "ended",
                 equal(state, "running") ? format("still running on %s", host)
                 : equal(state, "killed")
                     ? "the log has no end: it was killed"
                     : format("the log has no end: it was killed or suspended, or %s is down", host));
        return;
    }
    add_fact(report, "ended",
             format("status %" PRId64 " after %.1f s", number_field(end, "status"),
                    (double)(report->ended - report->began) / 1000));
    add_fact(report, "used",
             format("%.1f s of CPU; at most %s of memory and %" PRId64 " processes",
                    (double)number_field(end, "cpu_ms") / 1000, size_text(number_field(end, "peak_memory")),
                    number_field(end, "peak_processes")));
}

/* What the user changed while it ran. */
static void add_grants(Report *report)
{
    for (size_t i = 0; i < json_array_size(report->records); i++) {
        const json_t *record = json_array_get(report->records, i);
        const char *action = is_event(record, "grant") ? field(record, "action") : "";
        if (*action && !equal(action, "expired"))
            add_fact(report, equal(action, "deny") ? "withdrawn" : "granted",
                     format("%s%s", field(record, "rule"), equal(action, "once") ? ", once" : ""));
    }
}

static void cover_now(Report *report)
{
    report->ended = (time(NULL) + 1) * 1000;
}

static Report run_report(Options *options, const char *id)
{
    AUTO_CLOSE const int log = log_open(id);
    Report report = {.id = id, .records = records_read(log), .places = json_object()};
    const json_t *start = report.start = json_array_get(report.records, 0), *end = NULL;
    strings_add(&report.runs, id);
    for (size_t i = 0; i < json_array_size(report.records); i++) {
        const json_t *record = json_array_get(report.records, i);
        report_add_record(&report, record, id, NULL);
        end = is_event(record, "exit") ? record : end;
        report.ended = end ? record_time(end) : record_time(record);
    }
    const char *state = run_state(options, id, start, end);
    report.began = record_time(start);
    report.has_ended = end;
    if (equal(state, "running"))
        cover_now(&report);
    if (number_field(start, "job"))
        add_fact(&report, "job", format("%" PRId64 " (%s)", number_field(start, "job"), field(start, "job_name")));
    add_fact(&report, "session", field(start, "parent"));
    add_start(&report);
    add_end(&report, end, state);
    add_grants(&report);
    report.jobs = jobs_of(field(start, "project"), id);
    report_add_jobs(&report, policy_anywhere(options), true);
    return report;
}

static Report job_report(Options *options, Job *job)
{
    const JobRun *run = job_main_run(job);
    Report report = {
        .id = run ? run->run : job->session, .jobs = {job, 1}, .records = json_array(), .places = json_object()};
    json_t *start = NULL, *end = NULL;
    if (run)
        records_ends(run->run, &start, &end);
    report_add_jobs(&report, policy_anywhere(options), false);
    report.job = job_label(job);
    report.start = start;
    report.has_ended = end && job->runs.count == 1;
    if (job_is_running(job))
        cover_now(&report);
    add_fact(&report, "session", job->session);
    if (start)
        add_start(&report);
    if (report.has_ended)
        add_end(&report, end, "ended");
    add_fact(&report, "runs", job_runs_text(job));
    json_decref(end);
    return report;
}

char *row_figures(const Row *row)
{
    AUTO_FREE char *sent = size_text(row->sent);
    AUTO_FREE char *received = size_text(row->received);
    Buf text = {0};
    if (row->count > 1)
        buf_format(&text, "%" PRId64 " times", row->count);
    if (row->sent || row->received)
        buf_format(&text, "%s%s sent, %s received", text.size ? "; " : "", sent, received);
    AUTO_FREE char *jobs = first_few(&row->jobs, JOBS_NAMED);
    if (*jobs)
        buf_format(&text, "%sin job%s %s", text.size ? "; " : "", row->jobs.count > 1 ? "s" : "", jobs);
    return buf_take(&text);
}

/* All but the lines to add are comments in MISSED, so that the whole section can be pasted into a configuration file.
 */
static void add_row_text(SectionId id, const Row *row, Buf *out)
{
    AUTO_FREE char *subject = escaped(row->subject);
    AUTO_FREE char *remark = escaped(row->remark);
    AUTO_FREE char *figures = row_figures(row);
    if (id == ABOUT || row->is_detail)
        buf_format(out, "  %s%-10s%s\n", row->is_detail ? "    " : "", subject, remark);
    else if (id == MISSED)
        buf_format(out, "  %s%s%s%s\n", *subject == '/' ? "; " : "", subject, *remark ? "\n      ; " : "", remark);
    else
        buf_format(out, "  %s%s%s%s%s\n", subject, *figures ? "  " : "", figures, *remark ? "\n      " : "", remark);
}

/* Details do not count toward the rows that are shown, but have a limit of their own for each job. */
static void add_rows_text(const Report *report, SectionId id, Buf *out)
{
    size_t rows = 0, details = 0;
    FOR_EACH (row, &report->sections[id]) {
        rows += !row->is_detail;
        details = row->is_detail ? details + 1 : 0;
        if (rows <= ROWS_SHOWN && details <= DETAILS_SHOWN)
            add_row_text(id, row, out);
        else if (rows <= ROWS_SHOWN && details == DETAILS_SHOWN + 1)
            buf_text(out, "      and more, which --html and --json show\n");
    }
    if (rows > ROWS_SHOWN)
        buf_format(out, "  %sand %zu more, which --html and --json show\n", id == MISSED ? "; " : "",
                   rows - ROWS_SHOWN);
}

static void as_text(const Report *report, Buf *out)
{
    const bool colour = wants_colour(STDOUT_FILENO);
    AUTO_FREE char *title = report_title(report);
    for (SectionId id = 0; id < SECTION_COUNT; id++) {
        const size_t count = report->sections[id].count;
        if (!section_is_shown(report, id))
            continue;
        buf_format(out, "%s%s%s%s%s\n", id ? "\n" : "", colour ? "\033[1m" : "",
                   id == ABOUT ? title : section_titles[id], colour ? "\033[0m" : "",
                   id == ABOUT || count ? "" : " nothing");
        if (id == MISSED && count)
            buf_text(out, "  ; The command chose these paths. Add the lines that you agree with to "
                          "~/.config/agent-sandbox/sandbox.ini\n");
        add_rows_text(report, id, out);
    }
}

static void as_json(const Report *report, Buf *out)
{
    static const char *const names[SECTION_COUNT] = {"about",     NULL,       "refused", "contacted",
                                                     "submitted", "changed",  "deleted", "committed",
                                                     "signed",    "executed", "missed"};
    json_open(out, NULL, '{');
    json_text(out, "run", report->id);
    jobs_as_json(&report->jobs, out);
    for (SectionId id = 0; id < SECTION_COUNT; id++) {
        if (id == JOBS)
            continue;
        json_open(out, names[id], '[');
        FOR_EACH (row, &report->sections[id]) {
            json_open(out, NULL, '{');
            json_text(out, "subject", row->subject);
            json_text(out, "remark", row->remark);
            json_number(out, "count", row->count);
            json_number(out, "sent", row->sent);
            json_number(out, "received", row->received);
            json_strings(out, "jobs", &row->jobs);
            json_close(out, '}');
        }
        json_close(out, ']');
    }
    buf_text(out, "}\n");
}

int verb_report(int argc, char **argv)
{
    const bool html = take_flag(&argc, argv, "--html");
    const bool shows_ignored = take_flag(&argc, argv, "--ignored");
    Strings operands;
    Options options = verb_options(argc, argv, SIZE_MAX, &operands, "report [RUN|JOB] [--html] [--ignored]");
    const char *word = run_operand(&operands);
    Job *job = chosen_job(&options, word);
    Report report = job ? job_report(&options, job) : run_report(&options, chosen_run(&options, word));
    const char *project = field(report.start, "project");
    if (report.start || !job) {
        report_add_files(&report, &options, project, !shows_ignored && !options.json);
        report_add_missed(&report, &options, project);
    }
    AUTO_BUF Buf out = {0};
    (html ? report_as_html : options.json ? as_json : as_text)(&report, &out);
    print_out(&out);
    return 0;
}
