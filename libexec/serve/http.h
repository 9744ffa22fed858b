/* One HTTP request, and the ways to answer it. */
#pragma once

#include <microhttpd.h>

#include "serve.h"

#if MHD_VERSION < 0x00097002
typedef int Answered;
#else
typedef enum MHD_Result Answered;
#endif

typedef struct {
    struct MHD_Connection *connection;
    char id[65];
    const struct Endpoint *endpoint;
    char *operand; /* the ID in the path */
    Client *client;
    Buf body;
    size_t received;
    int64_t began; /* when its head was complete */
} Call;

/* reply.c. Each takes ownership of the body that it is given. */
Answered reply(const Call *call, unsigned status, const char *type, struct MHD_Response *response);
Answered reply_text(const Call *call, unsigned status, const char *type, char *text);
Answered reply_json(const Call *call, unsigned status, json_t *value);
Answered reply_refusal(const Call *call, const Refusal *refusal);
Answered reply_error(const Call *call, unsigned status, const char *code, const char *text);
json_t *error_json(const char *request_id, const char *code, const char *text);

/* connections.c. connections_start returns the limit on open connections. */
unsigned connections_start(void);
void on_connection(void *unused, struct MHD_Connection *connection, void **state,
                   enum MHD_ConnectionNotificationCode event);
/* Only a request with a valid key gets more time: for each part of its body, and then until it is answered. */
void connection_await_body(const Call *call);
void connection_await_answer(const Call *call);
void connection_await_head(const Call *call);
void connections_cut_late(void);

/* execute.c */
Answered answer_execute(Call *call);
Answered answer_stream(Call *call);

/* routes.c: for libmicrohttpd. */
Answered on_request(void *unused, struct MHD_Connection *connection, const char *path, const char *method,
                    const char *version, const char *data, size_t *size, void **state);
void on_completed(void *unused, struct MHD_Connection *connection, void **state, enum MHD_RequestTerminationCode why);
void routes_start(void);
