#include "net/settings.h"

/* A launcher from before an upgrade in place still sends an earlier version. */
enum { SETTINGS_FORMAT = 3 };

void gate_settings_begin(Buf *out, const GateSettings *settings)
{
    put_u32(out, SETTINGS_FORMAT);
    put_u32(out, settings->proxied);
    filter_put(out, &settings->filter);
    put_text(out, settings->https_proxy);
    put_text(out, settings->http_proxy);
    put_strings(out, &settings->no_proxy);
    put_u32(out, settings->shares_loopback);
    put_u64(out, settings->ask_ms);
    filter_put(out, &settings->read_only);
    put_strings(out, &settings->intercepted);
}

void gate_settings_end(Buf *out, const Listeners *listeners, bool is_locked)
{
    listeners_put(out, listeners);
    put_u32(out, is_locked);
}

bool gate_settings_get(const void *bytes, size_t size, GateSettings *settings)
{
    Reader in = reader_of(bytes, size);
    const uint32_t version = get_u32(&in);
    if (version < 1 || version > SETTINGS_FORMAT)
        return false;
    *settings = (GateSettings){.proxied = get_u32(&in)};
    filter_get(&in, &settings->filter);
    filter_forbid_special_addresses(&settings->filter, settings->proxied);
    settings->https_proxy = get_text(&in);
    settings->http_proxy = get_text(&in);
    settings->no_proxy = get_strings(&in);
    settings->shares_loopback = get_u32(&in);
    settings->ask_ms = get_u64(&in);
    if (version >= 3) {
        filter_get(&in, &settings->read_only);
        settings->intercepted = get_strings(&in);
    }
    settings->listeners = listeners_get(&in);
    settings->is_locked = version >= 2 && get_u32(&in);
    return reader_done(&in);
}
