#include "answer.h"

#include <stdatomic.h>

#include "base/json.h"
#include "launch/service.h"
#include "state/log.h"

/* Logging of allowed requests stops first, so that the jail cannot hide a refusal by filling the log. */
enum { ALLOWED_RECORDS_MAX = 50000, RECORDS_MAX = 60000, LOGGED_PATH_MAX = 200 };

/* The model providers' libraries show error.message, and gh and the AWS ones show message. */
static void add_json(Buf *body, long status, const char *text)
{
    json_open(body, NULL, '{');
    json_text(body, "type", "error");
    json_open(body, "error", '{');
    json_text(body, "type", "api_error");
    json_number(body, "code", status);
    json_text(body, "message", text);
    json_close(body, '}');
    json_text(body, "message", text);
    json_close(body, '}');
}

/* git shows only a plain text body, pip only the status line, and npm and Hugging Face each a header of their own. */
void answer_problem(Client *client, const Request *request, const Outcome *outcome)
{
    const char *program = request_header(request, "User-Agent");
    const bool is_git = program && starts_with(program, "git/");
    AUTO_FREE char *raw =
        format("agent-sandbox: %s%s%s", outcome->problem.text, *outcome->fix.text ? ". " : "", outcome->fix.text);
    AUTO_FREE char *text = escaped(raw);
    AUTO_BUF Buf body = {0};
    if (is_git)
        buf_text(&body, text);
    else
        add_json(&body, outcome->status, text);
    AUTO_FREE char *answer =
        format("HTTP/1.1 %ld %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nX-Error-Message: %s\r\nnpm-notice: %s\r\n"
               "Connection: close\r\n\r\n%s\n",
               outcome->status, text, is_git ? "text/plain" : "application/json", body.size + 1, text, text, body.data);
    (void)client_write(client, answer, strlen(answer)); /* the connection ends either way */
}

bool answer_json(Client *client, const char *json)
{
    AUTO_FREE char *answer = format(
        "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s", strlen(json), json);
    return client_write(client, answer, strlen(answer));
}

/* Returns NULL if the log is full. */
static const char *next_event(bool is_denied)
{
    static atomic_int records;
    const int limit = is_denied ? RECORDS_MAX : ALLOWED_RECORDS_MAX;
    if (records >= limit)
        return NULL;
    const int number = ++records;
    return number == ALLOWED_RECORDS_MAX || number == RECORDS_MAX ? "credential-log-full" : "credential";
}

/* The query string is not logged, because it may contain secrets. */
void log_request(const Route *route, const char *origin, const Request *request, const Outcome *outcome)
{
    const char *event = next_event(outcome->is_denied);
    if (!event)
        return;
    AUTO_FREE char *path =
        format("%.*s", LOGGED_PATH_MAX, request->target && !request->is_connect ? request->target : "");
    AUTO_FREE char *method = format("%.20s", request->method ? request->method : "CONNECT");
    path[strcspn(path, "?")] = '\0';
    Buf record = log_begin(event);
    json_text(&record, "decision", outcome->is_denied ? "denied" : *outcome->problem.text ? "failed" : "allowed");
    json_text(&record, "credential", route ? route->name : NULL);
    json_text(&record, "upstream", origin);
    json_text(&record, "method", method);
    json_text(&record, "path", path);
    json_number(&record, "status", outcome->status);
    json_number(&record, "sent", (int64_t)request->read);
    json_number(&record, "received", (int64_t)outcome->received);
    if (*outcome->problem.text)
        json_text(&record, "reason", outcome->problem.text);
    if (*outcome->fix.text)
        json_text(&record, "mend", outcome->fix.text);
    log_end(SERVICE_LOG_FD, &record);
}

Outcome malformed_body(void)
{
    return (Outcome){.status = BAD_REQUEST, .problem = {"the request's body is malformed, or cut short"}};
}
