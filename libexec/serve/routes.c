/* From a request's head to its answer, and the endpoints that only look things up. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/system.h"
#include "execution.h"
#include "history.h"
#include "http.h"

#define ID_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-"

/* A body that is only somewhat too large is read to its end, so that the client gets to see the answer. */
enum { BODY_MAX = 1024 * 1024, DRAINED_MAX = 64 * BODY_MAX, LISTED_MAX = 100 };

typedef struct Endpoint {
    const char *method, *path; /* a final slash is followed by an id */
    Answered (*answer)(Call *call);
    bool is_open;
} Endpoint;

static int64_t started;

void routes_start(void)
{
    started = now_ms();
}

static Answered answer_health(Call *call)
{
    const bool has_database = history_is_there();
    AUTO_FREE char *uptime = format("%" PRId64 "s", (now_ms() - started) / 1000);
    return reply_json(call, has_database ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                      json_pack("{s:s, s:b, s:s}", "status", has_database ? "ok" : "degraded", "database", has_database,
                                "uptime", uptime));
}

static Answered answer_metrics(Call *call)
{
    return reply_text(call, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", metrics_text());
}

static Answered no_database(const Call *call)
{
    return reply_error(call, MHD_HTTP_SERVICE_UNAVAILABLE, "DB_UNAVAILABLE", "the database is away; no record is lost");
}

static char *filter(const Call *call, const char *name)
{
    const char *value = MHD_lookup_connection_value(call->connection, MHD_GET_ARGUMENT_KIND, name);
    return as_text(value ? value : "");
}

static json_t *with_id(const json_t *records, const char *id)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (equal(text_at(json_array_get(records, i), "id"), id))
            return json_array_get(records, i);
    return NULL;
}

/* The running executions are read before the history, so that one that ends in between is not missed. */
static Answered answer_list(Call *call)
{
    AUTO_FREE char *language = filter(call, "language");
    AUTO_FREE char *status = filter(call, "status");
    AUTO_JSON json_t *running = queue_running(call->client);
    json_t *records = history_list(call->client, language, status);
    for (size_t i = 0; records && i < json_array_size(running); i++) {
        json_t *record = json_array_get(running, i);
        history_summarise(record);
        if ((!*language || equal(language, text_at(record, "language"))) && (!*status || equal(status, "running")) &&
            !with_id(records, text_at(record, "id")))
            json_array_insert(records, 0, record);
    }
    while (json_array_size(records) > LISTED_MAX)
        json_array_remove(records, LISTED_MAX);
    return records ? reply_json(call, MHD_HTTP_OK, records) : no_database(call);
}

static Answered answer_record(Call *call)
{
    AUTO_JSON json_t *running = queue_running(call->client);
    AUTO_JSON json_t *records =
        with_id(running, call->operand) ? json_incref(running) : history_get(call->client, call->operand);
    if (!records)
        return no_database(call);
    return with_id(records, call->operand)
               ? reply_json(call, MHD_HTTP_OK, json_incref(with_id(records, call->operand)))
               : reply_error(call, MHD_HTTP_NOT_FOUND, "NOT_FOUND", "this key has no such execution");
}

static Answered answer_kill(Call *call)
{
    if (!queue_cancel(call->client, call->operand))
        return reply_error(call, MHD_HTTP_NOT_FOUND, "NOT_FOUND", "this key has no such execution that is running");
    return reply_json(call, MHD_HTTP_ACCEPTED,
                      json_pack("{s:s, s:s}", "status", "kill_requested", "id", call->operand));
}

static const Endpoint endpoints[] = {
    {"POST", "/execute", answer_execute, false},    {"POST", "/execute/stream", answer_stream, false},
    {"GET", "/executions", answer_list, false},     {"GET", "/executions/", answer_record, false},
    {"DELETE", "/executions/", answer_kill, false}, {"GET", "/health", answer_health, true},
    {"GET", "/metrics", answer_metrics, true},
};

static const char *header(const Call *call, const char *name)
{
    const char *value = MHD_lookup_connection_value(call->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static bool find_endpoint(Call *call, const char *method, const char *path, Refusal *refusal)
{
    bool is_known = false;
    for (const Endpoint *endpoint = endpoints; endpoint < endpoints + COUNT(endpoints); endpoint++) {
        const char *rest = starts_with(path, endpoint->path) ? path + strlen(endpoint->path) : NULL;
        if (!rest || (ends_with(endpoint->path, "/") ? !*rest || rest[strspn(rest, ID_LETTERS)] : *rest))
            continue;
        is_known = true;
        if (equal(method, endpoint->method)) {
            call->endpoint = endpoint;
            call->operand = xstrdup(rest);
            return true;
        }
    }
    return is_known ? REFUSE(refusal, MHD_HTTP_METHOD_NOT_ALLOWED, "METHOD_NOT_ALLOWED",
                             "that route does not take this method")
                    : REFUSE(refusal, MHD_HTTP_NOT_FOUND, "NOT_FOUND", "there is no such route");
}

static bool is_welcome(Call *call, Refusal *refusal)
{
    const char *key = header(call, "X-API-Key"), *authorization = header(call, "Authorization");
    if (call->endpoint->is_open)
        return true;
    call->client = client_for(!*key && strncasecmp(authorization, "Bearer ", strlen("Bearer ")) == 0
                                  ? authorization + strlen("Bearer ")
                                  : key);
    if (!call->client)
        return REFUSE(refusal, MHD_HTTP_UNAUTHORIZED, "AUTH_REQUIRED",
                      "give a valid key in X-API-Key or Authorization: Bearer");
    return client_may_ask(call->client) || REFUSE(refusal, MHD_HTTP_TOO_MANY_REQUESTS, "RATE_LIMITED",
                                                  "this key may ask %" PRIu64 " times a second", settings.rate);
}

static Call *new_call(struct MHD_Connection *connection)
{
    Call *call = xmalloc(sizeof *call);
    call->connection = connection;
    call->began = now_ms();
    const char *given = header(call, "X-Request-ID");
    AUTO_FREE char *made = random_hex(16);
    snprintf(call->id, sizeof call->id, "%s",
             *given && strlen(given) < sizeof call->id && !given[strspn(given, ID_LETTERS)] ? given : made);
    metric_add("api_requests_in_flight", "", 1);
    return call;
}

Answered on_request(void *unused, struct MHD_Connection *connection, const char *path, const char *method,
                    const char *version, const char *data, size_t *size, void **state)
{
    Call *call = *state;
    Refusal refusal;
    (void)unused;
    (void)version;
    if (!call) {
        call = *state = new_call(connection);
        if (!find_endpoint(call, method, path, &refusal) || !is_welcome(call, &refusal))
            return reply_refusal(call, &refusal);
        connection_await_body(call);
        return MHD_YES;
    }
    if (*size) {
        call->received += *size;
        if (call->received <= BODY_MAX && call->client)
            buf_add(&call->body, data, *size);
        *size = 0;
        connection_await_body(call);
        return call->received <= DRAINED_MAX ? MHD_YES : MHD_NO;
    }
    connection_await_answer(call);
    if (call->received > BODY_MAX)
        return reply_error(call, MHD_HTTP_BAD_REQUEST, "INVALID_REQUEST", "the body is larger than 1 MiB");
    return call->endpoint ? call->endpoint->answer(call) : MHD_NO;
}

void on_completed(void *unused, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why)
{
    AUTO_FREE Call *call = take_pointer(state);
    (void)unused;
    (void)connection;
    (void)why;
    if (!call)
        return;
    connection_await_head(call);
    metric_add("api_requests_in_flight", "", -1);
    buf_free(&call->body);
    free(call->operand);
}
