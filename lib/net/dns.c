#include "net/dns.h"

#include <string.h>

enum { IS_ANSWER = 0x8000, OPCODE = 0x7800, TRUNCATED = 0x0200, WANTS_RECURSION = 0x0100, HAS_RECURSION = 0x0080 };
enum { CLASS_INTERNET = 1, LABEL_MAX = 63, WIRE_NAME_MAX = 255, DATAGRAM_MAX = 512 };
enum { POINTER_TO_QUESTION = 0xc000 | DNS_HEADER_SIZE };

/* Name compression is rejected: a question comes first in the message, so there is no earlier name to point to. */
static DnsCode read_name(Reader *in, char name[HOST_NAME_SIZE])
{
    AUTO_BUF Buf text = {0};
    bool has_dot = false;
    for (Reader label; (label = get_part(in, get_u8(in))).left;) {
        if (label.left > LABEL_MAX || text.size + label.left + 1 >= WIRE_NAME_MAX)
            return DNS_MALFORMED;
        has_dot |= memchr(label.next, '.', label.left) != NULL;
        buf_add(&text, label.next, label.left);
        buf_text(&text, ".");
    }
    Target target;
    if (has_dot || !target_set_host(&target, text.data, text.size) || target.has_address)
        return DNS_NO_SUCH_NAME;
    memcpy(name, target.name, strlen(target.name) + 1);
    return DNS_NO_ERROR;
}

bool dns_parse_query(const void *bytes, size_t size, DnsQuery *query)
{
    Reader in = reader_of(bytes, size);
    *query = (DnsQuery){.id = get_u16(&in), .question = reader_of(NULL, 0)};
    query->flags = get_u16(&in);
    const uint16_t questions = get_u16(&in);
    get_raw(&in, 3 * sizeof(uint16_t));
    if (in.failed || query->flags & IS_ANSWER || size > DNS_QUERY_MAX)
        return false;
    const uint8_t *start = in.next;
    query->code = read_name(&in, query->name);
    query->type = get_u16(&in);
    const uint16_t class = get_u16(&in);
    if (in.failed || questions != 1)
        query->code = DNS_MALFORMED;
    if (query->code == DNS_MALFORMED)
        return true;
    query->question = reader_of(start, in.next - start);
    if (query->flags & OPCODE || class != CLASS_INTERNET)
        query->code = DNS_NOT_IMPLEMENTED;
    return true;
}

static void put_pair(Buf *out, uint16_t first, uint16_t second)
{
    put_u32(out, (uint32_t)first << 16 | second);
}

static void put_head(const DnsQuery *query, uint16_t flags, uint16_t answers, Buf *out)
{
    put_pair(out, query->id, IS_ANSWER | HAS_RECURSION | (query->flags & (OPCODE | WANTS_RECURSION)) | flags);
    put_pair(out, query->question.left > 0, answers);
    put_pair(out, 0, 0);
    buf_add(out, query->question.next, query->question.left);
}

void dns_answer(const DnsQuery *query, DnsCode code, const Address *addresses, size_t count, Buf *out)
{
    AUTO_BUF Buf records = {0};
    const uint16_t size = query->type == DNS_A ? 4 : sizeof(Address);
    uint16_t answers = 0;
    for (size_t i = 0; i < count; i++) {
        if (query->type != (address_is_ipv4(addresses[i]) ? DNS_A : DNS_AAAA))
            continue;
        put_pair(&records, POINTER_TO_QUESTION, query->type);
        put_pair(&records, CLASS_INTERNET, 0);
        put_pair(&records, DNS_TTL_S, size);
        buf_add(&records, addresses[i].bytes + sizeof(Address) - size, size);
        answers++;
    }
    put_head(query, code, answers, out);
    if (answers)
        buf_add(out, records.data, records.size);
}

bool dns_relay_answer(const DnsQuery *query, const Buf *answer, Buf *out)
{
    Reader in = reader_of(answer->data, answer->size);
    get_u16(&in);
    const uint16_t flags = get_u16(&in);
    const uint8_t *counts = get_raw(&in, DNS_HEADER_SIZE - 2 * sizeof(uint16_t));
    if (!get_raw(&in, query->question.left))
        return false;
    put_pair(out, query->id, flags);
    buf_add(out, counts, DNS_HEADER_SIZE - 2 * sizeof(uint16_t));
    buf_add(out, query->question.next, query->question.left);
    buf_add(out, in.next, in.left);
    return true;
}

void dns_fit_datagram(const DnsQuery *query, Buf *answer)
{
    if (answer->size <= DATAGRAM_MAX)
        return;
    buf_free(answer);
    put_head(query, TRUNCATED, 0, answer);
}
