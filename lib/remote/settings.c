#include "remote/settings.h"

void relay_settings_put(Buf *out, const RelaySettings *settings)
{
    put_strings(out, &settings->remotes);
    put_strings(out, &settings->branches);
    put_u32(out, settings->is_bound);
    filter_put(out, &settings->rules);
    filter_put(out, &settings->read_only);
    put_u32(out, settings->all_rules_bind);
    put_u32(out, settings->locks_host_ports);
    put_u32(out, settings->has_site_proxy);
    put_text(out, settings->has_site_proxy ? settings->https_proxy : "");
    put_text(out, settings->has_site_proxy ? settings->http_proxy : "");
    put_strings(out, &settings->no_proxy);
    put_strings(out, &settings->tainted);
    put_text(out, settings->shared_dir);
}

bool relay_settings_get(Reader *in, RelaySettings *settings)
{
    *settings = (RelaySettings){.remotes = get_strings(in)};
    settings->branches = get_strings(in);
    settings->is_bound = get_u32(in);
    filter_get(in, &settings->rules);
    filter_get(in, &settings->read_only);
    settings->all_rules_bind = get_u32(in);
    settings->locks_host_ports = get_u32(in);
    settings->has_site_proxy = get_u32(in);
    settings->https_proxy = get_text(in);
    settings->http_proxy = get_text(in);
    settings->no_proxy = get_strings(in);
    settings->tainted = get_strings(in);
    settings->shared_dir = get_text(in);
    return reader_done(in);
}
