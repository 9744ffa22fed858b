#include <sqlite3.h>

#include "base/path.h"
#include "database.h"
#include "state/lock.h"

enum { BUSY_MS = 2000 };

static void *open_sqlite(Error *error)
{
    AUTO_FREE char *path = path_join(settings.data_dir, "history.sqlite");
    sqlite3 *connection = NULL;
    /* SQLite needs locks too. Where there are none, our claim on the data directory keeps other services out. */
    AUTO_FREE char *lock = path_join(settings.data_dir, "lock"), *claim = lock_claim(lock);
    if (sqlite3_open_v2(path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, claim ? "unix-none" : NULL) ==
            SQLITE_OK &&
        sqlite3_busy_timeout(connection, BUSY_MS) == SQLITE_OK)
        return connection;
    fail(error, "%s: %s", path, sqlite3_errmsg(connection));
    sqlite3_close(connection);
    return NULL;
}

static json_t *query_sqlite(void *connection, const char *sql, const Strings *values, Error *error)
{
    sqlite3_stmt *statement = NULL;
    AUTO_JSON json_t *rows = json_array();
    int result = sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
    for (size_t i = 0; i < values->count && result == SQLITE_OK; i++)
        result = sqlite3_bind_text(statement, (int)i + 1, values->items[i], -1, SQLITE_STATIC);
    while ((result == SQLITE_OK || result == SQLITE_ROW) && (result = sqlite3_step(statement)) == SQLITE_ROW) {
        json_t *row = json_array();
        for (int column = 0; column < sqlite3_column_count(statement); column++)
            json_array_append_new(row, json_string_nocheck(sqlite3_column_text(statement, column)
                                                               ? (const char *)sqlite3_column_text(statement, column)
                                                               : ""));
        json_array_append_new(rows, row);
    }
    if (result != SQLITE_DONE)
        fail(error, "%s", sqlite3_errmsg(connection));
    sqlite3_finalize(statement);
    return result == SQLITE_DONE ? json_incref(rows) : NULL;
}

static void close_sqlite(void *connection)
{
    sqlite3_close(connection);
}

const Database sqlite_database = {open_sqlite, query_sqlite, close_sqlite};
