/* A session's Slurm jobs, for `runs` and `report`. Texts are unescaped, and live as long as the process. */
#pragma once

#include "records.h"
#include "slurm/states.h"
#include "state/job_index.h"

/* Who says what a task's state is, best first. */
typedef enum { BY_QUEUE, BY_ACCOUNTING, BY_ACCOUNTING_OF_SEVERAL, BY_LOGS } StateSource;

typedef struct {
    int64_t number;    /* NO_TASK in a job that is no array */
    const char *state; /* Slurm's, in capitals; or ours, as in `runs` */
    StateSource source;
} Task;

typedef enum { WAS_REFUSED, HAS_CONTACTED, HAS_SUBMITTED, HAS_SET_ASIDE, DEED_KIND_COUNT } DeedKind;

/* Something in a job's logs, with the tasks in whose logs it is. */
typedef struct {
    const char *subject;
    TaskList tasks;
} Deed;

/* An array, a heterogeneous job and all restarts of a job are each one Job. */
typedef struct {
    uint32_t id;
    int64_t only_task; /* if the user named one; else NO_TASK */
    const char *session, *cluster, *name;
    bool is_submitted;   /* by this session, which may also make steps in other jobs */
    bool is_queue_known; /* Slurm has listed its tasks, so any other has left the queue */
    JobRuns runs;        /* by task, and then by time */
    LIST(Task) tasks;    /* by number */
    Strings nodes;       /* names, or Slurm's lists of names */
    LIST(Deed) deeds[DEED_KIND_COUNT];
    json_t *deed_places;  /* maps a kind and subject to its index */
    bool has_unread_logs; /* so there may be further deeds */
} Job;
typedef LIST(Job) Jobs;

/* jobs.c: finds jobs, without opening their logs or asking Slurm. */

/* By session and then by id. A NULL project or session means any. */
Jobs jobs_of(const char *project, const char *session);
/* The part of `jobs` that belongs to that session. */
Jobs jobs_in_session(const Jobs *jobs, const char *session);
/* The job that a word such as 12, 12_3 or 12+1 names, in this project or else in any. NULL if there is none. */
Job *job_named(const char *project, const char *word);
/* The job of the run with that start record. NULL if there is none. */
Job *job_of_run(const json_t *start);
/* The run that stands for the job: the last start of its script, or else its first jail. NULL if there is none. */
const JobRun *job_main_run(const Job *job);
uint32_t job_restarts(const Job *job);

/* job_states.c */

/* Fills in the tasks and nodes. It asks Slurm about all the jobs at once, and waits for a few seconds at most. */
void jobs_find_states(const Jobs *jobs, const Policy *policy);
/* For a job whose states have been found: "running", "ended", "killed" or "unfinished". */
const char *job_run_state(const Job *job, const JobRun *run);

/* job_text.c */

extern const char *const deed_names[DEED_KIND_COUNT];
void job_note_record(Job *job, const JobRun *run, const json_t *record);
/* For a listing: reads the start of a few logs, first those with refusals, and takes their number off `budget`. */
void job_skim_logs(Job *job, size_t *budget);

/* The caller frees each of these. */
char *job_label(const Job *job);      /* 12, 12_3 or 12_[0-99] */
char *job_state_text(const Job *job); /* for an array, with counts */
char *job_place_text(const Job *job); /* its name, nodes and restarts */
char *deed_text(const Job *job, const Deed *deed);
/* The first few of `texts`, and how many more there are. */
char *first_few(const Strings *texts, size_t most);

/* The job's line in `runs`, escaped. */
void job_as_line(const Job *job, Buf *out);
void jobs_as_json(const Jobs *jobs, Buf *out);
