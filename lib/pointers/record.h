/*
 * Tells the user's own pointers from planted ones, in the directories that jails can write.
 *
 * A pointer is the user's if a launch saw it at a time when no jail could have written it: before any jail could write
 * its place, or while none was running and after every earlier one had been reviewed. A review, at the end of a run,
 * marks as planted whatever is in a watched place and is not the user's. Clocks matter only for a pointer that
 * may have been moved here from a place that nobody watched.
 */
#pragma once

#include "pointers/periods.h"
#include "pointers/watch.h"

typedef struct {
    const char *state;           /* the user's STATE directory */
    const Strings *was_writable; /* the directories that earlier jails could write */
    CommandReader *reader;
    const char *unwanted; /* a directory in which no new watch is begun, or NULL */
    const char *top;      /* of the project's repository, or NULL */
    Periods periods;      /* in which jails ran */
    Strings entries;      /* sorted; record.c describes them */
    Strings busy;         /* the directories that runs without a review can write */
    Strings judged;       /* watches */
    Strings changes;      /* each is an entry after a "+" or a "-" */
} Record;

Record record_open(const char *state, const Strings *was_writable, CommandReader *reader);
/* The recorded watches in those directories. The caller frees. */
Strings record_watches(const Record *record, const Strings *dirs);

/*
 * What is in that place now, and which of it is the user's. With `is_foreign` nothing new is, as in a file that came
 * from a repository.
 */
Sightings record_judge(Record *record, const char *watch, bool is_foreign);
/* Marks what is there and is not the user's. */
void record_review(Record *record, const char *watch);
/* Takes the watch's pointers at or beneath `places` for the user's, and returns those that were not. */
Sightings record_trust(Record *record, const char *watch, const Strings *places);

/* Whether `inspect` may ask for that change. It has no say about links in an agent's state. */
bool change_is_inspects(const char *change);
/* False with errno. */
bool record_store(const char *state, const Strings *changes);
/* After this, only the pointers of places that no jail could ever write are believed. */
bool record_forget(const char *state);

/* STATE/writers-v1, with a file for each run that has had no review. It lists the run's writable directories. */
char *writers_dir(const char *state);
