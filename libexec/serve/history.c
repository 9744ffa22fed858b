#include "history.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "database.h"
#include "execution.h"

#define SPOOL "spool-v1"
#define RUNNING ".running"
#define ENDED ".json"

enum { RECORD_MAX = 16 * 1024 * 1024, BATCH = 500, FLUSH_US = 500000 };

static const struct {
    const char *name;
    json_type type;
    bool in_summary;
} columns[] = {
    {"id", JSON_STRING, true},
    {"language", JSON_STRING, true},
    {"code_hash", JSON_STRING, true},
    {"exit_code", JSON_INTEGER, true},
    {"output", JSON_STRING, false},
    {"stderr", JSON_STRING, false},
    {"duration_ms", JSON_INTEGER, true},
    {"cpu_time_ms", JSON_INTEGER, true},
    {"memory_peak_mb", JSON_INTEGER, true},
    {"security_events", JSON_ARRAY, false},
    {"status", JSON_STRING, true},
    {"request_ip", JSON_STRING, false},
    {"api_key_hash", JSON_STRING, false},
    {"created_at", JSON_STRING, true},
    {"completed_at", JSON_STRING, true},
};

/* The schema's version is the number of these that have been run: add only at the end. */
static const char *const migrations[] = {
    "CREATE TABLE executions (id TEXT PRIMARY KEY, language TEXT NOT NULL, code_hash TEXT NOT NULL, exit_code INTEGER "
    "NOT NULL, "
    "output TEXT NOT NULL, stderr TEXT NOT NULL, duration_ms BIGINT NOT NULL, cpu_time_ms BIGINT NOT NULL, "
    "memory_peak_mb BIGINT NOT NULL, security_events TEXT NOT NULL, status TEXT NOT NULL, request_ip TEXT NOT NULL, "
    "api_key_hash TEXT NOT NULL, created_at TEXT NOT NULL, completed_at TEXT NOT NULL)",
    "CREATE INDEX executions_by_key ON executions (api_key_hash, created_at)",
};

static int spool = -1;
static const Database *database;
static void *connection;
static Error trouble;
static bool is_too_new;
static _Atomic bool was_there = true;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

/* Any failure drops the connection, and with it the transaction. */
static json_t *query(const char *sql, const Strings *values)
{
    json_t *rows = connection ? database->query(connection, sql, values, &trouble) : NULL;
    if (!rows && connection)
        database->close(take_pointer(&connection));
    return rows;
}

static bool run(const char *sql)
{
    AUTO_JSON json_t *rows = query(sql, &(Strings){0});
    return rows;
}

static bool migrate(void)
{
    AUTO_JSON json_t *rows =
        run("BEGIN") && run("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER PRIMARY KEY)")
            ? query("SELECT version FROM schema_version", &(Strings){0})
            : NULL;
    if ((is_too_new = json_array_size(rows) > COUNT(migrations))) {
        database->close(take_pointer(&connection));
        return fail(&trouble, "the database is from a newer agent-sandbox; use that version, or another database");
    }
    for (size_t done = json_array_size(rows); rows && done < COUNT(migrations); done++) {
        AUTO_FREE char *mark = format("INSERT INTO schema_version VALUES (%zu)", done + 1);
        if (!run(migrations[done]) || !run(mark))
            return false;
    }
    return run("COMMIT");
}

static bool connected(void)
{
    return connection || ((connection = database->open(&trouble)) && migrate());
}

static char *column_names(bool all)
{
    AUTO_STRINGS Strings names = {0};
    for (size_t i = 0; i < COUNT(columns); i++)
        if (all || columns[i].in_summary)
            strings_add(&names, columns[i].name);
    return strings_join(&names, ", ");
}

/* Returns JSON's null if the file is damaged, and NULL if the error may be temporary. */
static json_t *read_spooled(const char *name)
{
    AUTO_BUF Buf bytes = {0};
    if (!read_file(spool, name, RECORD_MAX, &bytes) && errno != EFBIG && errno != EACCES && errno != EISDIR &&
        errno != EINVAL) {
        fail(&trouble, "cannot read %s: %s", name, strerror(errno));
        return NULL;
    }
    json_t *record = json_loadb(bytes.size ? bytes.data : "", bytes.size, 0, NULL);
    return record ? record : json_null();
}

static bool set_aside(const char *name)
{
    AUTO_FREE char *aside = format("%s.damaged", name);
    warn("%s/" SPOOL "/%s cannot be read, and is set aside", settings.data_dir, name);
    return renameat(spool, name, spool, aside) == 0;
}

/* A crash can leave a file whose record is already in the database, so a duplicate id is ignored. */
static bool insert(const char *name)
{
    AUTO_JSON json_t *record = read_spooled(name);
    AUTO_STRINGS Strings values = {0};
    if (!record)
        return false;
    if (!*text_at(record, "id"))
        return set_aside(name);
    for (size_t i = 0; i < COUNT(columns); i++) {
        char *dumped = columns[i].type == JSON_STRING
                           ? NULL
                           : json_dumps(json_object_get(record, columns[i].name), JSON_ENCODE_ANY | JSON_COMPACT);
        strings_take(&values, dumped ? dumped : xstrdup(text_at(record, columns[i].name)));
    }
    AUTO_FREE char *names = column_names(true);
    AUTO_FREE char *sql =
        format("INSERT INTO executions (%s) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) "
               "ON CONFLICT (id) DO NOTHING",
               names);
    AUTO_JSON json_t *rows = query(sql, &values);
    return rows;
}

static Strings spooled(const char *ending)
{
    AUTO_STRINGS Strings names = {0};
    Strings found = {0};
    (void)list_dir(spool, ".", &names);
    FOR_EACH (name, &names)
        if (ends_with(*name, ending))
            strings_add(&found, *name);
    return found;
}

static bool store_batch(char *const *names, size_t count)
{
    bool stored = run("BEGIN");
    for (size_t i = 0; i < count && stored; i++)
        stored = insert(names[i]);
    stored = run(stored ? "COMMIT" : "ROLLBACK") && stored;
    for (size_t i = 0; i < count && stored; i++)
        (void)unlinkat(spool, names[i], 0);
    return stored;
}

static bool store_all(void)
{
    AUTO_STRINGS Strings names = spooled(ENDED);
    bool stored = connected() && run("SELECT 1");
    for (size_t first = 0; first < names.count && stored; first += BATCH)
        stored = store_batch(names.items + first, names.count - first < BATCH ? names.count - first : BATCH);
    return stored;
}

/* Tries twice, because an old connection may have gone stale although the database is up. */
bool history_flush(void)
{
    pthread_mutex_lock(&lock);
    const bool had_connection = connection;
    const bool is_there = store_all() || (had_connection && store_all());
    if (is_there && !was_there)
        say("the database is back");
    else if (!is_there && was_there && !is_too_new)
        warn("the database is away, so records wait in %s/" SPOOL ": %s", settings.data_dir, trouble.text);
    was_there = is_there;
    pthread_mutex_unlock(&lock);
    return is_there;
}

bool history_is_there(void)
{
    if (pthread_mutex_trylock(&lock) == 0) {
        history_flush();
        pthread_mutex_unlock(&lock);
    }
    return was_there;
}

bool history_add(const json_t *record)
{
    const bool is_running = equal(text_at(record, "status"), "running");
    AUTO_FREE char *running = format("%s" RUNNING, text_at(record, "id"));
    AUTO_FREE char *ended = format("%s" ENDED, text_at(record, "id"));
    AUTO_FREE char *text = json_dumps(record, JSON_COMPACT);
    if (!text || !replace_file(spool, is_running ? running : ended, text, strlen(text), S_IRUSR | S_IWUSR)) {
        warn("cannot write an audit record in %s: %s", settings.data_dir, strerror(errno));
        return false;
    }
    if (!is_running)
        (void)unlinkat(spool, running, 0);
    return true;
}

static void close_orphans(void)
{
    AUTO_STRINGS Strings names = spooled(RUNNING);
    FOR_EACH (name, &names) {
        AUTO_JSON json_t *record = read_spooled(*name);
        AUTO_FREE char *ended = replaced(*name, RUNNING, ENDED);
        if (faccessat(spool, ended, F_OK, 0) == 0) {
            (void)unlinkat(spool, *name, 0);
            continue;
        }
        if (record && !json_is_object(record))
            (void)set_aside(*name);
        if (!json_is_object(record))
            continue;
        json_object_set_new(record, "status", json_string("error"));
        add_event(json_object_get(record, "security_events"), "killed", "the service stopped during the run");
        set_time(record, "completed_at");
        history_add(record);
    }
}

static void *keep_flushing(void *unused)
{
    for (;; usleep(FLUSH_US))
        history_flush();
    return unused;
}

void history_start(void)
{
    AUTO_FREE char *dir = path_join(settings.data_dir, SPOOL);
    pthread_t thread;
    database = settings.database ? &postgres_database : &sqlite_database;
    spool = make_dirs(dir, S_IRWXU) ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (spool < 0)
        die_errno("cannot open %s", dir);
    close_orphans();
    if (!history_flush() && is_too_new)
        die("%s", trouble.text);
    if ((errno = pthread_create(&thread, NULL, keep_flushing, NULL)) != 0)
        die_errno("cannot start a thread");
}

static json_t *as_record(const json_t *row, bool all)
{
    json_t *record = json_object();
    for (size_t i = 0, next = 0; i < COUNT(columns); i++) {
        json_t *value = all || columns[i].in_summary ? json_array_get(row, next++) : NULL;
        if (value)
            json_object_set_new(record, columns[i].name,
                                columns[i].type == JSON_STRING
                                    ? json_incref(value)
                                    : json_loads(json_string_value(value), JSON_DECODE_ANY, NULL));
    }
    return record;
}

static json_t *select_records(bool all, const char *condition, const Strings *values)
{
    AUTO_FREE char *names = column_names(all);
    AUTO_FREE char *sql =
        format("SELECT %s FROM executions WHERE api_key_hash = $1 AND %s ORDER BY created_at DESC LIMIT 100", names,
               condition);
    pthread_mutex_lock(&lock);
    AUTO_JSON json_t *rows = history_flush() ? query(sql, values) : NULL;
    pthread_mutex_unlock(&lock);
    json_t *records = rows ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        json_array_append_new(records, as_record(json_array_get(rows, i), all));
    return records;
}

json_t *history_list(const Client *client, const char *language, const char *status)
{
    AUTO_STRINGS Strings values = {0};
    STRINGS_ADD(&values, client->hash, language, status);
    return select_records(false, "($2 = '' OR language = $2) AND ($3 = '' OR status = $3)", &values);
}

json_t *history_get(const Client *client, const char *id)
{
    AUTO_STRINGS Strings values = {0};
    STRINGS_ADD(&values, client->hash, id);
    return select_records(true, "id = $2", &values);
}

void history_summarise(json_t *record)
{
    for (size_t i = 0; i < COUNT(columns); i++)
        if (!columns[i].in_summary)
            json_object_del(record, columns[i].name);
}
