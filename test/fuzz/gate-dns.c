#include <stdlib.h>

#include "net/dns.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    DnsQuery query, echoed;
    AUTO_BUF Buf answer = {0};
    AUTO_BUF Buf relayed = {0};
    if (!dns_parse_query(data, size, &query))
        return 0;
    dns_answer(&query, query.code, (Address[]){IPV4_LOOPBACK, IPV6_LOOPBACK}, 2, &answer);
    if (!dns_relay_answer(&query, &answer, &relayed) || relayed.size != answer.size)
        abort();
    dns_fit_datagram(&query, &answer);
    /* An answer must never draw another. */
    if (answer.size > 512 || dns_parse_query(answer.data, answer.size, &echoed))
        abort();
    return 0;
}
