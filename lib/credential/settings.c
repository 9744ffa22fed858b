#include "credential/settings.h"

#include "base/environment.h"

/*
 * A launcher from before an upgrade in place still sends version 1. That is a bare list of routes, which starts with
 * the length of a name, and so never with this.
 */
enum { VERSION_MARK = 0, SETTINGS_FORMAT = 2 };

static void put_route(Buf *out, const Route *route)
{
    const char *const texts[] = {route->name,   route->stand_in, route->key,  route->origin,
                                 route->prefix, route->header,   route->proxy};
    const Strings *const lists[] = {&route->command,     &route->methods, &route->paths,
                                    &route->command_env, &route->hosts,   &route->token_urls};
    for (size_t i = 0; i < COUNT(texts); i++)
        put_text(out, texts[i]);
    for (size_t i = 0; i < COUNT(lists); i++)
        put_strings(out, lists[i]);
    put_u64(out, route->lifetime_ms);
    put_u32(out, route->passes_logins);
}

static Route get_route(Reader *in, uint32_t version)
{
    Route route = {0};
    const char **const texts[] = {&route.name,   &route.stand_in, &route.key,  &route.origin,
                                  &route.prefix, &route.header,   &route.proxy};
    for (size_t i = 0; i < COUNT(texts); i++)
        *texts[i] = get_text(in);
    route.command = get_strings(in);
    route.methods = get_strings(in);
    route.paths = get_strings(in);
    if (version == 1)
        return route;
    route.command_env = get_strings(in);
    route.hosts = get_strings(in);
    route.token_urls = get_strings(in);
    route.lifetime_ms = get_u64(in);
    route.passes_logins = get_u32(in);
    return route;
}

void broker_settings_put(Buf *out, const BrokerSettings *settings)
{
    put_u32(out, VERSION_MARK);
    put_u32(out, SETTINGS_FORMAT);
    put_u32(out, settings->mode);
    put_strings(out, &settings->hosts);
    filter_put(out, &settings->read_only);
    filter_put(out, &settings->rules);
    put_u32(out, settings->is_locked);
    put_text(out, settings->https_proxy);
    put_text(out, settings->http_proxy);
    put_strings(out, &settings->no_proxy);
    put_text(out, settings->usual_authorities);
    put_strings(out, &settings->extra_authorities);
    FOR_EACH (route, &settings->routes)
        put_route(out, route);
}

static void get_common(Reader *in, BrokerSettings *settings)
{
    settings->mode = (InterceptMode)get_u32(in);
    settings->hosts = get_strings(in);
    filter_get(in, &settings->read_only);
    filter_get(in, &settings->rules);
    settings->is_locked = get_u32(in);
    settings->https_proxy = get_text(in);
    settings->http_proxy = get_text(in);
    settings->no_proxy = get_strings(in);
    settings->usual_authorities = get_text(in);
    settings->extra_authorities = get_strings(in);
}

/* Version 1 gave the authorities in variables. */
static void get_common_from_variables(BrokerSettings *settings)
{
    const char *usual = env_nonempty("SSL_CERT_FILE"), *extra = env_nonempty("NODE_EXTRA_CA_CERTS");
    settings->https_proxy = settings->http_proxy = "";
    settings->usual_authorities = usual ? usual : "";
    if (extra)
        strings_add(&settings->extra_authorities, extra);
}

bool broker_settings_get(const Buf *bytes, BrokerSettings *settings)
{
    Reader in = reader_of(bytes->data, bytes->size);
    const uint32_t version = get_u32(&in) == VERSION_MARK ? get_u32(&in) : 1;
    *settings = (BrokerSettings){0};
    if (version == 1) {
        in = reader_of(bytes->data, bytes->size);
        get_common_from_variables(settings);
    } else {
        get_common(&in, settings);
    }
    while (in.left && !in.failed)
        PUSH(&settings->routes, get_route(&in, version));
    return version <= SETTINGS_FORMAT && reader_done(&in);
}
