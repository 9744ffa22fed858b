#include "forward.h"

#include <netinet/tcp.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aws.h"
#include "base/system.h"
#include "key.h"
#include "net/listener.h"

enum { BUFFER_SIZE = 256 * 1024, BULK_SIZE = 8192, CLIENT_CHECK_MS = 50, NO_CONTENT = 204, NOT_MODIFIED = 304 };

/* The head of the upstream's answer, as far as it has arrived. */
typedef struct {
    long status;
    Buf text;              /* for the client, without its framing */
    char *length;          /* its Content-Length header, or NULL */
    bool has_other_length; /* that header does not count what the client gets */
} Head;

typedef struct {
    const Secret *secret;
    Request *request;
    uint64_t sent; /* of the body */
    bool may_repeat;
    char *new_key; /* to repeat the request with */
    Head head;
    bool is_chunked; /* towards the client */
    Buf held;
    size_t ready; /* that much of `held` is scrubbed, and cannot be the start of a secret */
    bool is_corked;
    int64_t next_check;
    Outcome outcome;
} Transfer;

/* Idle libcurl handles. Each keeps its upstream connections open for later requests. */
static struct {
    pthread_mutex_t lock;
    LIST(CURL *) handles;
} idle = {.lock = PTHREAD_MUTEX_INITIALIZER};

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

static void head_free(Head *head)
{
    buf_free(&head->text);
    free(head->length);
    *head = (Head){0};
}

static bool can_start_again(const Transfer *transfer)
{
    return transfer->request->read == transfer->request->body.size;
}

/* The key is renewed even if this request cannot be repeated, so that the client's own next try gets the new one. */
static bool wants_repeat(Transfer *transfer)
{
    const Secret *secret = transfer->secret;
    const Head *head = &transfer->head;
    const bool is_refused = head->status == UNAUTHORIZED || aws_refuses_keys(head->status, head->text.data);
    if (!is_refused || !transfer->may_repeat || !secret->route)
        return false;
    AUTO_FREE char *key = key_instead_of(secret->route, secret->key);
    transfer->new_key = can_start_again(transfer) ? take_pointer(&key) : NULL;
    return transfer->new_key;
}

static bool send_head(Transfer *transfer)
{
    Head *head = &transfer->head;
    Request *request = transfer->request;
    const bool has_body = !equal(request->method, "HEAD") && head->status != NO_CONTENT && head->status != NOT_MODIFIED;
    const bool has_length = head->length && !head->has_other_length;
    transfer->outcome.status = head->status;
    transfer->is_chunked = has_body && !has_length && !request->is_old;
    request->closes |= !request->has_ended;
    buf_format(&head->text, "%s%s%s\r\n", has_length ? head->length : "",
               transfer->is_chunked ? "Transfer-Encoding: chunked\r\n" : "",
               request->closes ? "Connection: close\r\n" : "");
    secret_scrub(transfer->secret, head->text.data, head->text.size);
    return client_write(request->client, head->text.data, head->text.size);
}

static void take_status_line(Head *head, const char *line)
{
    char *phrase;
    head_free(head);
    head->status = strtol(line + strcspn(line, " "), &phrase, 10);
    buf_format(&head->text, "HTTP/1.1 %ld %s\r\n", head->status, phrase + strspn(phrase, " "));
}

static void take_header(Head *head, const char *line, bool decodes)
{
    const bool is_decoded = decodes && http_header_value(line, "Content-Encoding");
    head->has_other_length |= is_decoded || http_header_value(line, "Transfer-Encoding");
    if (http_header_value(line, "Content-Length") && !head->length)
        head->length = format("%s\r\n", line);
    else if (is_end_to_end(line) && !is_decoded)
        buf_format(&head->text, "%s\r\n", line);
}

static size_t on_header(char *bytes, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    AUTO_FREE char *line = trimmed(bytes, one * size);
    if (transfer->outcome.status)
        return size;
    if (starts_with(line, "HTTP/"))
        take_status_line(&transfer->head, line);
    else if (*line)
        take_header(&transfer->head, line, transfer->secret->spellings.count);
    else if (transfer->head.status >= 200)
        return !wants_repeat(transfer) && send_head(transfer) ? size : 0;
    return size;
}

/* A size of 0 ends a chunked body. */
static bool send_part(const Transfer *transfer, const char *bytes, size_t size)
{
    Client *client = transfer->request->client;
    if (!transfer->is_chunked)
        return client_write(client, bytes, size);
    AUTO_BUF Buf chunk = {0};
    buf_format(&chunk, "%zx\r\n", size);
    buf_add(&chunk, bytes, size);
    buf_text(&chunk, "\r\n");
    return client_write(client, chunk.data, chunk.size);
}

/* In a bulk download, full packets save a wake-up of the client for each TLS record. A failure only costs speed. */
static void cork(Transfer *transfer, bool is_wanted)
{
    if (transfer->is_corked != is_wanted)
        (void)set_socket_option(transfer->request->client->socket, IPPROTO_TCP, TCP_CORK, is_wanted);
    transfer->is_corked = is_wanted;
}

static bool send_held(Transfer *transfer, size_t size)
{
    Buf *held = &transfer->held;
    if (!size)
        return true;
    const bool is_sent = send_part(transfer, held->data, size);
    held->size -= size;
    transfer->ready -= size;
    memmove(held->data, held->data + size, held->size);
    return is_sent;
}

/* A bulk download goes out in whole TLS records, and on_progress sends the rest when the upstream pauses. */
static size_t on_body(char *bytes, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    Buf *held = &transfer->held;
    cork(transfer, transfer->is_corked || size >= BULK_SIZE);
    buf_add(held, bytes, one * size);
    transfer->outcome.received += size;
    transfer->ready =
        held->size - secret_scrub(transfer->secret, held->data + transfer->ready, held->size - transfer->ready);
    const size_t rest = transfer->is_corked ? transfer->ready % SSL3_RT_MAX_PLAIN_LENGTH : 0;
    return send_held(transfer, transfer->ready - rest) ? size : 0;
}

static size_t on_read(char *bytes, size_t one, size_t size, void *context)
{
    Transfer *transfer = context;
    const Buf *start = &transfer->request->body;
    ssize_t part = (ssize_t)MIN(one * size, start->size - MIN(transfer->sent, start->size));
    if (part)
        memcpy(bytes, start->data + transfer->sent, (size_t)part);
    else
        part = read_body(transfer->request, bytes, one * size);
    transfer->sent += (size_t)MAX(part, 0);
    return part < 0 ? CURL_READFUNC_ABORT : (size_t)part;
}

/* libcurl starts again if the upstream has closed a connection that was kept open. */
static int on_seek(void *context, curl_off_t offset, int origin)
{
    Transfer *transfer = context;
    if (offset || origin != SEEK_SET || !can_start_again(transfer))
        return CURL_SEEKFUNC_CANTSEEK;
    transfer->sent = 0;
    return CURL_SEEKFUNC_OK;
}

/*
 * libcurl calls this after each round of reading. It aborts the transfer when the client disconnects, because the
 * provider would go on generating and charging.
 */
static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    Transfer *transfer = context;
    if (!send_held(transfer, transfer->ready))
        return 1;
    cork(transfer, false);
    if (now_ms() < transfer->next_check)
        return 0;
    transfer->next_check = now_ms() + CLIENT_CHECK_MS;
    return wait_ready(transfer->request->client->socket, POLLRDHUP, 0);
}

/* To libcurl, "Name:" means that it must not add that header itself, and "Name;" is a header with no value. */
static struct curl_slist *make_headers(const Request *request, const Secret *secret)
{
    AUTO_STRINGS Strings lines = upstream_headers(request, secret);
    FOR_EACH (line, &lines) {
        char *colon = strchr(*line, ':');
        if (colon && !colon[1 + strspn(colon + 1, " \t")])
            memcpy(colon, ";", sizeof ";");
    }
    if (!request_header(request, "Accept"))
        strings_add(&lines, "Accept:");
    struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
    for (size_t i = 0; headers && i < lines.count; i++)
        if (!curl_slist_append(headers, lines.items[i]))
            curl_slist_free_all(take_pointer(&headers));
    return headers;
}

static bool set_body(CURL *handle, Transfer *transfer)
{
    const Request *request = transfer->request;
    const curl_off_t size = request->has_ended ? (curl_off_t)request->read
                            : request->chunked ? -1
                                               : (curl_off_t)request->length;
    return SET(UPLOAD, 1L) && SET(INFILESIZE_LARGE, size) && SET(READFUNCTION, on_read) && SET(READDATA, transfer) &&
           SET(SEEKFUNCTION, on_seek) && SET(SEEKDATA, transfer);
}

/* An answer that is to be scrubbed is decoded, in case the upstream compresses it unasked. */
static bool set_options(CURL *handle, Transfer *transfer)
{
    const Request *request = transfer->request;
    return (transfer->secret->spellings.count ? SET(ACCEPT_ENCODING, "identity") : SET(HTTP_CONTENT_DECODING, 0L)) &&
           SET(BUFFERSIZE, (long)BUFFER_SIZE) && SET(HEADERFUNCTION, on_header) && SET(HEADERDATA, transfer) &&
           SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, transfer) && SET(XFERINFOFUNCTION, on_progress) &&
           SET(XFERINFODATA, transfer) && SET(NOPROGRESS, 0L) && SET(CUSTOMREQUEST, request->method) &&
           (equal(request->method, "HEAD") ? SET(NOBODY, 1L) : !request->has_body || set_body(handle, transfer));
}

static void conclude(const Upstream *upstream, Transfer *transfer, CURLcode result)
{
    Outcome *outcome = &transfer->outcome;
    const bool has_answered = outcome->status;
    if (result == CURLE_OK && has_answered) {
        outcome->is_whole = (!transfer->held.size || send_part(transfer, transfer->held.data, transfer->held.size)) &&
                            send_part(transfer, "", 0);
        return;
    }
    note_failure(outcome, upstream, result);
    if (transfer->request->has_failed && !has_answered)
        *outcome = malformed_body();
    if (!has_answered)
        answer_problem(transfer->request->client, transfer->request, outcome);
}

static void attempt(const Upstream *upstream, Transfer *transfer)
{
    CURL *handle = take_handle();
    struct curl_slist *headers = make_headers(transfer->request, transfer->secret);
    const bool is_set = handle && headers && set_options(handle, transfer) && SET(HTTPHEADER, headers);
    const CURLcode result = upstream_perform(is_set ? handle : NULL, upstream, transfer->request->target);
    cork(transfer, false);
    if (handle)
        keep_handle(handle);
    if (!transfer->new_key)
        conclude(upstream, transfer, result);
    curl_slist_free_all(headers);
    head_free(&transfer->head);
    buf_free(&transfer->held);
}

Outcome forward(const Upstream *upstream, const Secret *secret, Request *request)
{
    Transfer first = {.secret = secret, .request = request, .may_repeat = true};
    attempt(upstream, &first);
    if (!first.new_key)
        return first.outcome;
    AUTO_SECRET Secret renewed = {0};
    Transfer second = {.secret = &renewed, .request = request};
    /* This request has been given a key before, so it takes another. */
    (void)secret_make(secret->route, first.new_key, request, &renewed, &(Error){0});
    scrub_proxy_password(upstream, &renewed);
    attempt(upstream, &second);
    return second.outcome;
}
