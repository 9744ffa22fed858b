/*
 * AWS Signature Version 4. A program in the jail signs with the stand-in as its access key id. That signature is
 * dropped, and the request is signed again with the real keys.
 */
#pragma once

#include "base/text.h"

enum { SHA256_TEXT_SIZE = 65 };

/* Whether this value of an Authorization header is a signature by that access key id. */
bool sigv4_is_by(const char *authorization, const char *id);

typedef struct {
    const char *method;
    const char *target;    /* the path and query, as they are sent */
    const char *host;      /* the Host header's value, as it is sent */
    const char *body_hash; /* from sigv4_hash, or the value of x-amz-content-sha256 */
} SignedRequest;

void sigv4_hash(const void *bytes, size_t size, char out[SHA256_TEXT_SIZE]);

/*
 * `key` is ID:SECRET or ID:SECRET:SESSION_TOKEN. `headers` are lines of the form "Name: value". The time, the region
 * and the service are taken from them, and the old signature and session token are replaced.
 */
bool sigv4_sign(const char *key, const SignedRequest *request, Strings *headers, Error *error);
