#include "upstream.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/system.h"
#include "net/lookup.h"
#include "net/site_proxy.h"
#include "remote/protocol.h"
#include "settings.h"

enum { CONNECT_S = 30, SILENCE_S = 900, ANSWER_MAX = 8 * 1024 * 1024, IDLE_MAX = 16, RECEIVE_BYTES = 256 * 1024 };

typedef struct {
    CURL *handle;
    const Outgoing *request;
    Outcome *outcome;
    Problem *problem;
    Target target;
    size_t sent_of_start;
} Transfer;

/* Each keeps its connections open for a later request. */
static struct {
    pthread_mutex_t lock;
    CURL *handles[IDLE_MAX];
    size_t count;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

void upstream_prepare(void)
{
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        die("git-relay: libcurl cannot start");
}

static CURL *take_handle(void)
{
    pthread_mutex_lock(&idle.lock);
    CURL *handle = idle.count ? idle.handles[--idle.count] : curl_easy_init();
    pthread_mutex_unlock(&idle.lock);
    return handle;
}

static void keep_handle(CURL *handle)
{
    curl_easy_reset(handle);
    pthread_mutex_lock(&idle.lock);
    if (idle.count < IDLE_MAX)
        idle.handles[idle.count++] = handle;
    else
        curl_easy_cleanup(handle);
    pthread_mutex_unlock(&idle.lock);
}

char *origin_of(const char *url)
{
    const size_t scheme =
        starts_with(url, "https://") || starts_with(url, "http://") ? strcspn(url, ":") + strlen("://") : 0;
    return xstrndup(url, scheme ? scheme + strcspn(url + scheme, "/?#") : 0);
}

static bool find_target(const char *url, Target *target)
{
    AUTO_FREE char *origin = origin_of(url);
    if (!*origin || !target_parse(strchr(origin, '/') + strlen("//"), target))
        return false;
    target->port = target->port ? target->port : starts_with(url, "https:") ? HTTPS_PORT : HTTP_PORT;
    return true;
}

static const char *first_variable(const Strings *names)
{
    FOR_EACH (name, names)
        if (env_nonempty(*name))
            return env_nonempty(*name);
    return "";
}

/* NETWORK_UPSTREAM_PROXY, or else what git would use. Empty for none. */
static const char *choose_proxy(const Outgoing *request, const Target *target)
{
    const RelaySettings *settings = settings_now();
    const bool is_secure = starts_with(request->url, "https:");
    if (settings->has_site_proxy)
        return site_proxy_is_skipped(&settings->no_proxy, target) ? ""
               : is_secure                                        ? settings->https_proxy
                                                                  : settings->http_proxy;
    AUTO_STRINGS Strings exempt = split(first_variable(WORDS("no_proxy", "NO_PROXY")), ", ");
    const char *configured = env_get(request->options, "http.proxy");
    if (no_proxy_covers(&exempt, target))
        return "";
    return configured  ? configured
           : is_secure ? first_variable(WORDS("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"))
                       : first_variable(WORDS("http_proxy", "all_proxy", "ALL_PROXY"));
}

/* The rules are asked about the very address that is dialled, whatever the name resolved to before. */
static curl_socket_t open_checked(void *context, curlsocktype purpose, struct curl_sockaddr *to)
{
    (void)purpose;
    Transfer *transfer = context;
    Target target = transfer->target;
    target.address = socket_address_host((const void *)&to->addr);
    target.has_address = true;
    if (host_is_allowed(settings_now(), &target, transfer->request->uploads, &transfer->problem->why))
        return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
    refuse_by_policy(transfer->problem);
    return CURL_SOCKET_BAD;
}

static size_t give_body(char *out, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    Incoming *body = transfer->request->body;
    const size_t gathered = MIN(one * size, body->start.size - transfer->sent_of_start);
    memcpy(out, body->start.data + transfer->sent_of_start, gathered);
    transfer->sent_of_start += gathered;
    const ssize_t got = gathered ? (ssize_t)gathered : request_read_body(body, out, one * size);
    return got < 0 ? CURL_READFUNC_ABORT : (size_t)got;
}

static char *text_info(CURL *handle, CURLINFO what)
{
    const char *text = NULL;
    return curl_easy_getinfo(handle, what, &text) == CURLE_OK && text ? xstrdup(text) : NULL;
}

static void note_head(const Transfer *transfer)
{
    Outcome *outcome = transfer->outcome;
    if (!outcome->status && curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &outcome->status) == CURLE_OK)
        outcome->type = text_info(transfer->handle, CURLINFO_CONTENT_TYPE);
}

static bool is_streamed(const Transfer *transfer)
{
    const Outcome *outcome = transfer->outcome;
    const char *expect = transfer->request->expect;
    return transfer->request->client >= 0 && outcome->status == 200 &&
           (!expect || (outcome->type && starts_with(outcome->type, expect)));
}

/* None of the server's headers reaches the jail. A size of 0 ends the body. */
static bool send_chunk(const Transfer *transfer, const char *bytes, size_t size)
{
    const Outgoing *request = transfer->request;
    AUTO_BUF Buf out = {0};
    if (!transfer->outcome->has_begun)
        buf_format(&out,
                   "HTTP/1.1 200 OK\r\nContent-Type: %s\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n",
                   request->expect ? request->expect : "application/octet-stream");
    transfer->outcome->has_begun = true;
    buf_format(&out, "%zx\r\n", size);
    buf_add(&out, bytes, size);
    buf_text(&out, "\r\n");
    return write_all(request->client, out.data, out.size);
}

static size_t take_answer(char *bytes, size_t one, size_t size, void *context)
{
    const Transfer *transfer = context;
    Outcome *outcome = transfer->outcome;
    note_head(transfer);
    outcome->received += (int64_t)(one * size);
    if (is_streamed(transfer))
        return !size || send_chunk(transfer, bytes, one * size) ? size : 0;
    buf_add(&outcome->answer, bytes, one * size);
    return outcome->answer.size <= ANSWER_MAX ? size : 0;
}

static int has_client_left(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    const int client = ((const Transfer *)context)->request->client;
    return client >= 0 && wait_ready(client, POLLRDHUP, 0);
}

/* A header with no value stops libcurl from adding that header itself. */
static struct curl_slist *make_headers(const Outgoing *request)
{
    const char *extra = request->with_login ? env_get(request->options, "http.extraheader") : NULL;
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    FOR_EACH (option, request->options)
        if (starts_with(*option, "header="))
            headers = curl_slist_append(headers, *option + strlen("header="));
    if (extra && *extra)
        headers = curl_slist_append(headers, extra);
    if (request->body && !request->body->has_ended && request->body->chunked)
        headers = curl_slist_append(headers, "Transfer-Encoding: chunked");
    return headers;
}

#define SET(option, value) (curl_easy_setopt(handle, CURLOPT_##option, value) == CURLE_OK)
#define SET_IF_GIVEN(option, key) (!env_get(options, key) || SET(option, env_get(options, key)))

static bool set_body(CURL *handle, Transfer *transfer)
{
    const Outgoing *request = transfer->request;
    const Incoming *body = request->body;
    if (request->text)
        return SET(POSTFIELDS, request->text);
    if (!body || body->has_ended)
        return !body || (SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->start.size) && SET(POSTFIELDS, body->start.data));
    return SET(POST, 1L) && SET(READFUNCTION, give_body) && SET(READDATA, transfer) &&
           SET(POSTFIELDSIZE_LARGE, body->chunked ? (curl_off_t)-1 : (curl_off_t)body->length);
}

static bool set_login_from_url(CURL *handle, const char *login)
{
    char *decoded = curl_easy_unescape(handle, login, 0, NULL);
    const bool is_set = decoded && SET(USERPWD, decoded);
    curl_free(decoded);
    return is_set;
}

static bool set_login(CURL *handle, const Strings *options)
{
    const char *from_url = env_get(options, "userinfo");
    const bool has_password = env_get(options, "password");
    return SET_IF_GIVEN(SSLCERT, "http.sslcert") && SET_IF_GIVEN(SSLKEY, "http.sslkey") &&
           (has_password
                ? SET_IF_GIVEN(USERNAME, "username") && SET_IF_GIVEN(PASSWORD, "password")
                : (!from_url || set_login_from_url(handle, from_url)) && SET(NETRC, (long)CURL_NETRC_OPTIONAL));
}

/* Some servers offer git's protocol only to a client that is named git. */
static bool set_options(CURL *handle, Transfer *transfer)
{
    const Outgoing *request = transfer->request;
    const Strings *options = request->options;
    const char *proxy = choose_proxy(request, &transfer->target);
    return SET(URL, request->url) && SET(CUSTOMREQUEST, request->method) &&
           SET(USERAGENT, "git/agent-sandbox-" VERSION) && SET(PROXY, proxy) && SET(NOPROXY, "") &&
           (*proxy || (SET(OPENSOCKETFUNCTION, open_checked) && SET(OPENSOCKETDATA, transfer))) &&
           SET_IF_GIVEN(CAINFO, "http.sslcainfo") && SET_IF_GIVEN(CAPATH, "http.sslcapath") &&
           (!request->with_login || set_login(handle, options)) && SET(NOSIGNAL, 1L) && SET(ACCEPT_ENCODING, "") &&
           SET(BUFFERSIZE, (long)RECEIVE_BYTES) && SET(CONNECTTIMEOUT, (long)CONNECT_S) && SET(LOW_SPEED_LIMIT, 1L) &&
           SET(LOW_SPEED_TIME, (long)SILENCE_S) && SET(WRITEFUNCTION, take_answer) && SET(WRITEDATA, transfer) &&
           SET(XFERINFOFUNCTION, has_client_left) && SET(XFERINFODATA, transfer) && SET(NOPROGRESS, 0L) &&
           set_body(handle, transfer);
}

/* A refused address is no fault if another one of the host has answered. */
static bool conclude(Transfer *transfer, CURLcode result)
{
    char text[TARGET_TEXT_SIZE];
    Problem *problem = transfer->problem;
    if (result == CURLE_COULDNT_CONNECT && problem->is_policy)
        return false;
    *problem = (Problem){0};
    if (result != CURLE_OK)
        return fail(&problem->why, "%s: %s", target_text(&transfer->target, text), curl_easy_strerror(result));
    note_head(transfer);
    transfer->outcome->location = text_info(transfer->handle, CURLINFO_REDIRECT_URL);
    /* libcurl writes our own login into it. */
    free(transfer->outcome->location ? url_take_login(transfer->outcome->location) : NULL);
    return !is_streamed(transfer) || send_chunk(transfer, "", 0) || fail(&problem->why, "git left before the end");
}

bool upstream_run(const Outgoing *request, Outcome *outcome, Problem *problem)
{
    Transfer transfer = {.request = request, .outcome = outcome, .problem = problem};
    outcome_free(outcome);
    buf_text(&outcome->answer, "");
    if (!find_target(request->url, &transfer.target))
        return fail(&problem->why, "the server has named an address that is not an HTTP URL");
    /* open_checked is not asked about a connection that was kept open, nor about one through a proxy. */
    const RelaySettings *settings = settings_now();
    const bool by_address = filter_names_addresses(&settings->rules) || filter_names_addresses(&settings->read_only);
    if (!(by_address ? addresses_are_allowed : host_is_allowed)(settings, &transfer.target, request->uploads,
                                                                &problem->why))
        return refuse_by_policy(problem);
    CURL *handle = transfer.handle = take_handle();
    struct curl_slist *headers = make_headers(request);
    const bool is_set = handle && headers && set_options(handle, &transfer) && SET(HTTPHEADER, headers);
    const bool is_whole = conclude(&transfer, is_set ? curl_easy_perform(handle) : CURLE_FAILED_INIT);
    if (handle)
        keep_handle(handle);
    curl_slist_free_all(headers);
    return is_whole;
}

void outcome_free(Outcome *outcome)
{
    free(outcome->type);
    free(outcome->location);
    buf_free(&outcome->answer);
    *outcome = (Outcome){0};
}
