/*
 * A flow is one connection through the gate. Its fiber reads what the client sends and decides what to forward. The
 * server's bytes need no inspection: they are copied to the client whenever the fiber waits in one of these functions.
 */
#pragma once

#include "gate.h"
#include "net/pump.h"
#include "parse.h"

typedef struct Flow {
    const OpenListener *listener;
    const char *via;
    int client, server; /* the server is -1 until it is dialled */
    Target target;
    NetDecision decision;
    Target claim;                 /* the TLS server name, if any */
    Strings approved;             /* targets that the user allowed for this connection */
    bool is_in_doubt;             /* the rules changed before it had a server, so judge it again */
    const SiteProxy *plain_proxy; /* set if the server is a site proxy that gets requests, not a tunnel */
    Buf input;                    /* read from the client, and not yet handled */
    size_t passed;                /* how much of `input` has already gone to the server */
    Pump up, down;
    bool changing_server; /* the server's end of stream must not be passed on to the client */
    unsigned reads;
    struct Flow *next, **link;
} Flow;

/* Takes ownership of `client`, or returns NULL at the connection limit. */
Flow *flow_open(const OpenListener *listener, int client);
void flow_close(Flow *flow);

/* Appends to `input`. Returns false at the end of the stream, at the deadline, or beyond MESSAGE_SIZE_MAX. */
bool flow_read(Flow *flow, int64_t deadline);
/* Reads until `parse` accepts `input`, for at most MESSAGE_TIME_MS. A failure is logged. */
bool flow_read_message(Flow *flow, Parse (*parse)(const Buf *input, void *result), void *result);
void flow_drop_input(Flow *flow, size_t size);

bool flow_send(Flow *flow, const void *bytes, size_t size);
bool flow_reply(Flow *flow, const void *bytes, size_t size);
/* Forwards the client's next `size` bytes to the server, starting with those in `input`. */
bool flow_forward(Flow *flow, uint64_t size);
/* Forwards everything else that the client sends, then calls flow_finish. */
void flow_relay(Flow *flow);

/* Half-closes the connection to the server, and relays the rest of its response. */
void flow_finish(Flow *flow, int64_t deadline);
/* Logs the traffic and closes the connection to the server. The client stays connected. */
void flow_hang_up(Flow *flow);
/* Sends a final reply, and ends the connection in a way that lets the client read it. */
void flow_reply_and_end(Flow *flow, const void *bytes, size_t size);
/* Makes close send a reset, so that the client cannot mistake a failure for a normal end of stream. */
void reset_on_close(int socket);

/* These cut the connections that the rules no longer allow. */
void flows_judge_again(void);
void flow_judge_again(Flow *flow);

/* For shutdown: the first tells whether any bytes are still in transit, and the second logs every open flow. */
bool flows_have_unsent_bytes(void);
void flows_hang_up(void);
