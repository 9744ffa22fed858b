/* Reads and changes the JSON of a login file. It does no I/O. */
#include <stdlib.h>
#include <time.h>

#include "credential/route.h"
#include "login.h"

enum { TOKEN_MAX = 16 * 1024, USUAL_LIFETIME_S = 3600, LIFETIME_MAX_S = 10 * 366 * 24 * 3600, MS = 1000 };

/* 1 January 2100. A stand-in never expires, so the agent has no reason to refresh it. */
static const int64_t NEVER = 4102444800;

void json_release(json_t *const *value)
{
    json_decref(*value);
}

json_t *parse_object(const char *text)
{
    AUTO_JSON json_t *value = json_loads(text, 0, NULL);
    return json_is_object(value) ? json_incref(value) : NULL;
}

char *document_text(const json_t *document)
{
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2) | JSON_PRESERVE_ORDER | JSON_ENCODE_ANY);
    if (!text)
        die("out of memory");
    return format("%s\n", text);
}

static json_t *value_at(const json_t *object, const char *place)
{
    const char *slash = place ? strchr(place, '/') : NULL;
    AUTO_FREE char *first = slash ? xstrndup(place, (size_t)(slash - place)) : NULL;
    if (slash)
        return value_at(json_object_get(object, first), slash + 1);
    return place ? json_object_get(object, place) : NULL;
}

/* Takes over `value`. Does nothing without a place or a value. */
static void set_at(json_t *object, const char *place, json_t *value)
{
    const char *slash = place && value ? strchr(place, '/') : NULL;
    AUTO_FREE char *first = slash ? xstrndup(place, (size_t)(slash - place)) : NULL;
    if (slash && !json_is_object(json_object_get(object, first)))
        set_at(object, first, json_object());
    if (slash)
        set_at(json_object_get(object, first), slash + 1, value);
    else if (!place)
        json_decref(value);
    else if (value && json_object_set_new(object, place, value) < 0)
        die("out of memory");
}

const char *token_at(const json_t *login, const char *place)
{
    const char *token = json_string_value(value_at(login, place));
    size_t length = 0;
    while (token && token[length] > ' ' && token[length] <= '~')
        length++;
    return length && length <= TOKEN_MAX && !token[length] ? token : NULL;
}

json_t *login_in(const Provider *provider, json_t *document)
{
    json_t *login = provider->part ? json_object_get(document, provider->part) : document;
    return token_at(login, provider->access) || token_at(login, provider->refresh) || token_at(login, provider->key)
               ? login
               : NULL;
}

bool holds_stand_in(const json_t *value)
{
    AUTO_FREE char *text = value ? document_text(value) : NULL;
    return text && strstr(text, STAND_IN_MARK);
}

/* The length of a JWT without its signature, or 0 if the token is no JWT. */
static size_t unsigned_length(const char *token)
{
    const char *first = token ? strchr(token, '.') : NULL, *second = first ? strchr(first + 1, '.') : NULL;
    return second && !strchr(second + 1, '.') ? (size_t)(second - token) : 0;
}

static json_t *jwt_claims(const char *token)
{
    AUTO_STRINGS Strings parts = split(token, ".");
    AUTO_BUF Buf text = {0};
    return parts.count == 3 && base64_decode(parts.items[1], &text) ? parse_object(text.data) : NULL;
}

int64_t login_expiry(const Provider *provider, const json_t *login)
{
    AUTO_JSON json_t *claims = provider->expiry ? NULL : jwt_claims(token_at(login, provider->access));
    const double expiry = provider->expiry ? json_number_value(value_at(login, provider->expiry)) / MS
                                           : json_number_value(json_object_get(claims, "exp"));
    return expiry <= 0 ? 0 : expiry < (double)NEVER ? (int64_t)expiry : NEVER;
}

static void set_times(const Provider *provider, json_t *login, int64_t refreshed, int64_t expiry)
{
    struct tm parts;
    char text[64];
    if (gmtime_r(&(time_t){refreshed}, &parts) && strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts))
        set_at(login, provider->refreshed, json_string(text));
    set_at(login, provider->expiry, json_integer(expiry * MS));
}

bool login_renew(const Provider *provider, json_t *login, const json_t *answer, int64_t now)
{
    const char *const places[][2] = {
        {"access_token", provider->access}, {"refresh_token", provider->refresh}, {"id_token", provider->identity}};
    const double lifetime = json_number_value(json_object_get(answer, "expires_in"));
    if (!token_at(answer, "access_token"))
        return false;
    for (size_t i = 0; i < COUNT(places); i++)
        if (token_at(answer, places[i][0]))
            set_at(login, places[i][1], json_string(token_at(answer, places[i][0])));
    set_times(provider, login, now,
              now + (lifetime > 0 && lifetime < LIFETIME_MAX_S ? (int64_t)lifetime : USUAL_LIFETIME_S));
    return true;
}

/* An agent reads the account and the plan from its identity token, which proves nothing without its signature. */
static json_t *unsigned_identity(const char *token, const char *stand_in)
{
    const size_t length = unsigned_length(token);
    AUTO_FREE char *text = length ? format("%.*s.%s", (int)length, token, stand_in) : xstrdup(stand_in);
    return json_string(text);
}

/* Only listed places are copied, so a secret that a later version of the agent adds stays outside. */
json_t *login_masked(const Provider *provider, const json_t *login, const char *stand_in)
{
    json_t *masked = json_object();
    for (size_t i = 0; i < json_array_size(provider->shown); i++) {
        const char *place = json_string_value(json_array_get(provider->shown, i));
        set_at(masked, place, json_incref(value_at(login, place)));
    }
    if (!token_at(login, provider->access) && !token_at(login, provider->refresh)) {
        set_at(masked, provider->key, json_string(stand_in));
        return masked;
    }
    set_at(masked, provider->access, json_string(stand_in));
    set_at(masked, provider->refresh, json_string(stand_in));
    if (token_at(login, provider->identity))
        set_at(masked, provider->identity, unsigned_identity(token_at(login, provider->identity), stand_in));
    set_times(provider, masked, NEVER, NEVER);
    return masked;
}

json_t *with_login(const Provider *provider, const json_t *document, json_t *login)
{
    if (!provider->part)
        return login ? json_incref(login) : json_object();
    json_t *result = document ? json_deep_copy(document) : json_object();
    if (login)
        set_at(result, provider->part, json_incref(login));
    else
        (void)json_object_del(result, provider->part); /* it fails only if there is none */
    return result;
}
