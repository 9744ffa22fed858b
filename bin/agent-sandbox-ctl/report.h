/* A summary of a run's log. Its strings are not escaped yet. */
#pragma once

#include "jobs.h"

typedef enum {
    ABOUT,
    JOBS,
    REFUSED,
    CONTACTED,
    SUBMITTED,
    CHANGED,
    DELETED,
    COMMITTED,
    SIGNED,
    EXECUTED,
    MISSED,
    SECTION_COUNT
} SectionId;
extern const char *const section_titles[SECTION_COUNT];

typedef struct {
    const char *subject, *remark;
    int64_t count, sent, received;
    Strings jobs;   /* the session's jobs in whose logs it is; none for the session's own */
    bool is_detail; /* in JOBS: it is about the job above it */
} Row;

typedef struct {
    const char *id;  /* the run, or a job's main run, or the session of a job that has none */
    const char *job; /* if the report is about a job, its id as Slurm shows it; else NULL */
    Strings runs;    /* whose logs have been read */
    Jobs jobs;
    const json_t *start;
    json_t *records;
    json_t *places; /* maps each row's key to its index */
    int64_t began, ended;
    bool has_ended, has_learnt;
    LIST(Row) sections[SECTION_COUNT];
} Report;

/* Formats the row's count and byte totals. The caller frees. */
char *row_figures(const Row *row);
/* The section that a record belongs in; SECTION_COUNT for none. */
SectionId section_of(const json_t *record);

/* Counts the record of that run in its row. `job` is NULL unless the run is a job's and the report a session's. */
void report_add_record(Report *report, const json_t *record, const char *run, const char *job);
/* Widens the report's period to that time. */
void report_cover(Report *report, int64_t time);
/* "Run ID" or "Job ID". The caller frees. */
char *report_title(const Report *report);

/* report_jobs.c: reads the logs of `report->jobs`, and finds their states. */
void report_add_jobs(Report *report, const Policy *policy, bool are_beneath);
/* The first few of its runs, with their nodes. The caller frees. */
char *job_runs_text(const Job *job);
bool job_is_running(const Job *job);

/* Sections for what a run records only on request are left out otherwise. */
bool section_is_shown(const Report *report, SectionId id);

/* report_missed.c: each row's subject is a configuration line, or else an absolute path that is not suggested. */
void report_add_missed(Report *report, Options *options, const char *project);

/* report_files.c: with `folds`, the files that git ignores share one row. */
void report_add_files(Report *report, Options *options, const char *project, bool folds);

/* report_page.c */
void report_as_html(const Report *report, Buf *out);
