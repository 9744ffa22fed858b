#include "upstream.h"

#include "broker.h"
#include "credential/trust.h"
#include "net/site_proxy.h"

enum { CONNECT_S = 30 };

/* Most apply to one hop only. The method overrides would bypass a route's METHODS. */
static const char *const not_passed[] = {"Connection",
                                         "Keep-Alive",
                                         "Transfer-Encoding",
                                         "TE",
                                         "Trailer",
                                         "Upgrade",
                                         "Expect",
                                         "Host",
                                         "Proxy-Connection",
                                         "Proxy-Authorization",
                                         "Content-Length",
                                         "Alt-Svc",
                                         HTTP_METHOD_OVERRIDES};

/* The file of certificates to trust, or NULL for libcurl's own. */
static const char *authorities;

void upstream_prepare(void)
{
    authorities = trusted_upstream(&broker.settings);
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        die("key-broker: libcurl cannot start");
}

static bool is_unresolved(CURL *handle, CURLcode result)
{
#if CURL_AT_LEAST_VERSION(7, 73, 0)
    long cause = 0;
    if (result == CURLE_PROXY && curl_easy_getinfo(handle, CURLINFO_PROXY_ERROR, &cause) == CURLE_OK)
        return cause == CURLPX_RESOLVE_HOST;
#endif
    return handle && result == CURLE_COULDNT_RESOLVE_HOST;
}

/* Redirects are not followed, so the key never goes to another host. The client gets the redirect itself. */
static bool set_options(CURL *handle, const Upstream *upstream, const char *path)
{
    AUTO_FREE char *url = format("%s%s", upstream->origin, path);
    return SET(URL, url) && SET(PATH_AS_IS, 1L) && SET(PROXY, upstream->proxy) && SET(NOPROXY, "") &&
           SET(SUPPRESS_CONNECT_HEADERS, 1L) && (!authorities || SET(CAINFO, authorities)) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_S) && SET(LOW_SPEED_LIMIT, 1L) && SET(LOW_SPEED_TIME, (long)SILENCE_S);
}

/* Behind a SOCKS proxy the host often has no DNS. A name that it cannot resolve is left to the proxy, as in the gate.
 */
CURLcode upstream_perform(CURL *handle, const Upstream *upstream, const char *path)
{
    const CURLcode result =
        handle && set_options(handle, upstream, path) ? curl_easy_perform(handle) : CURLE_FAILED_INIT;
    if (!is_unresolved(handle, result) || strncasecmp(upstream->proxy, "socks5:", strlen("socks5:")) != 0)
        return result;
    AUTO_FREE char *by_name = format("socks5h%s", strchr(upstream->proxy, ':'));
    return SET(PROXY, by_name) ? curl_easy_perform(handle) : result;
}

void note_failure(Outcome *outcome, const Upstream *upstream, CURLcode result)
{
    fail(&outcome->problem, "%s: %s", upstream->origin, curl_easy_strerror(result));
    if (!outcome->status)
        outcome->status = result == CURLE_OPERATION_TIMEDOUT ? GATEWAY_TIMEOUT : BAD_GATEWAY;
}

/* A site proxy's error page for plain HTTP may quote our request. */
void scrub_proxy_password(const Upstream *upstream, Secret *secret)
{
    SiteProxy proxy = {0};
    if (starts_with(upstream->origin, "http:") && *upstream->proxy &&
        site_proxy_parse(upstream->proxy, &proxy, &(Error){0}) && proxy.credentials)
        strings_take(&secret->spellings, proxy.credentials);
}

bool is_end_to_end(const char *line)
{
    for (size_t i = 0; i < COUNT(not_passed); i++)
        if (http_header_value(line, not_passed[i]))
            return false;
    return true;
}

/* The upstream must not compress an answer that we are to scrub. */
static bool asks_for_compression(const char *line)
{
    return http_header_value(line, "Accept-Encoding") || http_header_value(line, "Sec-WebSocket-Extensions");
}

Strings upstream_headers(const Request *request, const Secret *secret)
{
    Strings headers = {0};
    FOR_EACH (header, &secret->headers)
        strings_add(&headers, *header);
    FOR_EACH (line, &request->headers)
        if (is_end_to_end(*line) && !secret_replaces(secret, *line) &&
            !(secret->spellings.count && asks_for_compression(*line)))
            strings_add(&headers, *line);
    return headers;
}
