#include "token.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "credential/route.h"

enum { UNKNOWN = -1, LONGEST_S = 366 * 24 * 60 * 60 };

static int64_t lifetime_of(double seconds)
{
    return seconds <= 0 ? 0 : seconds >= LONGEST_S ? UNKNOWN : (int64_t)(seconds * 1000);
}

/* Seconds since 1970, or RFC 3339, such as 2026-01-31T12:00:00.5+01:00. */
static int64_t lifetime_until(const json_t *end)
{
    if (json_is_number(end))
        return lifetime_of(json_number_value(end) - (double)time(NULL));
    struct tm parts = {0}, zone = {0};
    const char *rest = json_is_string(end) ? strptime(json_string_value(end), "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest || !strptime(rest + strspn(rest, ".0123456789"), "%z", &zone))
        return UNKNOWN;
    return lifetime_of((double)(timegm(&parts) - zone.tm_gmtoff - time(NULL)));
}

static int64_t jwt_lifetime(const char *key)
{
    AUTO_STRINGS Strings parts = split(key, ".");
    AUTO_BUF Buf text = {0};
    json_t *claims = parts.count == 3 && base64_decode(parts.items[1], &text) ? json_loads(text.data, 0, NULL) : NULL;
    const int64_t lifetime = lifetime_until(json_object_get(claims, "exp"));
    json_decref(claims);
    return lifetime;
}

static const json_t *first_member(const json_t *object, const Strings *names)
{
    FOR_EACH (name, names)
        if (json_object_get(object, *name))
            return json_object_get(object, *name);
    return NULL;
}

static char *first_line(const char *text)
{
    return trimmed(text, strcspn(text, "\r\n"));
}

/* From what a credential_process prints. NULL for any other object. */
static char *aws_keys(const json_t *object)
{
    const char *id = json_string_value(json_object_get(object, "AccessKeyId"));
    const char *secret = json_string_value(json_object_get(object, "SecretAccessKey"));
    const char *token = json_string_value(json_object_get(object, "SessionToken"));
    return id && secret ? format(AWS_KEYS_MARK "%s:%s:%s", id, secret, token ? token : "") : NULL;
}

static Token object_token(const json_t *object)
{
    const json_t *token = first_member(object, WORDS("access_token", "accessToken", "token"));
    const json_t *seconds = json_object_get(object, "expires_in");
    const json_t *end = first_member(object, WORDS("expires_at", "expires_on", "expiry", "Expiration"));
    AUTO_FREE char *whole = aws_keys(object);
    if (!whole && !token)
        whole = json_dumps(object, JSON_COMPACT);
    return (Token){first_line(json_is_string(token) ? json_string_value(token)
                              : whole               ? whole
                                                    : ""),
                   json_is_number(seconds) ? lifetime_of(json_number_value(seconds)) : lifetime_until(end)};
}

Token token_parse(const char *output)
{
    json_t *parsed = json_loads(output, 0, NULL);
    Token token = json_is_object(parsed) ? object_token(parsed) : (Token){first_line(output), UNKNOWN};
    json_decref(parsed);
    if (token.lifetime_ms == UNKNOWN)
        token.lifetime_ms = jwt_lifetime(token.key);
    return token;
}
