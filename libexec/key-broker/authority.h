/*
 * The run's certificate authority, with which the broker stands in for intercepted hosts. Only the jail trusts it. Its
 * key is in a memory file that the launcher holds, so that a broker which starts again has the same one.
 */
#pragma once

#include <openssl/ssl.h>

#include "credential/settings.h"

/* Makes one that is valid only for the intercepted hosts. Writes its key and certificate to `fd`, and returns the
 * latter. */
char *authority_make(const BrokerSettings *settings, int fd);

/* Reads what authority_make wrote. Call it before any thread starts. */
void authority_load(int fd);
/* Gives the connection a new certificate for that host, and its key. */
bool authority_certify(SSL *connection, const Target *host);
