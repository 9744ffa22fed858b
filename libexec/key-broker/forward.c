#include "forward.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/json.h"
#include "base/system.h"

enum { BUNDLE_MAX = 16 * 1024 * 1024 };
enum { CONNECT_S = 30, SILENCE_S = 900, BAD_GATEWAY = 502, GATEWAY_TIMEOUT = 504 };

/*
 * Headers that are not forwarded. Most apply to one hop only. Accept-Encoding could make the provider compress an echo
 * of the key, which we could then not scrub. The method overrides would bypass a route's METHODS.
 */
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
                                         "Accept-Encoding",
                                         "Content-Length",
                                         "X-HTTP-Method-Override",
                                         "X-HTTP-Method",
                                         "X-Method-Override"};

typedef struct {
    const Secret *secret;
    const Request *request;
    int client;
    Buf head, held;
    bool has_body;
    Outcome outcome;
} Transfer;

/* Idle libcurl handles. Each keeps its upstream connection open for a later request. */
static struct {
    pthread_mutex_t lock;
    LIST(CURL *) handles;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* The file of certificates to trust, or NULL for libcurl's own. */
static const char *authorities;

/* NODE_EXTRA_CA_CERTS adds to the usual certificates, and libcurl takes only one file. */
static const char *joined_authorities(const char *chosen, const char *extra)
{
    const char *const usual[] = {chosen ? chosen : "/etc/ssl/certs/ca-certificates.crt",
                                 "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
    AUTO_BUF Buf both = {0};
    if (!extra || !read_file(AT_FDCWD, extra, BUNDLE_MAX, &both))
        return chosen;
    buf_text(&both, "\n");
    for (size_t i = 0; i < COUNT(usual) && !read_file(AT_FDCWD, usual[i], BUNDLE_MAX, &both) && !chosen;)
        i++;
    return fd_link(memory_file(both.data, both.size));
}

void forward_prepare(void)
{
    authorities = joined_authorities(env_nonempty("SSL_CERT_FILE"), env_nonempty("NODE_EXTRA_CA_CERTS"));
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        die("key-broker: libcurl cannot start");
}

static CURL *take_handle(void)
{
    pthread_mutex_lock(&idle.lock);
    CURL *handle = idle.handles.count ? idle.handles.items[--idle.handles.count] : curl_easy_init();
    pthread_mutex_unlock(&idle.lock);
    return handle;
}

static void keep_handle(CURL *handle)
{
    curl_easy_reset(handle);
    pthread_mutex_lock(&idle.lock);
    PUSH(&idle.handles, handle);
    pthread_mutex_unlock(&idle.lock);
}

bool answer_error(int client, long status, const char *message)
{
    AUTO_BUF Buf body = {0};
    AUTO_FREE char *text = format("agent-sandbox: %s", message);
    buf_text(&body, "{\"type\":\"error\",\"error\":{\"type\":\"api_error\"");
    json_number(&body, "code", status);
    json_text(&body, "message", text);
    AUTO_FREE char *answer = format("HTTP/1.1 %ld Refused by the key broker\r\nContent-Type: application/json\r\n"
                                    "Content-Length: %zu\r\nConnection: close\r\n\r\n%s}}\n",
                                    status, body.size + 3, body.data);
    return write_all(client, answer, strlen(answer));
}

static bool is_passed(const char *line)
{
    for (size_t i = 0; i < COUNT(not_passed); i++)
        if (http_header_value(line, not_passed[i]))
            return false;
    return true;
}

static bool send_head(Transfer *transfer, long status)
{
    transfer->outcome.status = status;
    buf_text(&transfer->head, transfer->has_body && !transfer->request->closes ? "Transfer-Encoding: chunked\r\n" : "");
    buf_text(&transfer->head, transfer->request->closes ? "Connection: close\r\n\r\n" : "\r\n");
    secret_scrub(transfer->secret, &transfer->head);
    return write_all(transfer->client, transfer->head.data, transfer->head.size);
}

static size_t on_header(char *bytes, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    AUTO_FREE char *line = trimmed(bytes, one * size);
    if (transfer->outcome.status)
        return size;
    if (starts_with(line, "HTTP/")) {
        const long code = strtol(line + strcspn(line, " "), NULL, 10);
        transfer->has_body = !equal(transfer->request->method, "HEAD") && code != 204 && code != 304;
        buf_free(&transfer->head);
        buf_format(&transfer->head, "HTTP/1.1 %ld \r\n", code);
    } else if (*line && transfer->head.size) {
        if (http_header_value(line, "Content-Length") ? !transfer->has_body
                                                      : is_passed(line) && !http_header_value(line, "Content-Encoding"))
            buf_format(&transfer->head, "%s\r\n", line);
    } else if (transfer->head.size) {
        const long status = strtol(transfer->head.data + strlen("HTTP/1.1"), NULL, 10);
        return status < 200 || send_head(transfer, status) ? size : 0;
    }
    return size;
}

/* Sends the first `size` held bytes to the client. A size of 0 sends the chunk that ends the body. */
static bool send_part(Transfer *transfer, size_t size)
{
    AUTO_BUF Buf part = {0};
    if (!transfer->request->closes)
        buf_format(&part, "%zx\r\n", size);
    buf_add(&part, transfer->held.data, size);
    buf_text(&part, transfer->request->closes ? "" : "\r\n");
    transfer->held.size -= size;
    memmove(transfer->held.data, transfer->held.data + size, transfer->held.size);
    return write_all(transfer->client, part.data, part.size);
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    buf_add(&transfer->held, bytes, one * size);
    transfer->outcome.received += size;
    const size_t safe = transfer->held.size - secret_scrub(transfer->secret, &transfer->held);
    return !safe || send_part(transfer, safe) ? size : 0;
}

/* Aborts the transfer when the client disconnects, because the provider would go on generating and charging. */
static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return wait_ready(((const Transfer *)context)->client, POLLRDHUP, 0);
}

/* A header with no value, such as "Expect:", stops libcurl from adding that header itself. */
static struct curl_slist *make_headers(const Route *route, const Secret *secret, const Request *request)
{
    AUTO_FREE char *key_header = xstrndup(secret->header, strcspn(secret->header, ":"));
    struct curl_slist *headers = curl_slist_append(curl_slist_append(NULL, secret->header), "Expect:");
    if (!request_header(request, "Content-Type"))
        headers = curl_slist_append(headers, "Content-Type:");
    FOR_EACH (line, &request->headers)
        if (is_passed(*line) && !strstr(*line, route->stand_in) && !http_header_value(*line, key_header))
            headers = curl_slist_append(headers, *line);
    return headers;
}

#define SET(option, value) (curl_easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)

/* Redirects are not followed, so the key never goes to another host. The client gets the redirect itself. */
static bool set_options(CURL *handle, const Route *route, Transfer *transfer)
{
    const Request *request = transfer->request;
    AUTO_FREE char *url = format("%s%s", route->origin, request->target);
    return SET(URL, url) && SET(PATH_AS_IS, 1L) && SET(PROXY, route->proxy) && SET(NOPROXY, "") &&
           SET(SUPPRESS_CONNECT_HEADERS, 1L) && (!authorities || SET(CAINFO, authorities)) && SET(NOSIGNAL, 1L) &&
           SET(ACCEPT_ENCODING, "identity") && SET(CONNECTTIMEOUT, (long)CONNECT_S) && SET(LOW_SPEED_LIMIT, 1L) &&
           SET(LOW_SPEED_TIME, (long)SILENCE_S) && SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, transfer) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, transfer) && SET(XFERINFOFUNCTION, on_progress) &&
           SET(XFERINFODATA, transfer) && SET(NOPROGRESS, 0L) && SET(CUSTOMREQUEST, request->method) &&
           (!request->has_body ||
            (SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size) && SET(POSTFIELDS, request->body.data))) &&
           (!equal(request->method, "HEAD") || SET(NOBODY, 1L));
}

static void conclude(const Route *route, Transfer *transfer, CURLcode result)
{
    Outcome *outcome = &transfer->outcome;
    if (result == CURLE_OK && outcome->status) {
        outcome->is_whole =
            !transfer->has_body ||
            ((!transfer->held.size || send_part(transfer, transfer->held.size)) && send_part(transfer, 0));
        return;
    }
    fail(&outcome->problem, "%s: %s", route->origin, curl_easy_strerror(result));
    if (!outcome->status) {
        outcome->status = result == CURLE_OPERATION_TIMEDOUT ? GATEWAY_TIMEOUT : BAD_GATEWAY;
        answer_error(transfer->client, outcome->status, outcome->problem.text);
    }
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

/* Behind a SOCKS proxy the host often has no DNS. A name that it cannot resolve is left to the proxy, as in the gate.
 */
static CURLcode perform(CURL *handle, const Route *route)
{
    const CURLcode result = curl_easy_perform(handle);
    if (!is_unresolved(handle, result) || strncasecmp(route->proxy, "socks5:", strlen("socks5:")) != 0)
        return result;
    AUTO_FREE char *by_name = format("socks5h%s", strchr(route->proxy, ':'));
    return SET(PROXY, by_name) ? curl_easy_perform(handle) : result;
}

Outcome forward(const Route *route, const Secret *secret, const Request *request, int client)
{
    Transfer transfer = {.secret = secret, .request = request, .client = client};
    CURL *handle = take_handle();
    struct curl_slist *headers = make_headers(route, secret, request);
    buf_text(&transfer.held, "");
    const bool is_set = handle && headers && set_options(handle, route, &transfer) && SET(HTTPHEADER, headers);
    conclude(route, &transfer, is_set ? perform(handle, route) : CURLE_FAILED_INIT);
    if (handle)
        keep_handle(handle);
    curl_slist_free_all(headers);
    buf_free(&transfer.head);
    buf_free(&transfer.held);
    return transfer.outcome;
}
