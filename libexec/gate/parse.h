/* What the parsers of the jail's bytes have in common. They keep no state and touch no socket. */
#pragma once

#include "base/wire.h"
#include "net/address.h"
#include "net/parse.h"

/* A hello, a request head or a handshake must be whole within this size, and this long after it began. */
enum { MESSAGE_SIZE_MAX = 64 * 1024, MESSAGE_TIME_MS = 10000 };

static inline Reader get_part8(Reader *in)
{
    return get_part(in, get_u8(in));
}

static inline Reader get_part16(Reader *in)
{
    return get_part(in, get_u16(in));
}

static inline bool has_host(const Target *target)
{
    return *target->name || target->has_address;
}
