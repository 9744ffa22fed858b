/* A summary of a run's log. Its strings are not escaped yet. */
#pragma once

#include "records.h"

typedef enum {
    ABOUT,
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
} Row;

typedef struct {
    const char *id;
    const json_t *records;
    int64_t began, ended;
    bool has_ended, has_learnt;
    LIST(Row) sections[SECTION_COUNT];
} Report;

/* Formats the row's count and byte totals. The caller frees. */
char *row_figures(const Row *row);
/* The section that a record belongs in; SECTION_COUNT for none. */
SectionId section_of(const json_t *record);

/* Sections for what a run records only on request are left out otherwise. */
bool section_is_shown(const Report *report, SectionId id);

/* report_missed.c: each row's subject is a configuration line, or else an absolute path that is not suggested. */
void report_add_missed(Report *report, Options *options, const char *project);

/* report_files.c: with `folds`, the files that git ignores share one row. */
void report_add_files(Report *report, Options *options, const char *project, bool folds);

/* report_page.c */
void report_as_html(const Report *report, Buf *out);
