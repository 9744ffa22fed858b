#include "lfs_json.h"

#include <jansson.h>
#include <stdlib.h>
#include <strings.h>

#include "base/environment.h"
#include "remote/url.h"

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

enum { OBJECTS_MAX = 1000, OID_DIGITS = 64 };

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* A new object with those of the fields that hold no other values. */
static json_t *picked(const json_t *object, const Strings *keys)
{
    json_t *copy = json_object();
    FOR_EACH (key, keys) {
        json_t *value = json_object_get(object, *key);
        if (json_is_string(value) || json_is_integer(value))
            json_object_set(copy, *key, value);
    }
    return copy;
}

/* An id becomes a part of the server's paths. */
static json_t *object_named(const json_t *object)
{
    const char *oid = text_in(object, "oid");
    const json_t *size = json_object_get(object, "size");
    const bool is_valid = strlen(oid) == OID_DIGITS && strspn(oid, "0123456789abcdef") == OID_DIGITS;
    return is_valid ? json_pack("{sssI}", "oid", oid, "size", json_integer_value(size)) : NULL;
}

static bool finish_request(const json_t *given, json_t *made, LfsRequest *request)
{
    const char *ref = text_in(json_object_get(given, "ref"), "name");
    if (*ref)
        json_object_set_new(made, "ref", json_pack("{ss}", "name", ref));
    request->ref = ref_name_valid(ref) ? xstrdup(ref) : NULL;
    request->text = json_dumps(made, JSON_COMPACT);
    return request->text;
}

bool lfs_batch_parse(const Buf *bytes, LfsRequest *request)
{
    AUTO_JSON json_t *given = json_loadb(bytes->data, bytes->size, 0, NULL);
    const json_t *objects = json_object_get(given, "objects");
    const char *operation = text_in(given, "operation");
    *request = (LfsRequest){.uploads = equal(operation, "upload")};
    if ((!request->uploads && !equal(operation, "download")) || json_array_size(objects) > OBJECTS_MAX)
        return false;
    AUTO_JSON json_t *made = json_pack("{sss[s]s[]}", "operation", operation, "transfers", "basic", "objects");
    for (size_t i = 0; i < json_array_size(objects); i++)
        if (json_array_append_new(json_object_get(made, "objects"), object_named(json_array_get(objects, i))) < 0)
            return false;
    return finish_request(given, made, request);
}

bool lfs_lock_parse(const Buf *bytes, LfsRequest *request)
{
    AUTO_JSON json_t *given = json_loadb(bytes->data, bytes->size, 0, NULL);
    AUTO_JSON json_t *made = picked(given, WORDS("path", "cursor", "limit"));
    *request = (LfsRequest){.uploads = true};
    return json_is_object(given) && !json_is_true(json_object_get(given, "force")) &&
           finish_request(given, made, request);
}

void lfs_request_free(LfsRequest *request)
{
    free(request->text);
    free(request->ref);
}

static bool is_one_line(const char *text)
{
    return !strpbrk(text, "\r\n");
}

/* libcurl frames the request itself. */
static bool read_address(const json_t *action, Strings *values)
{
    const char *name;
    json_t *value;
    env_set(values, "href", text_in(action, "href"));
    json_object_foreach (json_object_get(action, "header"), name, value) {
        const bool frames = strcasecmp(name, "Transfer-Encoding") == 0 || strcasecmp(name, "Content-Length") == 0;
        if (json_is_string(value) && !frames && is_one_line(name) && is_one_line(json_string_value(value)))
            strings_take(values, format("header=%s: %s", name, json_string_value(value)));
    }
    return *text_in(action, "href");
}

bool lfs_login_parse(const char *text, Strings *values)
{
    AUTO_JSON json_t *login = json_loads(text, 0, NULL);
    return read_address(login, values);
}

static json_t *kept_action(const json_t *action, const char *kind, const json_t *object, ActionKeeper *keep,
                           void *context)
{
    AUTO_STRINGS Strings values = {0};
    AUTO_FREE char *body = equal(kind, "verify") ? json_dumps(object, JSON_COMPACT) : NULL;
    env_set(&values, "kind", kind);
    if (body)
        env_set(&values, "body", body);
    if (!read_address(action, &values))
        return NULL;
    AUTO_FREE char *href = keep(&values, context);
    json_t *made = picked(action, WORDS("expires_in", "expires_at"));
    json_object_set_new(made, "href", json_string(href));
    return made;
}

static json_t *answer_for(const json_t *given, bool uploads, ActionKeeper *keep, void *context)
{
    const Strings *kinds = uploads ? WORDS("upload", "verify") : WORDS("download");
    const json_t *error = json_object_get(given, "error");
    json_t *made = object_named(given);
    AUTO_JSON json_t *actions = json_object();
    if (!made)
        return NULL;
    FOR_EACH (kind, kinds)
        json_object_set_new(
            actions, *kind,
            kept_action(json_object_get(json_object_get(given, "actions"), *kind), *kind, made, keep, context));
    if (json_is_object(error))
        json_object_set_new(made, "error", picked(error, WORDS("code", "message")));
    if (json_object_size(actions))
        json_object_set(made, "actions", actions);
    json_object_set_new(made, "authenticated", json_true());
    return made;
}

char *lfs_batch_answer(const Buf *bytes, bool uploads, ActionKeeper *keep, void *context)
{
    AUTO_JSON json_t *given = json_loadb(bytes->data, bytes->size, 0, NULL);
    AUTO_JSON json_t *made = json_pack("{sss[]}", "transfer", "basic", "objects");
    const json_t *objects = json_object_get(given, "objects");
    if (!json_is_array(objects) || json_array_size(objects) > OBJECTS_MAX)
        return NULL;
    for (size_t i = 0; i < json_array_size(objects); i++)
        if (json_array_append_new(json_object_get(made, "objects"),
                                  answer_for(json_array_get(objects, i), uploads, keep, context)) < 0)
            return NULL;
    return json_dumps(made, JSON_COMPACT);
}

char *lfs_message(const Buf *bytes)
{
    AUTO_JSON json_t *answer = json_loadb(bytes->data, bytes->size, 0, NULL);
    return *text_in(answer, "message") ? xstrdup(text_in(answer, "message")) : NULL;
}
