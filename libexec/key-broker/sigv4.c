#include "sigv4.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "http/request.h"
#include "net/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
#define ID_START ALGORITHM " Credential="
#define TOKEN_HEADER "x-amz-security-token"

enum { SCOPE_DAY, SCOPE_REGION, SCOPE_SERVICE, SCOPE_END, SCOPE_PARTS };
enum { KEY_ID, KEY_SECRET, KEY_TOKEN };

bool sigv4_is_by(const char *authorization, const char *id)
{
    const char *given = starts_with(authorization, ID_START) ? authorization + strlen(ID_START) : NULL;
    return given && starts_with(given, id) && given[strlen(id)] == '/';
}

static void spell(const uint8_t digest[SHA256_DIGEST_LENGTH], char out[SHA256_TEXT_SIZE])
{
    for (size_t i = 0; i < SHA256_DIGEST_LENGTH; i++)
        snprintf(out + 2 * i, 3, "%02x", digest[i]);
}

void sigv4_hash(const void *bytes, size_t size, char out[SHA256_TEXT_SIZE])
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!EVP_Digest(bytes, size, digest, NULL, EVP_sha256(), NULL))
        die("key-broker: OpenSSL cannot compute SHA-256");
    spell(digest, out);
}

/* Makes `key` the HMAC of `text` under `key`. */
static void chain(Buf *key, const char *text)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    if (!HMAC(EVP_sha256(), key->data, (int)key->size, (const uint8_t *)text, strlen(text), digest, NULL))
        die("key-broker: OpenSSL cannot compute an HMAC");
    buf_free(key);
    buf_add(key, digest, sizeof digest);
}

static void add_encoded(Buf *out, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)bytes[i];
        buf_format(out, byte && (isalnum(byte) || strchr("-._~", byte)) ? "%c" : "%%%02X", byte);
    }
}

/* Every service but S3 tidies the path, and encodes it a second time: the %3A in a model's id is signed as %253A. */
static void add_path(Buf *out, const char *target, bool is_s3)
{
    AUTO_FREE char *path = xstrndup(target, strcspn(target, "?"));
    AUTO_STRINGS Strings parts = split(is_s3 ? NULL : path, "/");
    FOR_EACH (part, &parts) {
        buf_text(out, equal(*part, ".") ? "" : "/");
        add_encoded(out, *part, equal(*part, ".") ? 0 : strlen(*part));
    }
    buf_text(out, is_s3 ? path : ends_with(path, "/") ? "/" : "");
}

static void add_encoded_once(Buf *out, const char *text, size_t length)
{
    AUTO_BUF Buf plain = percent_decoded(text, length);
    add_encoded(out, plain.data, plain.size);
}

/* Until they are sorted, a blank stands for each '=', because it comes before every character of a name. */
static void add_query(Buf *out, const char *target)
{
    AUTO_STRINGS Strings given = split(strchr(target, '?') ? strchr(target, '?') + 1 : NULL, "&");
    AUTO_STRINGS Strings pairs = {0};
    FOR_EACH (pair, &given) {
        const char *sign = strchrnul(*pair, '='), *value = sign + (*sign == '=');
        Buf encoded = {0};
        add_encoded_once(&encoded, *pair, (size_t)(sign - *pair));
        buf_text(&encoded, " ");
        add_encoded_once(&encoded, value, strlen(value));
        strings_take(&pairs, buf_take(&encoded));
    }
    strings_sort(&pairs);
    AUTO_FREE char *joined = strings_join(&pairs, "&"), *query = replaced(joined, " ", "=");
    buf_text(out, query);
}

/* The values of all headers of that name, as they are signed. */
static char *header_value(const Strings *headers, const char *name)
{
    AUTO_STRINGS Strings values = {0};
    FOR_EACH (line, headers) {
        const char *value = http_header_value(*line, name);
        AUTO_STRINGS Strings words = split(value, " \t");
        if (value)
            strings_take(&values, strings_join(&words, " "));
    }
    return strings_join(&values, ",");
}

/* Those that AWS requires. The broker may change others on the way. */
static Strings names_to_sign(const Strings *headers)
{
    Strings names = {0};
    strings_add(&names, "host");
    FOR_EACH (line, headers) {
        AUTO_FREE char *name = xstrndup(*line, strcspn(*line, ":"));
        for (char *letter = name; *letter; letter++)
            *letter = (char)tolower((unsigned char)*letter);
        if (starts_with(name, "x-amz-") || equal(name, "content-type"))
            strings_add_once(&names, name);
    }
    strings_sort(&names);
    return names;
}

static void hash_request(const SignedRequest *request, const Strings *headers, const Strings *names, bool is_s3,
                         char hash[SHA256_TEXT_SIZE])
{
    AUTO_BUF Buf text = {0};
    buf_format(&text, "%s\n", request->method);
    add_path(&text, request->target, is_s3);
    buf_text(&text, "\n");
    add_query(&text, request->target);
    FOR_EACH (name, names) {
        AUTO_FREE char *value = equal(*name, "host") ? xstrdup(request->host) : header_value(headers, *name);
        buf_format(&text, "\n%s:%s", *name, value);
    }
    AUTO_FREE char *list = strings_join(names, ";");
    buf_format(&text, "\n\n%s\n%s", list, request->body_hash);
    sigv4_hash(text.data, text.size, hash);
}

/* DAY/REGION/SERVICE/aws4_request. The jail may choose these, because a signature holds only for the route's host. */
static Strings scope_in(const Strings *headers)
{
    AUTO_FREE char *authorization = header_value(headers, "authorization");
    const char *start = starts_with(authorization, ID_START) ? strchr(authorization, '/') : NULL;
    AUTO_FREE char *scope =
        start ? xstrndup(start, strspn(start, "abcdefghijklmnopqrstuvwxyz0123456789-_/")) : xstrdup("");
    return split(scope, "/");
}

static void drop_old_signature(Strings *headers)
{
    Strings kept = {0};
    FOR_EACH (line, headers)
        if (!http_header_value(*line, "authorization") && !http_header_value(*line, TOKEN_HEADER))
            strings_add(&kept, *line);
    strings_free(headers);
    *headers = kept;
}

static void sign_text(const char *secret, const Strings *scope, const char *text, char signature[SHA256_TEXT_SIZE])
{
    AUTO_BUF Buf key = {0};
    buf_format(&key, "AWS4%s", secret);
    FOR_EACH (part, scope)
        chain(&key, *part);
    chain(&key, text);
    spell((const uint8_t *)key.data, signature);
}

bool sigv4_sign(const char *key, const SignedRequest *request, Strings *headers, Error *error)
{
    AUTO_STRINGS Strings keys = split(key, ":");
    AUTO_STRINGS Strings scope = scope_in(headers);
    AUTO_FREE char *time = header_value(headers, "x-amz-date");
    if (keys.count <= KEY_SECRET)
        return fail(error, "the request is signed for AWS, but this route's key is not a pair of AWS keys");
    if (scope.count != SCOPE_PARTS || !starts_with(time, scope.items[SCOPE_DAY]))
        return fail(error, "the request's AWS signature has no valid scope, or no X-Amz-Date of the same day");
    drop_old_signature(headers);
    if (keys.count > KEY_TOKEN)
        strings_take(headers, format(TOKEN_HEADER ": %s", keys.items[KEY_TOKEN]));
    char hash[SHA256_TEXT_SIZE], signature[SHA256_TEXT_SIZE];
    AUTO_STRINGS Strings names = names_to_sign(headers);
    AUTO_FREE char *list = strings_join(&names, ";"), *place = strings_join(&scope, "/");
    hash_request(request, headers, &names, equal(scope.items[SCOPE_SERVICE], "s3"), hash);
    AUTO_FREE char *text = format(ALGORITHM "\n%s\n%s\n%s", time, place, hash);
    sign_text(keys.items[KEY_SECRET], &scope, text, signature);
    strings_take(headers, format("Authorization: " ID_START "%s/%s, SignedHeaders=%s, Signature=%s", keys.items[KEY_ID],
                                 place, list, signature));
    return true;
}
