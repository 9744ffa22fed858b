#include "secret.h"

#include <ctype.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "aws.h"

#define USUAL_HEADER "Authorization: Bearer {key}"

enum { SHORTEST_SCRUBBED = 8 };

/*
 * Without a HEADER, the key is put only in these. In a header of the jail's choice, a server might store it, or send it
 * back in a spelling that we would not know.
 */
static const char *const key_headers[] = {"X-Api-Key",    "Api-Key",       "X-Goog-Api-Key",
                                          "X-Auth-Token", "Private-Token", "X-Vault-Token"};
static const char *const schemes[] = {"", "Bearer ", "Token ", "Basic ", "ApiKey ", "Key "};

/* These compare in constant time, so that timing does not reveal the stand-in to another process. */
static bool is_secret(const char *text, size_t length, const char *secret)
{
    return length == strlen(secret) && CRYPTO_memcmp(text, secret, length) == 0;
}

static bool ends_in_secret(const char *text, const char *secret)
{
    const size_t length = MIN(strlen(text), strlen(secret));
    return is_secret(text + strlen(text) - length, length, secret);
}

/* USER:PASSWORD from basic authentication, if one of the two is the stand-in; else NULL. */
static char *login_with(const char *line, const char *stand_in)
{
    const char *value = http_header_value(line, "Authorization");
    AUTO_BUF Buf login = {0};
    if (!value || strncasecmp(value, "Basic ", strlen("Basic ")) != 0 ||
        !base64_decode(value + strlen("Basic "), &login))
        return NULL;
    const char *colon = strchr(login.data, ':');
    const bool has_it = colon && (is_secret(login.data, (size_t)(colon - login.data), stand_in) ||
                                  is_secret(colon + 1, strlen(colon + 1), stand_in));
    return has_it ? buf_take(&login) : NULL;
}

static bool bears(const char *line, const char *stand_in)
{
    AUTO_FREE char *login = login_with(line, stand_in);
    return login || ends_in_secret(line, stand_in) || is_signed_by(line, stand_in);
}

const char *stand_in_header(const Route *route, const Request *request)
{
    FOR_EACH (line, &request->headers)
        if (bears(*line, route->stand_in))
            return *line;
    return NULL;
}

/* Local model servers accept any word as a key. Scrubbing a short word would corrupt their answers. */
static void add_spelling(Secret *secret, const char *text)
{
    if (strlen(secret->key) >= SHORTEST_SCRUBBED)
        strings_add(&secret->spellings, text);
}

/* Of a whole login the password is secret. Some servers take a token as the user, with no password or a fixed one. */
static void add_login_secret(Secret *secret)
{
    const char *colon = strchr(secret->key, ':');
    if (!colon)
        return;
    const bool is_in_user = !colon[1] || equal(colon + 1, "x-oauth-basic");
    AUTO_FREE char *part = is_in_user ? xstrndup(secret->key, (size_t)(colon - secret->key)) : xstrdup(colon + 1);
    if (strlen(part) >= SHORTEST_SCRUBBED)
        add_spelling(secret, part);
}

/* A key with a colon is a whole login. Otherwise it takes the stand-in's place in `login`. */
static char *encode_login(Secret *secret, const char *login)
{
    AUTO_FREE char *real =
        strchr(secret->key, ':') ? xstrdup(secret->key) : replaced(login, secret->route->stand_in, secret->key);
    char *encoded = base64(real, strlen(real));
    add_spelling(secret, encoded);
    return encoded;
}

static void add_from_pattern(Secret *secret, const char *pattern, const char *login)
{
    AUTO_FREE char *basic = encode_login(secret, login);
    AUTO_FREE char *half_done = replaced(pattern, "{basic}", basic);
    strings_take(&secret->headers, replaced(half_done, "{key}", secret->key));
}

static bool is_usual_place(const char *line, const char *stand_in)
{
    const char *value = http_header_value(line, "Authorization");
    for (size_t i = 0; value && i < COUNT(schemes); i++)
        if (strncasecmp(value, schemes[i], strlen(schemes[i])) == 0 && equal(value + strlen(schemes[i]), stand_in))
            return true;
    for (size_t i = 0; i < COUNT(key_headers); i++)
        if ((value = http_header_value(line, key_headers[i])))
            return equal(value, stand_in);
    return false;
}

bool secret_make(const Route *route, char *key, const Request *request, Secret *secret, Error *error)
{
    const char *line = stand_in_header(route, request);
    AUTO_FREE char *login = login_with(line, route->stand_in);
    AUTO_FREE char *usual_login = format("x-access-token:%s", route->stand_in);
    *secret = (Secret){.route = route, .key = key};
    /* AWS keys are never sent, whatever the request asks for. */
    if (is_aws_key(key) != is_signed_by(line, route->stand_in))
        return fail(error, "the key of %s is %s", route->name,
                    is_aws_key(key) ? "a pair of AWS keys, so the request must be signed"
                                    : "a token, which cannot sign");
    if (is_aws_key(key))
        return aws_sign(secret, request, error);
    add_spelling(secret, key);
    add_login_secret(secret);
    if (*route->header || !request->client->tls)
        add_from_pattern(secret, *route->header ? route->header : USUAL_HEADER, usual_login);
    else if (login)
        add_from_pattern(secret, "Authorization: Basic {basic}", login);
    else if (is_usual_place(line, route->stand_in))
        strings_take(&secret->headers, replaced(line, route->stand_in, key));
    return secret->headers.count || fail(error, "the stand-in is in the header %.*s, where %s does not put its key",
                                         (int)strcspn(line, ":"), line, route->name);
}

void secret_free(Secret *secret)
{
    free(secret->key);
    strings_free(&secret->headers);
    strings_free(&secret->spellings);
    *secret = (Secret){0};
}

bool secret_replaces(const Secret *secret, const char *line)
{
    FOR_EACH (header, &secret->headers)
        if (strncasecmp(line, *header, strcspn(*header, ":") + 1) == 0)
            return true;
    return secret->route && (strstr(line, secret->route->stand_in) || bears(line, secret->route->stand_in));
}

/*
 * The number of bytes held back must not depend on the key's characters. Otherwise the jail could have guesses echoed,
 * and learn the key from the sizes of the chunks that it receives. No key has a control character.
 */
size_t secret_scrub(const Secret *secret, char *bytes, size_t size)
{
    char *const end = bytes + size;
    size_t longest = 0, doubtful = 0;
    FOR_EACH (spelling, &secret->spellings) {
        const size_t length = strlen(*spelling);
        for (char *at = bytes; (at = memmem(at, (size_t)(end - at), *spelling, length)); at += length)
            memset(at, '*', length);
        longest = MAX(longest, length);
    }
    while (doubtful + 1 < longest && doubtful < size && !iscntrl((uint8_t) * (end - doubtful - 1)))
        doubtful++;
    return doubtful;
}
