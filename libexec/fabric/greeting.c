#include "greeting.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>

/* Compares in constant time, so that another user of the cluster cannot guess the secret from timing. */
bool is_secret(const uint8_t *heard, const char *secret)
{
    unsigned difference = 0;
    for (size_t i = 0; i < SECRET_SIZE; i++)
        difference |= heard[i] ^ (uint8_t)secret[i];
    return difference == 0;
}

void greeting_put(Buf *out, const Greeting *greeting, const char *secret)
{
    buf_add(out, secret, SECRET_SIZE);
    put_u32(out, greeting->kind);
    put_u32(out, greeting->from);
    put_u32(out, greeting->job);
    put_u64(out, greeting->circle);
    put_u32(out, greeting->address);
    put_u32(out, greeting->port);
}

bool greeting_get(Reader in, const char *secret, Greeting *greeting)
{
    const uint8_t *heard = get_raw(&in, SECRET_SIZE);
    if (!heard || !is_secret(heard, secret))
        return false;
    const uint32_t kind = get_u32(&in);
    greeting->kind = (CallKind)kind;
    greeting->from = get_u32(&in);
    greeting->job = get_u32(&in);
    greeting->circle = get_u64(&in);
    greeting->address = get_u32(&in);
    greeting->port = (uint16_t)get_u32(&in);
    return reader_done(&in) && kind < CALL_KINDS && (kind != CALL_PEER || is_on_fabric(greeting->from));
}

/* The kernel fills in the IP header's length and checksum. */
static void set_checksum(Syn *syn)
{
    uint8_t *tcp = syn->bytes + syn->header_size, *field = tcp + offsetof(struct tcphdr, check);
    const size_t size = syn->size - syn->header_size;
    uint32_t sum = (syn->source >> 16) + (syn->source & UINT16_MAX) + (syn->destination >> 16) +
                   (syn->destination & UINT16_MAX) + IPPROTO_TCP + (uint32_t)size;
    memset(field, 0, sizeof(uint16_t));
    for (Reader in = reader_of(tcp, size); in.left;)
        sum += get_u16(&in);
    while (sum > UINT16_MAX)
        sum = (sum >> 16) + (sum & UINT16_MAX);
    memcpy(field, &(uint16_t){htons((uint16_t)~sum)}, sizeof(uint16_t));
}

static bool copy_header(Reader in, void *header, size_t size)
{
    const uint8_t *bytes = get_raw(&in, size);
    return bytes && memcpy(header, bytes, size);
}

bool syn_parse(const void *packet, size_t size, Syn *syn)
{
    Reader in = reader_of(packet, size);
    struct iphdr ip;
    struct tcphdr tcp;
    if (!copy_header(in, &ip, sizeof ip) || ip.version != IPVERSION || ip.protocol != IPPROTO_TCP)
        return false;
    const size_t ip_size = ip.ihl * sizeof(uint32_t);
    if (ip_size < sizeof ip || !get_raw(&in, ip_size) || !copy_header(in, &tcp, sizeof tcp))
        return false;
    const size_t tcp_size = tcp.doff * sizeof(uint32_t);
    if (tcp_size < sizeof tcp || !get_raw(&in, tcp_size) || !tcp.syn || tcp.ack)
        return false;
    *syn = (Syn){.source = ntohl(ip.saddr),
                 .destination = ntohl(ip.daddr),
                 .sequence = ntohl(tcp.seq),
                 .source_port = ntohs(tcp.source),
                 .port = ntohs(tcp.dest),
                 .header_size = ip_size,
                 .size = ip_size + tcp_size};
    memcpy(syn->bytes, packet, syn->size);
    set_checksum(syn);
    return true;
}

/* The sequence number is not 0, by which the gate would take it for a refusal of its own and log it. */
void syn_refuse(Syn *syn)
{
    const struct iphdr ip = {.version = IPVERSION,
                             .ihl = sizeof ip / sizeof(uint32_t),
                             .ttl = IPDEFTTL,
                             .protocol = IPPROTO_TCP,
                             .saddr = htonl(syn->destination),
                             .daddr = htonl(syn->source)};
    const struct tcphdr tcp = {.source = htons(syn->port),
                               .dest = htons(syn->source_port),
                               .seq = htonl(1),
                               .ack_seq = htonl(syn->sequence + 1),
                               .doff = sizeof tcp / sizeof(uint32_t),
                               .rst = 1,
                               .ack = 1};
    *syn = (Syn){.source = syn->destination,
                 .destination = syn->source,
                 .header_size = sizeof ip,
                 .size = sizeof ip + sizeof tcp};
    memcpy(syn->bytes, &ip, sizeof ip);
    memcpy(syn->bytes + sizeof ip, &tcp, sizeof tcp);
    set_checksum(syn);
}
