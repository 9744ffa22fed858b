/*
 * The index of jobs' runs says which job and session each belongs to, and how it ended, so that a listing need not open
 * a log for each task of an array. Each project has a directory, with a file for each session and host, because
 * appending from two hosts is not safe on NFS. A run adds two lines, whose fields are separated by tabs:
 *
 *     start RUN JOB RAW TASK RESTARTS step|batch|holder CLUSTER NODE NAME
 *     end RUN STATUS quiet|busy|refused
 */
#pragma once

#include "base/text.h"

enum { NO_TASK = -1 };

/* What a log holds between its first and last records. */
typedef enum { LOG_QUIET, LOG_BUSY, LOG_REFUSED } LogContent;

/* One jail of a Slurm job. */
typedef struct JobRun {
    const char *run, *session;
    uint32_t job; /* that of the whole array or heterogeneous job */
    uint32_t raw; /* that of this task or component */
    int64_t task;
    uint32_t restarts;
    bool is_batch;  /* it runs the batch script */
    bool is_holder; /* it only keeps the jail for steps, so its status says nothing of them */
    const char *cluster, *node;
    const char *name; /* chosen by the jail */
    bool has_ended;
    int status;
    LogContent content;
} JobRun;
typedef LIST(JobRun) JobRuns;

/* As Slurm shows it: 12, or 12_3 for a task of an array. The caller frees. */
char *job_run_label(const JobRun *run);

/* Both give false with errno. `log_path` is the run's finished log. */
bool job_index_start(const char *project, const JobRun *run);
bool job_index_end(const char *project, const JobRun *run, int status, const char *log_path);

/* The paths of the index's files. A NULL project or session means any. */
Strings job_index_files(const char *project, const char *session);
/* Appends the runs in that file. Their texts are never freed. */
void job_index_read(const char *path, JobRuns *runs);
/* The same for a file's text, into which the runs then point. Damaged and unfinished lines are skipped. */
void job_index_parse(char *text, const char *session, JobRuns *runs);
