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

static KeyId key_named(const char *word)
{
    AUTO_FREE char *name = xstrndup(word, strcspn(word, ":."));
    KeyId key;
    return key_find(name, &key, NULL) && equal(name, keys[key].name) ? key : KEY_COUNT;
}

typedef struct {
    KeyId key;    /* KEY_COUNT for none */
    char *origin; /* the admin's line, or NULL */
} NamedRule;

/* Messages name a rule as "KEY (FILE:LINE)". If none is the admin's, the first key is taken. */
static NamedRule rule_named(const char *message)
{
    AUTO_STRINGS Strings words = split(message, BETWEEN_WORDS);
    KeyId first = KEY_COUNT, latest = KEY_COUNT;
    FOR_EACH (word, &words) {
        if (starts_with(*word, SYSCONFDIR "/agent-sandbox/") && place_length(*word))
            return (NamedRule){latest, xstrndup(*word, place_length(*word))};
        const KeyId key = key_named(*word);
        latest = key < KEY_COUNT ? key : latest;
        first = first < KEY_COUNT ? first : key;
    }
    return (NamedRule){first, NULL};
}

/* Returns whether it is an admin's rule that can be about a path. */
static bool put_rule(Buf *record, const char *message)
{
    const NamedRule rule = rule_named(message);
    AUTO_FREE char *origin = rule.origin;
    json_text(record, "key", rule.key < KEY_COUNT ? keys[rule.key].name : NULL);
    json_text(record, "origin", origin);
    return origin && (rule.key == KEY_COUNT || key_is_path(rule.key));
}

void refused_put_rule(Buf *record, const char *message)
{
    (void)put_rule(record, message);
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
    Buf record = log_begin("refused");
    json_text(&record, "decision", "denied");
    json_text(&record, "version", VERSION);
    json_text(&record, "host", host_name());
    json_text(&record, "agent", agent);
    AUTO_FREE char *path = put_rule(&record, reason) ? path_named(reason, project) : NULL;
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
