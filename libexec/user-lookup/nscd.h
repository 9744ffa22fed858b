/*
 * The part of nscd's protocol that is about users and groups. A request is three 32-bit numbers in the host's byte
 * order (the version, the type and the key's size), and then the key, which ends with a NUL.
 */
#pragma once

#include "accounts.h"

enum { NSCD_REQUEST_MAX = 3 * sizeof(int32_t) + 1024 };

/*
 * False if these bytes are only the start of a request. `answer` stays empty for a request that is malformed or about
 * anything else, such as a host's name. The C library then goes on to the services in nsswitch.conf.
 */
bool nscd_answer(const Accounts *accounts, const void *bytes, size_t size, Buf *answer);
