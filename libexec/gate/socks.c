#include "socks.h"

#include <string.h>

Parse socks_parse_greeting(const void *bytes, size_t size, SocksMessage *message)
{
    Reader in = reader_of(bytes, size);
    if (get_u8(&in) != SOCKS_VERSION && !in.failed)
        return PARSE_BAD;
    const Reader methods = get_part8(&in);
    if (in.failed)
        return PARSE_MORE;
    *message =
        (SocksMessage){.size = size - in.left, .without_login = memchr(methods.next, SOCKS_NO_LOGIN, methods.left)};
    return PARSE_DONE;
}

Parse socks_parse_request(const void *bytes, size_t size, SocksMessage *message)
{
    Reader in = reader_of(bytes, size);
    const uint8_t version = get_u8(&in), command = get_u8(&in), reserved = get_u8(&in), type = get_u8(&in);
    if (in.failed)
        return PARSE_MORE;
    if (version != SOCKS_VERSION || reserved || (type != SOCKS_IPV4 && type != SOCKS_NAME && type != SOCKS_IPV6))
        return PARSE_BAD;
    const Reader host = type == SOCKS_NAME ? get_part8(&in) : get_part(&in, type == SOCKS_IPV4 ? 4 : sizeof(Address));
    const uint16_t port = get_u16(&in);
    if (in.failed)
        return PARSE_MORE;
    *message = (SocksMessage){.size = size - in.left, .command = command, .target.port = port};
    if (type != SOCKS_NAME)
        message->target = target_at(address_of_bytes(host.next, host.left), port);
    else if (!target_set_host(&message->target, (const char *)host.next, host.left))
        return PARSE_BAD;
    return port || command != SOCKS_CONNECT ? PARSE_DONE : PARSE_BAD;
}
