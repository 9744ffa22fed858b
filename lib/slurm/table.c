#include "slurm/table.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"

static const char *const treatments[] = {
    [TREAT_PASS] = "pass", [TREAT_HOSTS] = "hosts", [TREAT_SELF] = "self",
    [TREAT_OWN] = "own",   [TREAT_ABOUT] = "about", [TREAT_REFUSE] = "refuse",
};

static const Synonym *exact_name(const OptionTable *table, const char *name)
{
    FOR_EACH (known, &table->names)
        if (equal(known->spelling, name))
            return known;
    return NULL;
}

static void add_rule(OptionTable *table, const char *item, Treatment treatment, const char *reason)
{
    const size_t length = strcspn(item, "=[,");
    AUTO_FREE char *name = xstrndup(item, length);
    if (exact_name(table, name))
        return;
    OptionRule rule = {.name = take_pointer(&name), .treatment = treatment, .reason = xstrdup(reason)};
    if (item[length] == '=' || item[length] == '[')
        rule.arity = item[length] == '=' ? VALUE_NEEDED : VALUE_OPTIONAL;
    const char *comma = strchr(item, ',');
    if (comma)
        rule.letter = comma[1];
    PUSH(&table->names, (Synonym){rule.name, table->rules.count});
    PUSH(&table->rules, rule);
}

static Synonym synonym(const OptionTable *table, const char *item)
{
    const char *sign = strchr(item, '=');
    const Synonym *target = sign ? exact_name(table, sign + 1) : NULL;
    if (!target)
        die("%s in a table of Slurm options names no option; install agent-sandbox again", item);
    return (Synonym){xstrndup(item, (size_t)(sign - item)), target->rule};
}

static void add_option(OptionTable *table, const char *head, const char *item)
{
    for (size_t i = 0; i < COUNT(treatments); i++) {
        if (!starts_with(head, treatments[i]))
            continue;
        const char *reason = head + strlen(treatments[i]);
        add_rule(table, item, (Treatment)i, reason + strspn(reason, " "));
        return;
    }
    die("\"%s\" in a table of Slurm options is no rule; install agent-sandbox again", head);
}

static void add_item(OptionTable *table, const char *head, const char *item)
{
    if (equal(head, "alias"))
        PUSH(&table->names, synonym(table, item));
    else if (equal(head, "variables"))
        PUSH(&table->variables, synonym(table, item));
    else if (equal(head, "keep"))
        strings_add(&table->kept, item);
    else
        add_option(table, head, item);
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as our own files include each other
static void load_into(OptionTable *table, const char *dir, const char *command)
{
    AUTO_FREE char *path = format("%s/%s.options", dir, command);
    AUTO_FREE char *text = read_text(AT_FDCWD, path);
    if (!text)
        die_errno("cannot read %s", path);
    AUTO_FREE char *joined = replaced(text, "\n ", " ");
    AUTO_STRINGS Strings lines = split(joined, "\n");
    FOR_EACH (line, &lines) {
        char *colon = strchr(*line, ':');
        if (**line == '#' || !colon)
            continue;
        *colon = '\0';
        AUTO_STRINGS Strings items = split(colon + 1, " ");
        FOR_EACH (item, &items) {
            if (equal(*line, "include"))
                load_into(table, dir, *item);
            else
                add_item(table, *line, *item);
        }
    }
}

OptionTable option_table_load(const char *dir, const char *command)
{
    OptionTable table = {0};
    load_into(&table, dir, command);
    return table;
}

void option_table_allow(OptionTable *table, const char *item)
{
    const char *name = item + strspn(item, "-");
    /* Slurm would take a prefix of a known name for that option. */
    FOR_EACH (known, &table->names)
        if (strncmp(known->spelling, name, strcspn(name, "=[,")) == 0)
            return;
    add_rule(table, name, TREAT_PASS, "");
}

const OptionRule *option_by_name(const OptionTable *table, const char *name, Error *error)
{
    const Synonym *found = exact_name(table, name);
    if (found)
        return &table->rules.items[found->rule];
    FOR_EACH (known, &table->names) {
        if (!starts_with(known->spelling, name))
            continue;
        if (found && found->rule != known->rule) {
            fail(error, "option --%s is ambiguous: it could be --%s or --%s", name, found->spelling, known->spelling);
            return NULL;
        }
        found = known;
    }
    if (found)
        return &table->rules.items[found->rule];
    fail(error, "unknown option --%s; if it is one of this site's own, an admin can list it in SLURM_EXTRA_OPTIONS",
         name);
    return NULL;
}

const OptionRule *option_by_letter(const OptionTable *table, char letter)
{
    FOR_EACH (rule, &table->rules)
        if (rule->letter == letter)
            return rule;
    return NULL;
}

const OptionRule *option_by_variable(const OptionTable *table, const char *variable)
{
    FOR_EACH (known, &table->variables)
        if (equal(known->spelling, variable))
            return &table->rules.items[known->rule];
    return NULL;
}
