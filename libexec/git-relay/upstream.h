/* One request to a remote's server or its LFS storage. Redirects are never followed here. */
#pragma once

#include "monitor.h"
#include "request.h"

typedef struct {
    const char *method, *url;
    bool uploads;
    /*
     * KEY=VALUE: what ASK_HTTP and ASK_LOGIN give, and any number of "header". The login, the client's certificate and
     * http.extraheader are used only `with_login`.
     */
    const Strings *options;
    bool with_login;
    const char *text;   /* the body; */
    Incoming *body;     /* or this request's, of which `start` may have been gathered; or neither */
    int client;         /* a successful answer is streamed to it. If it is -1, that is left in `answer` as any other */
    const char *expect; /* the type that a streamed answer must have, or NULL */
} Outgoing;

typedef struct {
    long status;
    char *type, *location; /* may be NULL */
    Buf answer;
    int64_t received;
    bool has_begun; /* the client has been sent a head, and can get no other */
} Outcome;

void upstream_prepare(void);
/* False if the server gave no whole answer. It first frees what `outcome` holds. */
bool upstream_run(const Outgoing *request, Outcome *outcome, Problem *problem);
void outcome_free(Outcome *outcome);

/* SCHEME://HOST[:PORT] of an HTTP URL, or an empty text. The caller frees. */
char *origin_of(const char *url);
