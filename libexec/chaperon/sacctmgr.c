/* The jail may use sacctmgr only to list things, and sees no other user's accounts or associations. */
#include <string.h>
#include <strings.h>

#include "call.h"

/* sacctmgr takes an empty list to mean all accounts, so the list always includes this name. */
#define NO_ACCOUNT "no-such-account"

typedef struct {
    const char *word;
    size_t shortest;
    bool personal; /* its listing has rows about users */
} Entity;

static const Entity entities[] = {
    {"accounts", 3, true}, {"associations", 3, true}, {"clusters", 2, false}, {"qos", 1, false},
    {"tres", 2, false},    {"users", 1, true},        {"wckeys", 1, true},
};

static const char *const conditions[] = {"Accounts", "Clusters", "Format", "Partitions", "QOS"};
static const char *const switches[] = {"Where", "WithAssoc", "WithDeleted", "WOPLimits", "WOPInfo", "Tree"};

static bool abbreviates(const char *word, size_t length, const char *whole, size_t shortest)
{
    return length >= shortest && strncasecmp(whole, word, length) == 0;
}

static _Noreturn void refuse_word(Call *call, const char *word)
{
    refuse(call,
           "%s is refused: a jail may only list clusters, qos, tres, and the accounts, associations and wckeys of "
           "%s. " IS_POLICY,
           word, user_name(call));
}

static const Entity *find_entity(Call *call, const char *word)
{
    for (size_t i = 0; i < COUNT(entities); i++)
        if (abbreviates(word, strlen(word), entities[i].word, entities[i].shortest))
            return &entities[i];
    refuse_word(call, word);
}

/*
 * Returns the word unabbreviated, or NULL if it only names the user, whom we add anyway. Names of accounts and wckeys
 * are allowed, because they only narrow the user's own list.
 */
static char *personal_word(Call *call, const Entity *entity, const char *word)
{
    const size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : word;
    for (size_t i = 0; word[length] && i < COUNT(conditions); i++)
        if (abbreviates(word, length, conditions[i], 1))
            return format("%s=%s", conditions[i], value);
    for (size_t i = 0; !word[length] && i < COUNT(switches); i++)
        if (abbreviates(word, length, switches[i], 4))
            return xstrdup(switches[i]);
    const bool is_name = !word[length] || abbreviates(word, length, "Names", 1);
    if (is_name && (equal(entity->word, "accounts") || equal(entity->word, "wckeys")))
        return format("Names=%s", value);
    if ((!is_name && !abbreviates(word, length, "Users", 1)) || !equal(value, user_name(call)))
        refuse_word(call, word);
    return NULL;
}

/*
 * Slurm lists every account whichever user is named. So the caller's choice of accounts is replaced by those of them
 * that the user belongs to.
 */
static void choose_own_accounts(Call *call, Strings *arguments)
{
    AUTO_STRINGS Strings wanted = {0};
    Strings others = {0};
    FOR_EACH (word, arguments) {
        const bool names = starts_with(*word, "Names=") || starts_with(*word, "Accounts=");
        AUTO_STRINGS Strings listed = split(names ? strchr(*word, '=') + 1 : NULL, ",");
        strings_add_all(&wanted, listed.items);
        if (!names)
            strings_add(&others, *word);
    }
    Command query = {.input = -1};
    STRINGS_ADD(&query.arguments, "--readonly", "--noheader", "--parsable2", "list", "associations", "Format=Account");
    strings_take(&query.arguments, format("Users=%s", user_name(call)));
    AUTO_STRINGS Strings own = run_for_lines(call, &query);
    Buf choice = {0};
    buf_text(&choice, "Names=" NO_ACCOUNT);
    FOR_EACH (name, &own)
        if (!wanted.count || strings_have(&wanted, *name))
            buf_format(&choice, ",%s", *name);
    strings_take(&others, buf_take(&choice));
    strings_free(arguments);
    *arguments = others;
}

void serve_sacctmgr(Call *call)
{
    Strings words = {0};
    const Options options = read_options(call, &words);
    if (words.count < 2)
        refuse_word(call, words.count ? words.items[0] : "sacctmgr's own prompt");
    const size_t length = strlen(words.items[0]);
    if (!abbreviates(words.items[0], length, "list", 3) && !abbreviates(words.items[0], length, "show", 3))
        refuse_word(call, words.items[0]);
    const Entity *entity = find_entity(call, words.items[1]);
    Command command = {.input = -1};
    pass_options(call, &options, &command);
    /*
     * Without --immediate, sacctmgr prompts about some conditions, and repeats the prompt forever if it has no input.
     */
    STRINGS_ADD(&command.arguments, "--readonly", "--immediate", "--", "list", entity->word);
    for (size_t i = 2; i < words.count; i++) {
        char *word = entity->personal ? personal_word(call, entity, words.items[i]) : xstrdup(words.items[i]);
        if (word)
            strings_take(&command.arguments, word);
    }
    if (equal(entity->word, "accounts"))
        choose_own_accounts(call, &command.arguments);
    if (entity->personal)
        strings_take(&command.arguments, format("Users=%s", user_name(call)));
    finish(call, run(call, &command));
}
