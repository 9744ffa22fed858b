/* The audit history. A record goes to a file first, and a thread moves it to the database when that can be had. */
#pragma once

#include "serve.h"

/* Also closes the records of executions that a crash cut off. Dies on a database from a newer version. */
void history_start(void);
/* Again with the same id replaces one whose status is "running". */
bool history_add(const json_t *record);
/* Stores what waits, and says whether the database is there. */
bool history_flush(void);

/* Newest first; NULL if the database is away. An empty text matches all. */
json_t *history_list(const Client *client, const char *language, const char *status);
json_t *history_get(const Client *client, const char *id);
/* Removes what a listing leaves out. */
void history_summarise(json_t *record);
/* Never waits behind another thread's attempt to connect. */
bool history_is_there(void);
