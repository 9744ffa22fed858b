/*
 * Counts by name in bounded memory. A full tally forgets its less frequent half, so a flood of different names neither
 * fills memory nor keeps out a frequent name that comes later.
 */
#pragma once

#include "base/siphash.h"
#include "base/text.h"

enum { TALLY_NAME_MAX = 200, TALLY_DETAIL_MAX = 400 };

typedef enum { FIGURE_RUNS, FIGURE_JOB_RUNS, FIGURE_TIMES, FIGURE_USERS, FIGURE_COUNT } FigureId;

typedef struct {
    char *name;
    const char *detail;
    uint64_t figures[FIGURE_COUNT];
    uint64_t last; /* a Line's time */
    uint64_t hash;
} TallyRow;

typedef struct {
    TallyRow *rows;
    size_t count, most;
    uint32_t *slots; /* a row's index plus one, by hash */
    uint8_t key[SIPHASH_KEY_SIZE];
    bool has_forgotten;
} Tally;

Tally tally_new(size_t most);
void tally_free(Tally *tally);

/* The row for those texts, which are cut to the sizes above. It is valid until the next call. */
TallyRow *tally_row(Tally *tally, const char *name, const char *detail);
/* The most frequent first. No row can be looked up afterwards. */
void tally_sort(Tally *tally);

/* Remembers which hashes it has seen, up to a fixed number. */
typedef struct {
    uint64_t *slots;
    size_t count, most;
} Seen;

Seen seen_new(size_t most);
/* False if it has been seen before, or the set is full. */
bool seen_add(Seen *seen, uint64_t hash);
