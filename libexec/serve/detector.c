/* Flags suspicious text in posted code. Patterns are plain substrings, so no input can make the search slow. */
#include <string.h>

#include "serve.h"

/* A pattern is a text, or an array of texts that must all be there. */
static char *match(const char *code, const json_t *pattern)
{
    AUTO_STRINGS Strings parts = {0};
    if (json_is_string(pattern))
        strings_add(&parts, json_string_value(pattern));
    strings_add_json(&parts, pattern);
    FOR_EACH (part, &parts)
        if (!strcasestr(code, *part))
            return NULL;
    return parts.count ? strings_join(&parts, " and ") : NULL;
}

const char *detect(const char *code, json_t *events)
{
    const char *type, *critical = NULL;
    json_t *rule;
    json_object_foreach (settings.detector, type, rule) {
        const json_t *patterns = json_object_get(rule, "patterns");
        AUTO_FREE char *found = NULL;
        for (size_t i = 0; i < json_array_size(patterns) && !found; i++)
            found = match(code, json_array_get(patterns, i));
        if (!found)
            continue;
        AUTO_FREE char *detail = format("the code holds: %s", found);
        add_event(events, type, detail);
        critical = json_is_true(json_object_get(rule, "critical")) ? type : critical;
    }
    return critical;
}
