/* Removes the jobs that are out of scope from Slurm's output. */
#pragma once

#include "slurm/ledger.h"

/*
 * Both copy a document, less the elements of its top-level "jobs" list whose job_id is not in `ids`. False if the text
 * is not laid out as expected, and then none of `out` may be shown.
 */
bool records_filter_json(const char *text, const Ids *ids, Buf *out);
bool records_filter_yaml(const char *text, const Ids *ids, Buf *out);

/*
 * Filters squeue's text output. The format is rewritten so that each record starts with the job's id and is enclosed in
 * marks. The marks contain a random secret, so a job's name or comment cannot forge one. Fields that may contain one of
 * our file names are marked too, and printed at full width, so that we can translate them before truncating.
 */
typedef struct {
    const char *mark;
    const Ids *ids;                       /* NULL lets every job through */
    char *(*translate)(const char *text); /* the filter frees the result */
    bool in_record, showing;
} QueueFilter;

/* For --format and --Format. The caller frees. */
char *queue_mark_format(const char *mark, const char *layout);
char *queue_mark_fields(const char *mark, const char *fields, bool steps);

/* `line` holds its newline, if it has one, and may be changed. */
void queue_filter_line(QueueFilter *filter, char *line, Buf *out);
