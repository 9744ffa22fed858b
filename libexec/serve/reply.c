#include <stdlib.h>
#include <string.h>

#include "http.h"
#include "output.h"

static const char *const always[][2] = {
    {"Cache-Control", "no-store"},      {"Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'"},
    {"Referrer-Policy", "no-referrer"}, {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
};

Answered reply(const Call *call, unsigned status, const char *type, struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    for (size_t i = 0; i < COUNT(always); i++)
        MHD_add_response_header(response, always[i][0], always[i][1]);
    MHD_add_response_header(response, "Content-Type", type);
    MHD_add_response_header(response, "X-Request-ID", call->id);
    if (settings.tls_cert)
        MHD_add_response_header(response, "Strict-Transport-Security", "max-age=31536000");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, "Retry-After", "1");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    const Answered answered = MHD_queue_response(call->connection, status, response);
    MHD_destroy_response(response);
    return answered;
}

Answered reply_text(const Call *call, unsigned status, const char *type, char *text)
{
    return reply(call, status, type,
                 text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL);
}

Answered reply_json(const Call *call, unsigned status, json_t *value)
{
    AUTO_JSON json_t *owned = value;
    return reply_text(call, status, "application/json", json_dumps(owned, JSON_COMPACT));
}

json_t *error_json(const char *request_id, const char *code, const char *text)
{
    AUTO_FREE char *clean = as_text(text);
    AUTO_FREE char *label = format("type=\"%s\"", code);
    metric_add("execution_errors_total", label, 1);
    return json_pack("{s:s, s:s, s:s}", "error", clean, "code", code, "request_id", request_id);
}

Answered reply_error(const Call *call, unsigned status, const char *code, const char *text)
{
    return reply_json(call, status, error_json(call->id, code, text));
}

Answered reply_refusal(const Call *call, const Refusal *refusal)
{
    return reply_error(call, refusal->status, refusal->code, refusal->why.text);
}
