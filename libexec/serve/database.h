/* What the history needs of SQLite and of PostgreSQL. Both take the same statements. */
#pragma once

#include "serve.h"

typedef struct {
    void *(*open)(Error *error);
    /* Binds $1, $2 and so on, which must first appear in that order. Returns the rows as arrays of strings. */
    json_t *(*query)(void *connection, const char *sql, const Strings *values, Error *error);
    void (*close)(void *connection);
} Database;

extern const Database sqlite_database, postgres_database;
