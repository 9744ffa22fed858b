#include "agent/resume.h"

#include <string.h>

/* An option that AGENT_OPTIONS does not name takes one value. */
typedef enum { TAKES_NONE, TAKES_MANY, FIRST_ONLY, NO_SESSION, TAKES_ONE } WordKind;
static const char *const kinds[TAKES_ONE] = {
    [TAKES_NONE] = "switch=", [TAKES_MANY] = "list=", [FIRST_ONLY] = "once=", [NO_SESSION] = "batch="};

static WordKind kind_of_entry(const Entry *entry)
{
    for (WordKind kind = 0; kind < TAKES_ONE; kind++)
        if (starts_with(entry->text, kinds[kind]))
            return kind;
    die("%s: '%s' is not an entry of AGENT_OPTIONS; begin it with switch=, list=, once= or batch=",
        origin_text(entry->origin), entry->text);
}

static bool is_kind(const Agent *agent, WordKind kind, const char *word)
{
    AUTO_FREE char *name = xstrndup(word, *word == '-' ? strcspn(word, "=") : strlen(word));
    FOR_EACH (entry, &agent->values[KEY_AGENT_OPTIONS]) {
        AUTO_STRINGS Strings patterns = split(kind_of_entry(entry) == kind ? strchr(entry->text, '=') + 1 : NULL, "|");
        FOR_EACH (pattern, &patterns)
            if (name_matches(*pattern, name))
                return true;
    }
    return false;
}

/* How many words belong to the first, with itself. */
static size_t span(const Agent *agent, char *const *words)
{
    size_t count = 1;
    if (*words[0] != '-' || strchr(words[0], '=') || is_kind(agent, TAKES_NONE, words[0]))
        return count;
    while (words[count] && *words[count] != '-' && (count == 1 || is_kind(agent, TAKES_MANY, words[0])))
        count++;
    return count;
}

/* An operand is a prompt, a session or the subcommand that resumed it. False if the words start no session. */
static bool add_lasting_options(Strings *out, const Agent *agent, char *const *words)
{
    for (size_t count = 0; *words && !equal(*words, "--"); words += count) {
        if (is_kind(agent, NO_SESSION, *words) || entries_have(&agent->values[KEY_AGENT_PLAIN_COMMANDS], *words))
            return false;
        count = span(agent, words);
        for (size_t i = 0; i < count && **words == '-' && !is_kind(agent, FIRST_ONLY, *words); i++)
            strings_add(out, words[i]);
    }
    return true;
}

bool agent_is_interactive(const Agent *agent, char *const *arguments)
{
    AUTO_STRINGS Strings unused = {0};
    return add_lasting_options(&unused, agent, arguments);
}

Strings agent_resume_command(const Policy *policy, const Strings *command)
{
    Strings words = {0};
    const size_t at = policy_command_word(policy, command);
    const Agent *agent = at < command->count ? policy_agent_for(policy, command->items[at]) : NULL;
    if (!agent || !agent->values[KEY_AGENT_RESUME].count || !policy_bool(policy, KEY_SHARE_AGENT_LOGINS))
        return words;
    for (size_t i = 0; i <= at; i++)
        strings_add(&words, command->items[i]);
    FOR_EACH (word, &agent->values[KEY_AGENT_RESUME])
        strings_add(&words, word->text);
    if (!add_lasting_options(&words, agent, command->items + at + 1))
        strings_free(&words);
    return words;
}
