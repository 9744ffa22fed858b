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
    put_u32(out, settings->shares_loopback);
    put_u64(out, settings->ask_ms);
    listeners_put(out, &settings->listeners);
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
    settings->shares_loopback = get_u32(&in);
    settings->ask_ms = get_u64(&in);
    settings->listeners = listeners_get(&in);
    return reader_done(&in);
}
