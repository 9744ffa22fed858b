/* The three forms of the site's report. */
#pragma once

#include "site/summary.h"

typedef struct {
    const char *name;                  /* in JSON */
    const char *title, *subject;       /* of the table, and of its column of names */
    const char *figures[FIGURE_COUNT]; /* the heading of each figure that it has */
} SiteTable;
extern const SiteTable site_tables[TABLE_COUNT];

typedef struct {
    const char *name, *label; /* in JSON, and for people */
    uint64_t value;
} SiteTotal;
typedef LIST(SiteTotal) SiteTotals;

typedef struct {
    const Summary *summary; /* its tables are sorted */
    size_t top;             /* the rows to show of each table */
    SiteTotals totals;
    const char *period;
    Strings notes; /* on how far the figures can be trusted */
    bool has_colour;
} SiteReport;

/* As 2026-01-31T12:00:00Z. The caller frees. */
char *site_time_text(uint64_t digits);
/* The rows that are shown. */
size_t site_rows(const SiteReport *report, TableId id);

/* These print row by row, so that the output takes no memory. */
void site_print_text(const SiteReport *report);
void site_print_json(const SiteReport *report);
void site_print_html(const SiteReport *report);
