/* POST /execute and /execute/stream. */
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/system.h"
#include "execution.h"
#include "http.h"

enum { BLOCK = 32 * 1024, KEEP_ALIVE_MS = 5000 };

typedef struct {
    Execution *execution;
    char *request_id;
    Buf pending;
    size_t sent;
    bool has_ended;
} Stream;

static void note_invalid(const ExecutionSpec *spec, const Refusal *refusal)
{
    AUTO_JSON json_t *record = json_pack("{s:s, s:s}", "language", spec->language ? spec->language_name : "unknown",
                                         "status", refusal->status == MHD_HTTP_FORBIDDEN ? "security" : "validation");
    metrics_note(record, 0);
}

static Execution *start(const Call *call, Refusal *refusal)
{
    __attribute__((cleanup(execution_spec_free))) ExecutionSpec spec = {0};
    const int socket = MHD_get_connection_info(call->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    char address[NI_MAXHOST];
    if (!execution_spec_read(&call->body, &spec, refusal)) {
        note_invalid(&spec, refusal);
        return NULL;
    }
    const bool has_address =
        settings.listen && getpeername(socket, (struct sockaddr *)&peer, &size) == 0 &&
        getnameinfo((struct sockaddr *)&peer, size, address, sizeof address, NULL, 0, NI_NUMERICHOST) == 0;
    return execution_start(&spec, call->client, has_address ? address : "local", socket, refusal);
}

/* The fields that a result and the stream's last event share. */
static json_t *ending_of(const json_t *record)
{
    const json_int_t ms = json_integer_value(json_object_get(record, "duration_ms"));
    AUTO_FREE char *duration = ms < 1000 ? format("%lldms", ms) : format("%lld.%03llds", ms / 1000, ms % 1000);
    return json_pack("{s:O, s:O, s:s}", "id", json_object_get(record, "id"), "exit_code",
                     json_object_get(record, "exit_code"), "duration", duration);
}

static json_t *result_of(const Execution *execution)
{
    const json_t *record = execution->record;
    json_t *result = ending_of(record);
    for (const char *const *name = (const char *const[]){"output", "stderr", "security_events", NULL}; *name; name++)
        json_object_set(result, *name, json_object_get(record, *name));
    json_object_set_new(result, "resource_usage",
                        json_pack("{s:O, s:O, s:I}", "cpu_time_ms", json_object_get(record, "cpu_time_ms"),
                                  "memory_peak_mb", json_object_get(record, "memory_peak_mb"), "pids_used",
                                  (json_int_t)execution->peak_processes));
    return result;
}

Answered answer_execute(Call *call)
{
    Refusal refusal;
    Execution *execution = start(call, &refusal);
    if (!execution)
        return reply_refusal(call, &refusal);
    while (execution_advance(execution))
        continue;
    const Answered answered = execution->has_failed ? reply_error(call, MHD_HTTP_INTERNAL_SERVER_ERROR,
                                                                  "EXECUTION_FAILED", execution->failure.text)
                                                    : reply_json(call, MHD_HTTP_OK, result_of(execution));
    execution_free(execution);
    return answered;
}

static void add_last_event(Stream *stream)
{
    const Execution *execution = stream->execution;
    AUTO_JSON json_t *last = execution->has_failed
                                 ? error_json(stream->request_id, "EXECUTION_FAILED", execution->failure.text)
                                 : ending_of(execution->record);
    AUTO_FREE char *text = json_dumps(last, JSON_COMPACT);
    add_stream_event(&stream->pending, execution->has_failed ? "error" : "done", text ? text : "{}");
}

/* Sends an event-stream comment at intervals, so that a quiet connection is not closed as stalled. */
static void refill(Stream *stream)
{
    const int64_t deadline = now_ms() + KEEP_ALIVE_MS;
    stream->pending.size = stream->sent = 0;
    while (!stream->pending.size && !stream->has_ended) {
        stream->has_ended = !execution_advance(stream->execution);
        output_stream(&stream->execution->outputs[FROM_STDOUT], "stdout", &stream->pending);
        output_stream(&stream->execution->outputs[FROM_STDERR], "stderr", &stream->pending);
        if (stream->has_ended)
            add_last_event(stream);
        else if (now_ms() >= deadline)
            buf_text(&stream->pending, ":\n\n");
    }
}

static ssize_t read_stream(void *state, uint64_t position, char *out, size_t room)
{
    Stream *stream = state;
    (void)position;
    if (stream->sent == stream->pending.size)
        refill(stream);
    const size_t size = MIN(room, stream->pending.size - stream->sent);
    if (!size)
        return MHD_CONTENT_READER_END_OF_STREAM;
    memcpy(out, stream->pending.data + stream->sent, size);
    stream->sent += size;
    return (ssize_t)size;
}

static void free_stream(void *state)
{
    Stream *stream = state;
    execution_free(stream->execution);
    buf_free(&stream->pending);
    free(stream->request_id);
    free(stream);
}

Answered answer_stream(Call *call)
{
    Refusal refusal;
    Execution *execution = start(call, &refusal);
    if (!execution)
        return reply_refusal(call, &refusal);
    Stream *stream = xmalloc(sizeof *stream);
    *stream = (Stream){.execution = execution, .request_id = xstrdup(call->id)};
    /* libmicrohttpd sends the response's head only with the first bytes of the body, so the body starts at once. */
    buf_text(&stream->pending, ":\n\n");
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK, read_stream, stream, free_stream);
    if (response)
        MHD_add_response_header(response, "X-Execution-ID", text_at(execution->record, "id"));
    else
        free_stream(stream);
    return reply(call, MHD_HTTP_OK, "text/event-stream", response);
}
