/* Fields of JSON objects: requests, languages and the records of executions. */
#include "base/system.h"
#include "serve.h"

const char *text_at(const json_t *object, const char *name)
{
    const char *text = json_string_value(json_object_get(object, name));
    return text ? text : "";
}

void strings_add_json(Strings *list, const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_is_string(json_array_get(array, i)))
            strings_add(list, json_string_value(json_array_get(array, i)));
}

void add_event(json_t *events, const char *type, const char *detail)
{
    json_array_append_new(events, json_pack("{s:s, s:s, s:s}", "type", type, "syscall", "", "detail", detail));
}

void set_time(json_t *record, const char *name)
{
    AUTO_FREE char *time = time_text();
    json_object_set_new(record, name, json_string(time));
}
