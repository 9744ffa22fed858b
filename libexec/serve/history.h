/* The audit history. Each record is written to a file first, and a thread moves it to the database when that is up. */
#pragma once

#include "serve.h"

/* Also closes the records of executions that a crash cut off. Dies on a database from a newer version. */
void history_start(void);
/* Adding a record again with the same id replaces one whose status is "running". */
bool history_add(const json_t *record);
/* Moves the spooled records to the database, and returns whether it is reachable. */
bool history_flush(void);

/* Newest first, or NULL if the database is unreachable. An empty filter matches everything. */
json_t *history_list(const Client *client, const char *language, const char *status);
json_t *history_get(const Client *client, const char *id);
/* Removes what a listing leaves out. */
void history_summarise(json_t *record);
/* Whether the database is reachable. It never waits for another thread's attempt to connect. */
bool history_is_there(void);
