/* Requests that a program in the jail has signed for AWS, with the stand-in as its access key id. */
#pragma once

#include "answer.h"
#include "secret.h"

bool is_aws_key(const char *key);
/* Whether the header is such a signature. */
bool is_signed_by(const char *line, const char *stand_in);

/*
 * A signature covers the body, so unless the request gives that hash itself, the whole body is read first. On failure
 * `failure` has the answer. Call aws_release when the request is over, in either case.
 */
bool aws_read_body(Request *request, size_t *held, Outcome *failure);
void aws_release(const size_t *held);
#define AUTO_HELD __attribute__((cleanup(aws_release)))

/* Adds the new signature, and the spellings of the keys. */
bool aws_sign(Secret *secret, const Request *request, Error *error);

/* AWS refuses keys that have expired with a 403, and not a 401. `head` is that of its answer. */
bool aws_refuses_keys(long status, const char *head);
