#include "aws.h"

#include <stdatomic.h>

#include "sigv4.h"

#define HASH_HEADER "X-Amz-Content-Sha256"

/* Bedrock itself takes at most 25 MB. */
enum { BODY_MAX = 32 << 20, ALL_BODIES_MAX = 256 << 20, STEP = 16 << 10, TOO_LARGE = 413, UNAVAILABLE = 503 };

static atomic_size_t all_held;

bool is_aws_key(const char *key)
{
    return starts_with(key, AWS_KEYS_MARK);
}

bool is_signed_by(const char *line, const char *stand_in)
{
    const char *value = http_header_value(line, "Authorization");
    return value && sigv4_is_by(value, stand_in);
}

bool aws_read_body(Request *request, size_t *held, Outcome *failure)
{
    while (!request->has_ended && !request_header(request, HASH_HEADER)) {
        char bytes[STEP];
        const ssize_t part = read_body(request, bytes, sizeof bytes);
        if (part < 0) {
            *failure = malformed_body();
            return false;
        }
        buf_add(&request->body, bytes, (size_t)part);
        *held += (size_t)part;
        const bool is_full = atomic_fetch_add(&all_held, (size_t)part) + (size_t)part > ALL_BODIES_MAX;
        if (is_full || request->body.size > BODY_MAX) {
            failure->status = is_full ? UNAVAILABLE : TOO_LARGE;
            return fail(&failure->problem,
                        "the key broker holds at most %d MiB of one request to sign it, and %d in all", BODY_MAX >> 20,
                        ALL_BODIES_MAX >> 20);
        }
    }
    return true;
}

void aws_release(const size_t *held)
{
    atomic_fetch_sub(&all_held, *held);
}

/* As libcurl will send it, which is without the scheme's usual port. */
static char *host_header(const Route *route, const Request *request)
{
    Target host = request->client->host;
    const bool is_secure = request->client->tls || starts_with(route->origin, "https:");
    if (!request->client->tls && !origin_target(route->origin, &host))
        return xstrdup("");
    AUTO_FREE char *origin = target_origin(&host, is_secure);
    return xstrdup(strchr(origin, '/') + strlen("//"));
}

bool aws_sign(Secret *secret, const Request *request, Error *error)
{
    const char *keys = secret->key + strlen(AWS_KEYS_MARK), *given_hash = request_header(request, HASH_HEADER);
    AUTO_FREE char *host = host_header(secret->route, request);
    AUTO_STRINGS Strings headers = {0};
    AUTO_STRINGS Strings parts = split(strchr(keys, ':'), ":");
    char hash[SHA256_TEXT_SIZE];
    sigv4_hash(request->body.size ? request->body.data : "", request->body.size, hash);
    strings_add_all(&headers, request->headers.items);
    if (!sigv4_sign(keys, &(SignedRequest){request->method, request->target, host, given_hash ? given_hash : hash},
                    &headers, error))
        return false;
    FOR_EACH (line, &headers)
        if (http_header_value(*line, "Authorization") || http_header_value(*line, "X-Amz-Security-Token"))
            strings_add(&secret->headers, *line);
    strings_add_all(&secret->spellings, parts.items);
    /* An echoed signature would work from anywhere, at the time that the jail has put in the request. */
    strings_add(&secret->spellings, strrchr(headers.items[headers.count - 1], '=') + 1);
    return true;
}

bool aws_refuses_keys(long status, const char *head)
{
    return status == FORBIDDEN && (strcasestr(head, "\nx-amzn-ErrorType: ExpiredToken") ||
                                   strcasestr(head, "\nx-amzn-ErrorType: UnrecognizedClient"));
}
