/* The jail's name server. */
#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "net/namespace.h"
#include "session.h"

enum { QUERIES_MAX = 1024 };

/*
 * These types are forwarded to the host's resolver. Other types, apart from addresses, get an empty answer. That
 * includes HTTPS records, whose keys would let a client hide the server name from the gate with ECH.
 */
static bool is_passed_on(uint16_t type)
{
    static const uint16_t types[] = {DNS_NS, DNS_CNAME, DNS_SOA, DNS_MX, DNS_TXT, DNS_SRV};
    for (size_t i = 0; i < COUNT(types); i++)
        if (types[i] == type)
            return true;
    return false;
}

static void answer_with_records(const DnsQuery *query, Buf *out)
{
    AUTO_BUF Buf message = {0};
    const DnsCode code = resolve_records(query->name, query->type, now_ms() + LOOKUP_TIME_MS, &message);
    if (!dns_relay_answer(query, &message, out))
        dns_answer(query, code, NULL, 0, out);
}

static void answer(const DnsQuery *query, Buf *out)
{
    if (query->code != DNS_NO_ERROR || query->type == DNS_PTR) {
        dns_answer(query, query->code ? query->code : DNS_NO_SUCH_NAME, NULL, 0, out);
        return;
    }
    Addresses resolved = {0};
    NetDecision decision = filter_decide_lookup(&gate.settings.filter, query->name);
    const Target target = target_named(query->name, 0);
    /* A look-up would leak the name to its DNS server, so the jail gets a stand-in address until the user answers. */
    if (needs_user_answer(decision, &target)) {
        const Address stand_in = ledger_stand_in(gate.ledger, query->name);
        dns_answer(query, DNS_NO_ERROR, &stand_in, 1, out);
        return;
    }
    /* The site proxy's name may always be resolved, because the gate itself serves connections to it. */
    decision.allowed |= (query->type == DNS_A || query->type == DNS_AAAA) && names_site_proxy(query->name);
    if (decision.allowed && (query->type == DNS_A || query->type == DNS_AAAA))
        decision = addresses_for_jail(query->name, &resolved);
    if (!decision.allowed) {
        journal_refusal("dns", &target, decision);
        dns_answer(query, DNS_NO_ERROR, &REFUSAL_ADDRESS, 1, out);
    } else if (is_passed_on(query->type)) {
        answer_with_records(query, out);
    } else {
        dns_answer(query, resolved.code, resolved.items, resolved.count, out);
    }
}

typedef struct {
    int socket;
    SocketAddress client;
    size_t size;
    char bytes[DNS_QUERY_MAX + 1];
} Datagram;

static unsigned open_queries;

static void answer_datagram(void *argument)
{
    AUTO_FREE Datagram *datagram = argument;
    AUTO_BUF Buf out = {0};
    DnsQuery query;
    if (dns_parse_query(datagram->bytes, datagram->size, &query)) {
        answer(&query, &out);
        dns_fit_datagram(&query, &out);
        /* An error is ignored, because the client asks again. */
        (void)sendto(datagram->socket, out.data, out.size, 0, &datagram->client.any,
                     socket_address_size(&datagram->client));
    }
    open_queries--;
}

bool take_dns_datagram(const OpenListener *listener)
{
    AUTO_FREE Datagram *datagram = xmalloc(sizeof *datagram);
    const ssize_t size = recvfrom(listener->fd, datagram->bytes, sizeof datagram->bytes, 0, &datagram->client.any,
                                  &(socklen_t){sizeof datagram->client});
    if (size < 0)
        return false;
    datagram->socket = listener->fd;
    datagram->size = (size_t)size;
    if (open_queries < QUERIES_MAX && fiber_start(answer_datagram, datagram)) {
        open_queries++;
        take_pointer(&datagram);
    }
    return true;
}

static Parse parse_framed_query(const Buf *input, void *query)
{
    Reader in = reader_of(input->data, input->size);
    const uint16_t size = get_u16(&in);
    if (size > DNS_QUERY_MAX)
        return PARSE_BAD;
    const uint8_t *bytes = get_raw(&in, size);
    return !bytes ? PARSE_MORE : dns_parse_query(bytes, size, query) ? PARSE_DONE : PARSE_BAD;
}

static bool answer_on_stream(Flow *flow)
{
    AUTO_BUF Buf message = {0};
    AUTO_BUF Buf framed = {0};
    DnsQuery query;
    if (!flow_read_message(flow, parse_framed_query, &query))
        return false;
    answer(&query, &message);
    buf_add(&framed, &(uint16_t){htons((uint16_t)message.size)}, sizeof(uint16_t));
    buf_add(&framed, message.data, message.size);
    Reader in = reader_of(flow->input.data, flow->input.size);
    flow_drop_input(flow, sizeof(uint16_t) + get_u16(&in));
    return flow_reply(flow, framed.data, framed.size);
}

void serve_dns_stream(Flow *flow)
{
    flow->via = "dns";
    while ((flow->input.size || flow_read(flow, now_ms() + MESSAGE_TIME_MS)) && answer_on_stream(flow))
        continue;
}
