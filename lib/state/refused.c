#include "state/refused.h"

#include <ctype.h>

#include "base/system.h"
#include "config/keys.h"
#include "state/log.h"

#define BETWEEN_WORDS " (),;"

/* From the first opening quote to the last closing one, as the quoted text may hold quotes itself. */
static char *without_quoted(const char *message)
{
    const char *open = strstr(message, " '"), *close = NULL;
    if (!open)
        return xstrdup(message);
    for (const char *at = open + 2; *at; at++)
        if ((*at == '\'' || *at == '"') && !isalnum((unsigned char)at[1]))
            close = at;
    return format("%.*s '...'%s", (int)(open - message), message, close ? close + 1 : "");
}

/* The length of the word if it is FILE:LINE, without a final colon; else 0. */
static size_t place_length(const char *word)
{
    const char *colon = strchr(word, ':');
    const size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    return digits ? (size_t)(colon + 1 - word) + digits : 0;
}

static const char *key_named(const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, ":."));
    KeyId key;
    return key_find(name, &key, NULL) && equal(name, keys[key].name) ? keys[key].name : NULL;
}

/* Messages name a rule as "KEY (FILE:LINE)". If none is the admin's, the first key is taken. */
void refused_put_rule(Buf *record, const char *message)
{
    AUTO_STRINGS Strings words = split(message, BETWEEN_WORDS);
    AUTO_FREE char *origin = NULL;
    const char *first = NULL, *latest = NULL;
    for (size_t i = 0; i < words.count && !origin; i++) {
        const char *word = words.items[i], *key = key_named(word);
        latest = key ? key : latest;
        first = first ? first : key;
        if (starts_with(word, SYSCONFDIR "/agent-sandbox/") && place_length(word))
            origin = xstrndup(word, place_length(word));
    }
    json_text(record, "key", origin ? latest : first);
    json_text(record, "origin", origin);
}

/* A message about a path that policy refuses names it before any other. The project's may hold spaces. */
static char *path_named(const char *message, const char *project)
{
    for (const char *at = message; (at = strchr(at, '/')); at++) {
        if (at > message && at[-1] != ' ')
            continue;
        if (project && starts_with(at, project) && at[strlen(project)] == ' ')
            return xstrdup(project);
        AUTO_FREE char *word = xstrndup(at, strcspn(at, BETWEEN_WORDS));
        if (!place_length(word))
            return xstrndup(word, strlen(word) - ends_with(word, ":"));
    }
    return NULL;
}

Buf refused_begin(const char *message, const char *project, const char *agent)
{
    AUTO_FREE char *reason = without_quoted(message);
    AUTO_FREE char *path = path_named(reason, project);
    Buf record = log_begin("refused");
    json_text(&record, "decision", "denied");
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "agent", agent);
    refused_put_rule(&record, reason);
    json_text(&record, "path", path);
    json_text(&record, "reason", reason);
    json_text(&record, "project", project);
    return record;
}

void refused_add_overruled(Buf *records, const Strings *fields)
{
    FOR_EACH (text, fields) {
        AUTO_BUF Buf start = log_begin("overruled");
        buf_format(records, "%s,%s}\n", start.data, *text);
    }
}
