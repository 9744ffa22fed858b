#include "slurm/records.h"

#include <string.h>

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* These two give what follows, or NULL if the text ends first. */
static const char *skip_string(const char *text)
{
    for (text++; *text != '"'; text++)
        if (!*text || (*text == '\\' && !*++text))
            return NULL;
    return text + 1;
}

static const char *skip_value(const char *text)
{
    if (*text != '"' && *text != '{' && *text != '[') {
        const size_t length = strcspn(text, ",]} \t\r\n");
        return length ? text + length : NULL;
    }
    size_t depth = 0;
    do {
        if (!*text)
            return NULL;
        depth += *text == '{' || *text == '[';
        depth -= *text == '}' || *text == ']';
        text = *text == '"' ? skip_string(text) : text + 1;
    } while (text && depth);
    return text;
}

/* The value of an object's member; `key` has its quotes. */
static const char *member(const char *object, const char *key)
{
    if (*object != '{')
        return NULL;
    for (const char *at = skip_space(object + 1); *at == '"';) {
        const char *colon = skip_string(at);
        if (!colon || *(colon = skip_space(colon)) != ':')
            return NULL;
        const char *value = skip_space(colon + 1);
        if (starts_with(at, key))
            return value;
        const char *end = skip_value(value);
        if (!end || *(end = skip_space(end)) != ',')
            return NULL;
        at = skip_space(end + 1);
    }
    return NULL;
}

/* squeue --only-job-state gives ids as text, such as "12_3". */
static uint32_t id_in(const char *value)
{
    return leading_id(value + (*value == '"' || *value == '\''));
}

bool records_filter_json(const char *text, const Ids *ids, Buf *out)
{
    const char *at = member(skip_space(text), "\"jobs\"");
    if (!at || *at++ != '[')
        return false;
    buf_add(out, text, (size_t)(at - text));
    for (bool first = true; *skip_space(at) != ']';) {
        const char *element = skip_space(at), *end = skip_value(element);
        if (!end)
            return false;
        const char *id = member(element, "\"job_id\"");
        if (id && ids_have(ids, id_in(id))) {
            buf_text(out, first ? "" : ",");
            buf_add(out, at, (size_t)(end - at));
            first = false;
        }
        at = *skip_space(end) == ',' ? skip_space(end) + 1 : end;
    }
    buf_text(out, at);
    return true;
}

static const char *next_line(const char *text)
{
    const char *end = strchrnul(text, '\n');
    return end + (*end == '\n');
}

/* Slurm before 23.11 puts a tag such as "!!str" before every key and value. */
static const char *untagged(const char *text)
{
    if (!starts_with(text, "!!"))
        return text;
    text += strcspn(text, " \n");
    return text + (*text == ' ');
}

/* Gives the end of the list's element that starts here. What is nested or continued is indented further. */
static const char *yaml_element(const char *line, uint32_t *id)
{
    *id = 0;
    do {
        if (line[0] != '\n' && line[1] == ' ' && starts_with(untagged(line + 2), "job_id: "))
            *id = id_in(untagged(untagged(line + 2) + strlen("job_id: ")));
        line = next_line(line);
    } while (*line == ' ' || *line == '\n');
    return line;
}

bool records_filter_yaml(const char *text, const Ids *ids, Buf *out)
{
    const char *at = text;
    while (*at && !starts_with(untagged(at), "jobs:"))
        at = next_line(at);
    const char *first = next_line(at);
    if (!*at || *first == ' ')
        return false;
    AUTO_BUF Buf kept = {0};
    for (at = first; starts_with(at, "- ");) {
        uint32_t id;
        const char *end = yaml_element(at, &id);
        if (ids_have(ids, id))
            buf_add(&kept, at, (size_t)(end - at));
        at = end;
    }
    const bool emptied = at != first && !kept.size;
    buf_add(out, text, (size_t)(first - text) - emptied);
    buf_text(out, emptied ? " []\n" : kept.size ? kept.data : "");
    buf_text(out, at);
    return true;
}
