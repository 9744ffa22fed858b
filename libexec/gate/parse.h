/* Shared by the parsers of the jail's bytes. They keep no state and use no socket. */
#pragma once

#include "base/wire.h"
#include "net/address.h"
#include "net/parse.h"

/* A TLS hello, request head or SOCKS handshake must be complete within this size and this time. */
enum { MESSAGE_SIZE_MAX = 64 * 1024, MESSAGE_TIME_MS = 10000 };

static inline Reader get_part8(Reader *in)
{
    return get_part(in, get_u8(in));
}

static inline Reader get_part16(Reader *in)
{
    return get_part(in, get_u16(in));
}
