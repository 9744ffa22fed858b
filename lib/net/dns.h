/* DNS messages (RFC 1035): one question in, one answer out. */
#pragma once

#include "base/wire.h"
#include "net/address.h"

enum { DNS_HEADER_SIZE = 12, DNS_QUERY_MAX = 1232, DNS_TTL_S = 30 };
enum {
    DNS_A = 1,
    DNS_NS = 2,
    DNS_CNAME = 5,
    DNS_SOA = 6,
    DNS_PTR = 12,
    DNS_MX = 15,
    DNS_TXT = 16,
    DNS_AAAA = 28,
    DNS_SRV = 33
};
typedef enum { DNS_NO_ERROR, DNS_MALFORMED, DNS_SERVER_FAILURE, DNS_NO_SUCH_NAME, DNS_NOT_IMPLEMENTED } DnsCode;

typedef struct {
    uint16_t id, flags, type;
    DnsCode code;    /* the error to answer with, if the question cannot be served */
    Reader question; /* the question's original bytes, which the answer must repeat */
    char name[HOST_NAME_SIZE];
} DnsQuery;

/* Returns false for a message that must be dropped without an answer. */
bool dns_parse_query(const void *bytes, size_t size, DnsQuery *query);

/* Writes an answer with those of the addresses that belong to the family that was asked for. */
void dns_answer(const DnsQuery *query, DnsCode code, const Address *addresses, size_t count, Buf *out);
/* Copies the host resolver's answer under the jail's id and question. Returns false if the answer is too short. */
bool dns_relay_answer(const DnsQuery *query, const Buf *answer, Buf *out);
/* Cuts an answer that is too big for UDP down to its question, so that the client asks again over TCP. */
void dns_fit_datagram(const DnsQuery *query, Buf *answer);
