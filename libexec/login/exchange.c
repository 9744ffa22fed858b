/* The OAuth refresh request. libcurl takes the site proxy from https_proxy. */
#include <curl/curl.h>
#include <stdlib.h>

#include "credential/trust.h"
#include "login.h"

enum { CONNECT_S = 15, ANSWER_S = 120, ANSWER_MAX = 256 * 1024, HTTP_OK = 200 };

/* The file of certificates to trust, or NULL for libcurl's own. */
static const char *authorities;

void exchange_prepare(void)
{
    /* When the helper is run by hand, the usual variable counts. */
    const char *usual = getenv(LOGIN_USUAL_VARIABLE) ? getenv(LOGIN_USUAL_VARIABLE) : getenv("SSL_CERT_FILE");
    AUTO_STRINGS Strings extra = split(getenv(LOGIN_EXTRA_VARIABLE), "\n");
    authorities =
        trusted_upstream(&(BrokerSettings){.usual_authorities = usual ? usual : "", .extra_authorities = extra});
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        die("login: libcurl cannot start");
}

static char *form_text(CURL *curl, json_t *fields)
{
    AUTO_BUF Buf text = {0};
    const char *name;
    json_t *value;
    json_object_foreach (fields, name, value) {
        char *coded = curl_easy_escape(curl, json_string_value(value), 0);
        buf_format(&text, "%s%s=%s", text.size ? "&" : "", name, coded ? coded : "");
        curl_free(coded);
    }
    return buf_take(&text);
}

static char *request_body(CURL *curl, const Provider *provider, const char *refresh_token)
{
    AUTO_JSON json_t *fields = json_pack("{ss ss}", "grant_type", "refresh_token", "refresh_token", refresh_token);
    if (json_object_update(fields, provider->client) < 0)
        die("out of memory");
    return provider->posts_form ? form_text(curl, fields) : document_text(fields);
}

static size_t take_answer(const char *bytes, size_t size, size_t count, void *answer)
{
    buf_add(answer, bytes, size * count);
    return ((Buf *)answer)->size <= ANSWER_MAX ? size * count : 0;
}

/* libcurl calls this about once a second. */
static int keep_lock(void *lock, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    store_lock_renew(lock);
    return 0;
}

/* No redirect is followed, so the token goes only to the shipped URL. */
static CURLcode post(CURL *curl, const Provider *provider, const char *body, const Lock *held, Buf *answer)
{
    struct curl_slist *headers =
        provider->posts_form ? NULL : curl_slist_append(NULL, "Content-Type: application/json");
    const bool is_refused =
        curl_easy_setopt(curl, CURLOPT_URL, provider->token_url) || curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body) ||
        curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers) ||
        curl_easy_setopt(curl, CURLOPT_USERAGENT, "agent-sandbox/" VERSION) ||
        curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L) ||
        curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S) ||
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)ANSWER_S) ||
        curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_answer) ||
        curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer) || curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L) ||
        curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, keep_lock) ||
        curl_easy_setopt(curl, CURLOPT_XFERINFODATA, held) ||
        (authorities && curl_easy_setopt(curl, CURLOPT_CAINFO, authorities));
    const CURLcode result = is_refused ? CURLE_FAILED_INIT : curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return result;
}

/* The reason never quotes the answer, which might repeat the token. */
json_t *exchange(const Provider *provider, const char *refresh_token, const Lock *held, Error *error)
{
    CURL *curl = curl_easy_init();
    if (!curl)
        die("login: libcurl cannot start");
    AUTO_FREE char *body = request_body(curl, provider, refresh_token);
    AUTO_BUF Buf text = {0};
    long status = 0;
    const CURLcode result = post(curl, provider, body, held, &text);
    (void)curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status); /* 0 counts as a failure */
    curl_easy_cleanup(curl);
    json_t *answer = result == CURLE_OK && status == HTTP_OK && text.size ? parse_object(text.data) : NULL;
    if (result != CURLE_OK)
        fail(error, "cannot refresh the login at %s: %s", provider->token_url, curl_easy_strerror(result));
    else if (!answer)
        fail(error, "%s did not refresh the login (status %ld); if that goes on, log in again outside the jail",
             provider->token_url, status);
    return answer;
}
