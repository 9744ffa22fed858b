#include "agent/sandbox_rules.h"

#include <fnmatch.h>
#include <string.h>

const char *const sandbox_labels[LABEL_COUNT] = {
    [MODE_OFF] = "off",        [MODE_WORKSPACE] = "workspace",   [MODE_READ_ONLY] = "read-only",
    [WITH_NETWORK] = "online", [WITHOUT_COMMITS] = "no-commits", [UNSUPPORTED] = "unsupported"};
static const char *const tests[TEST_COUNT] = {[TEST_ALWAYS] = "always", [TEST_SUBCOMMAND] = "subcommand",
                                              [TEST_WORD] = "word",     [TEST_OPTION] = "option",
                                              [TEST_JSON] = "json",     [TEST_TOML] = "toml"};

static size_t take_name(const char **text, const char *const *names, size_t count)
{
    const size_t length = strcspn(*text, ":=");
    size_t found = 0;
    while (found < count && (strlen(names[found]) != length || !starts_with(*text, names[found])))
        found++;
    *text += length + ((*text)[length] != '\0');
    return found;
}

Condition sandbox_condition(const Entry *entry)
{
    const char *rest = entry->text;
    Condition condition = {.label = (ModeLabel)take_name(&rest, sandbox_labels, LABEL_COUNT)};
    condition.test = (ModeTest)take_name(&rest, tests, TEST_COUNT);
    AUTO_FREE char *patterns = xstrndup(rest, strcspn(rest, ":"));
    condition.patterns = split(patterns, "|");
    condition.file = rest + strlen(patterns) + (rest[strlen(patterns)] == ':');
    return condition;
}

size_t words_matched(const Strings *patterns, char *const *words)
{
    FOR_EACH (pattern, patterns)
        if (fnmatch(*pattern, words[0], 0) == 0)
            return 1;
    FOR_EACH (pattern, patterns) {
        AUTO_FREE char *pair = words[1] && strchr(*pattern, ' ') ? format("%s %s", words[0], words[1]) : NULL;
        if (pair && !strchr(words[0], '=') && fnmatch(*pattern, pair, 0) == 0)
            return 2;
    }
    return 0;
}

size_t inner_sandbox_option(const Agent *agent, char *const *words)
{
    size_t count = 0;
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX]) {
        Condition condition = sandbox_condition(entry);
        if (!count && condition.test == TEST_OPTION)
            count = words_matched(&condition.patterns, words);
        strings_free(&condition.patterns);
    }
    return count;
}

void inner_sandbox_require(const Policy *policy, const Agent *agent, const InnerSandbox *wanted)
{
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX]) {
        Condition condition = sandbox_condition(entry);
        if (condition.label == LABEL_COUNT || condition.test == TEST_COUNT ||
            (condition.test >= TEST_JSON && !*condition.file))
            die("%s: '%s' is not a condition of AGENT_SANDBOX; write it like read-only:toml=mode=*safe*:~/.agent.toml",
                origin_text(entry->origin), entry->text);
        strings_free(&condition.patterns);
    }
    if (wanted->fault)
        die("%s", wanted->fault);
    if (wanted->unsupported)
        die("%s was not started: its own sandbox has a rule that the jail cannot enforce in its place (%s). %s",
            agent->name, wanted->unsupported, inner_sandbox_advice(policy, agent));
}

char *inner_sandbox_advice(const Policy *policy, const Agent *agent)
{
    const Entry *nesting = policy_entry(policy, KEY_NESTED_SANDBOXES);
    AUTO_FREE char *origin = origin_text(nesting->origin);
    const char *off = NULL;
    FOR_EACH (entry, &agent->values[KEY_AGENT_SANDBOX])
        off = !off && starts_with(entry->text, "off:word=") ? entry->text + strlen("off:word=") : off;
    return format(
        "Its own sandbox cannot run, because NESTED_SANDBOXES is off (%s). To work with only the usual jail, %s%.*s.",
        origin, off ? "give it the option " : "switch its sandbox off in its settings",
        off ? (int)strcspn(off, "|") : 0, off ? off : "");
}
