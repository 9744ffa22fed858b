/* Git's smart HTTP protocol and the LFS API, as the relay serves them to the jail. */
#pragma once

#include "journal.h"
#include "upstream.h"

/* One request and its answer. */
typedef struct {
    Incoming request;
    Route route;
    Use use;
    Outcome outcome;
    bool is_answered;
} Exchange;

/* Serves a CALL_HTTP. */
void serve_http(int jail, const char *token);

/* The functions below give false after storing the reason in `use`. serve_http then answers with that. */

/* http.c */
void answer_with(Exchange *exchange, long status, const char *type, const char *bytes, size_t size);
/* Appends the user's HTTP settings for that remote, with the login if one has been needed before. */
bool recall_options(const Remote *remote, Strings *options, Problem *problem);
/*
 * Sends `request` to the remote's server with `headers`, and with the user's settings and login. As git does, it asks
 * the credential helper only after a 401.
 */
bool ask_server(Exchange *exchange, Outgoing request, const Strings *headers);
/* For an answer that is not a success. `text` is the server's own explanation, or NULL. */
bool fail_by_status(Exchange *exchange, const char *text);
/* Keeps the server's explanation of a failure from the jail if it repeats a secret among those options. */
void drop_echo(Outcome *outcome, const Strings *options);

/* lfs.c */
bool serve_lfs(Exchange *exchange);
bool serve_action(Exchange *exchange);
