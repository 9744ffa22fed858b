#include <libpq-fe.h>
#include <string.h>

#include "database.h"

static void note_error(const PGconn *connection, Error *error)
{
    const char *text = PQerrorMessage(connection);
    fail(error, "%.*s", (int)strcspn(text, "\n"), text);
}

/* The URL is listed after our time limits, so that it can override them. */
static void *open_postgres(Error *error)
{
    const char *const names[] = {"connect_timeout", "tcp_user_timeout", "options", "dbname", "client_encoding", NULL};
    const char *const values[] = {
        "3", "10000", "-c statement_timeout=10s -c client_min_messages=error", settings.database, "UTF8", NULL};
    PGconn *connection = PQconnectdbParams(names, values, 1);
    const char *encoding = PQparameterStatus(connection, "server_encoding");
    if (PQstatus(connection) != CONNECTION_OK)
        note_error(connection, error);
    else if (equal(encoding, "UTF8") || equal(encoding, "SQL_ASCII"))
        return connection;
    else
        fail(error, "its encoding cannot hold every output; use a database in UTF8");
    PQfinish(connection);
    return NULL;
}

static json_t *query_postgres(void *connection, const char *sql, const Strings *values, Error *error)
{
    PGresult *result =
        PQexecParams(connection, sql, (int)values->count, NULL, (const char *const *)values->items, NULL, NULL, 0);
    const bool worked = PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
    json_t *rows = worked ? json_array() : NULL;
    for (int number = 0; worked && number < PQntuples(result); number++) {
        json_t *row = json_array();
        for (int column = 0; column < PQnfields(result); column++)
            json_array_append_new(row, json_string_nocheck(PQgetvalue(result, number, column)));
        json_array_append_new(rows, row);
    }
    if (!worked)
        note_error(connection, error);
    PQclear(result);
    return rows;
}

static void close_postgres(void *connection)
{
    PQfinish(connection);
}

const Database postgres_database = {open_postgres, query_postgres, close_postgres};
