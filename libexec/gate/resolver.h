/* Look-ups through the host's resolver. Each has a thread, so a slow one delays only the fibers that need it. */
#pragma once

#include "net/dns.h"

enum { ADDRESSES_MAX = 16, LOOKUP_TIME_MS = 12000 };

typedef struct {
    DnsCode code;
    Address items[ADDRESSES_MAX];
    size_t count;
    char completed[HOST_NAME_SIZE]; /* the name with the search domain that found it; else empty */
} Addresses;

void resolver_start(void);

/* These two apply no rules. At the deadline they report DNS_SERVER_FAILURE, and the look-up continues for the cache. */
void resolve_name(const char *name, int64_t deadline, Addresses *resolved);
/* For types other than addresses: appends the resolver's whole message if the result is DNS_NO_ERROR. */
DnsCode resolve_records(const char *name, uint16_t type, int64_t deadline, Buf *message);
