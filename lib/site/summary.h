/* What a site's records add up to. Its names are not escaped yet. */
#pragma once

#include <stdio.h>

#include "site/line.h"
#include "site/tally.h"

typedef enum {
    TABLE_USERS,
    TABLE_AGENTS,
    TABLE_HOSTS,
    TABLE_REFUSED_LAUNCHES,
    TABLE_OVERRULED,
    TABLE_REFUSED_HOSTS,
    TABLE_REFUSED_PATHS,
    TABLE_REFUSALS,
    TABLE_FALLBACKS,
    TABLE_BACKENDS,
    TABLE_NETWORKS,
    TABLE_VERSIONS,
    TABLE_COUNT
} TableId;

typedef struct {
    Tally tables[TABLE_COUNT];
    uint64_t sums[TABLE_COUNT][FIGURE_COUNT]; /* these count forgotten rows too; they have no FIGURE_USERS */
    Seen users_of_rows;
    uint64_t lines[LINE_KIND_COUNT];
    uint64_t records;    /* with their repeats */
    uint64_t verified;   /* the records whose sender the journal names */
    uint64_t mismatched; /* those of them that claim to be another user's */
    uint64_t first, last;

    /* The caller sets these two. */
    const char *(*name_of_uid)(uint32_t uid); /* gives NULL for an unknown one */
    Strings agents;                           /* the commands that count as agents in records of 0.1.0 */
} Summary;

/* `most_rows` is for each table. */
Summary summary_new(size_t most_rows);
void summary_free(Summary *summary);

/* Counts a LINE_RECORD. Its `uid` is believed, so the caller empties one that could be forged. */
void summary_add(Summary *summary, const Line *line);

/* input.c: reads to the end, and skips lines that are longer than `longest`. False if it is unreadable or no text. */
bool summary_read(Summary *summary, FILE *input, size_t longest, Error *error);
