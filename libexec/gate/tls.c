#include "tls.h"

enum { RECORD_CHANGE_CIPHER = 20, RECORD_HANDSHAKE = 22, VERSION_MAJOR = 3, RECORD_MAX = 16384 };
enum { CLIENT_HELLO = 1, HANDSHAKE_HEADER = 4, VERSION_AND_RANDOM = 34, SERVER_NAME = 0, HOST_NAME = 0 };

/*
 * Some servers ignore an alert or a cipher change before the hello. Those records count as TLS, or the jail could send
 * one first to have its hello relayed unchecked as an unknown protocol.
 */
Parse tls_recognise(const void *bytes, size_t size)
{
    const uint8_t *start = bytes;
    if (size > 0 && (start[0] < RECORD_CHANGE_CIPHER || start[0] > RECORD_HANDSHAKE))
        return PARSE_BAD;
    if (size < 2)
        return PARSE_MORE;
    return start[1] == VERSION_MAJOR ? PARSE_DONE : PARSE_BAD;
}

/* A hello with several names is rejected, because the server might use a different one from the one that we checked. */
static bool read_server_name(Reader extension, Target *name)
{
    Reader list = get_part16(&extension);
    const uint8_t type = get_u8(&list);
    const Reader text = get_part16(&list);
    return reader_done(&extension) && reader_done(&list) && type == HOST_NAME && !has_host(name) &&
           target_set_host(name, (const char *)text.next, text.left);
}

static bool read_hello(Reader hello, Target *name)
{
    get_raw(&hello, VERSION_AND_RANDOM);
    get_part8(&hello);  /* session */
    get_part16(&hello); /* ciphers */
    get_part8(&hello);  /* compression */
    if (reader_done(&hello))
        return true;
    Reader extensions = get_part16(&hello);
    while (extensions.left && !extensions.failed) {
        const uint16_t type = get_u16(&extensions);
        const Reader extension = get_part16(&extensions);
        if (type == SERVER_NAME && !read_server_name(extension, name))
            return false;
    }
    return reader_done(&extensions) && reader_done(&hello);
}

static Parse parse_handshake(const Buf *joined, Target *name)
{
    if (joined->size < HANDSHAKE_HEADER)
        return PARSE_MORE;
    Reader in = reader_of(joined->data, joined->size);
    const uint32_t header = get_u32(&in), size = header & 0xffffff;
    if (header >> 24 != CLIENT_HELLO || size > MESSAGE_SIZE_MAX)
        return PARSE_BAD;
    if (in.left < size)
        return PARSE_MORE;
    return read_hello(get_part(&in, size), name) ? PARSE_DONE : PARSE_BAD;
}

Parse tls_parse_hello(const void *bytes, size_t size, Target *name)
{
    Reader in = reader_of(bytes, size);
    AUTO_BUF Buf joined = {0};
    Parse result = PARSE_MORE;
    *name = (Target){0};
    while (result == PARSE_MORE) {
        const uint8_t type = get_u8(&in);
        const uint16_t version = get_u16(&in), length = get_u16(&in);
        if (!in.failed && (type != RECORD_HANDSHAKE || version >> 8 != VERSION_MAJOR || !length || length > RECORD_MAX))
            return PARSE_BAD;
        const uint8_t *record = get_raw(&in, length);
        if (!record)
            return PARSE_MORE;
        buf_add(&joined, record, length);
        result = parse_handshake(&joined, name);
    }
    return result;
}
