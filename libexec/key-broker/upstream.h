/* What every connection to an upstream has in common: the site proxy, the authorities and the time limits. */
#pragma once

#include <curl/curl.h>

#include "answer.h"
#include "secret.h"

typedef struct {
    char *origin; /* SCHEME://HOST[:PORT] */
    Target target;
    const char *proxy; /* empty for none */
} Upstream;

enum { SILENCE_S = 900 };

#define SET(option, value) (curl_easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)

/* Initialises libcurl. Call it before any thread starts. */
void upstream_prepare(void);

/* Makes the transfer to that path, with the options that the handle has. A NULL handle fails. */
CURLcode upstream_perform(CURL *handle, const Upstream *upstream, const char *path);
/* For a transfer that failed. It has a status only if the client has been given none. */
void note_failure(Outcome *outcome, const Upstream *upstream, CURLcode result);

/* Adds the site proxy's password to what is scrubbed, if the proxy itself may answer. */
void scrub_proxy_password(const Upstream *upstream, Secret *secret);

/* Whether a header is passed on, in either direction. */
bool is_end_to_end(const char *line);
/* The request's headers as the upstream is to get them. */
Strings upstream_headers(const Request *request, const Secret *secret);
