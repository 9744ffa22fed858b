/*
 * One connection through the gate. Its fiber reads what the client sends and decides what goes on. Whenever it waits
 * in one of these functions, the server's bytes flow back by themselves.
 */
#pragma once

#include "gate.h"
#include "parse.h"
#include "pump.h"

typedef struct Flow {
    const OpenListener *listener;
    const char *via;
    int client, server; /* the server is -1 until it is dialled */
    Target target;
    NetDecision decision;
    Target claim;                 /* the TLS server name, if any */
    Strings approved;             /* see settle */
    bool is_in_doubt;             /* the rules changed while it had no server */
    const SiteProxy *plain_proxy; /* the server is this site proxy, which takes requests and is no tunnel */
    Buf input;                    /* read from the client, and not yet dealt with */
    size_t passed;                /* this much of it has gone to the server already */
    Pump up, down;
    bool changing_server; /* so its end is not passed on to the client */
    unsigned reads;
    struct Flow *next, **link;
} Flow;

/* NULL at the connection limit. Takes over `client` otherwise. */
Flow *flow_open(const OpenListener *listener, int client);
void flow_close(Flow *flow);

/* Adds to `input`. False at its end, at the deadline, or past MESSAGE_SIZE_MAX. */
bool flow_read(Flow *flow, int64_t deadline);
/* Reads until `parse` is content with `input`, for at most MESSAGE_TIME_MS. Anything less is logged. */
bool flow_read_message(Flow *flow, Parse (*parse)(const Buf *input, void *result), void *result);
void flow_drop_input(Flow *flow, size_t size);

bool flow_send(Flow *flow, const void *bytes, size_t size);
bool flow_reply(Flow *flow, const void *bytes, size_t size);
/* Sends the client's next `size` bytes on, `input` first. */
bool flow_forward(Flow *flow, uint64_t size);
/* Forwards all that is left, and finishes. */
void flow_relay(Flow *flow);

/* Tells the server that no more will come, and waits until it has said all. */
void flow_finish(Flow *flow, int64_t deadline);
/* Logs the traffic and closes the server's side alone. */
void flow_hang_up(Flow *flow);
/* Ends with a last word, in such a way that the client gets to read it. */
void flow_reply_and_end(Flow *flow, const void *bytes, size_t size);
/* Closing will reset the connection, which a client cannot take for a normal end. */
void reset_on_close(int socket);

/* Cuts those that the rules no longer allow. */
void flows_judge_again(void);
void flow_judge_again(Flow *flow);

/* For the gate's end. Whether any client's bytes are still on their way; and the records of all that are open. */
bool flows_have_unsent_bytes(void);
void flows_hang_up(void);
