#include "net/settings.h"

enum { SETTINGS_FORMAT = 1 };

void gate_settings_put(Buf *out, const GateSettings *settings)
{
    put_u32(out, SETTINGS_FORMAT);
    put_u32(out, settings->proxied);
    filter_put(out, &settings->filter);
    put_text(out, settings->https_proxy);
    put_text(out, settings->http_proxy);
    put_strings(out, &settings->no_proxy);
    put_u32(out, (uint32_t)settings->listeners.count);
    FOR_EACH (listener, &settings->listeners) {
        put_u32(out, listener->role);
        put_u32(out, listener->ipv6);
        put_u32(out, listener->port);
        put_u32(out, listener->far_port);
    }
}

static Listener get_listener(Reader *in)
{
    const uint32_t role = get_u32(in), ipv6 = get_u32(in), port = get_u32(in), far_port = get_u32(in);
    in->failed |= role >= ROLE_COUNT;
    return (Listener){(Role)role, ipv6, (uint16_t)port, (uint16_t)far_port};
}

bool gate_settings_get(const void *bytes, size_t size, GateSettings *settings)
{
    Reader in = reader_of(bytes, size);
    if (get_u32(&in) != SETTINGS_FORMAT)
        return false;
    *settings = (GateSettings){.proxied = get_u32(&in)};
    filter_get(&in, &settings->filter);
    filter_forbid_special_addresses(&settings->filter, settings->proxied);
    settings->https_proxy = get_text(&in);
    settings->http_proxy = get_text(&in);
    settings->no_proxy = get_strings(&in);
    for (uint32_t left = get_u32(&in); left && !in.failed; left--)
        PUSH(&settings->listeners, get_listener(&in));
    return reader_done(&in);
}
