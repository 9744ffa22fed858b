#include "slurm/options.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/environment.h"

typedef struct {
    const OptionTable *table;
    const Strings *words;
    size_t at;
    Options *options;
    Error *error;
} Parser;

/* `attached` is the value in the option's own word, or NULL. */
static bool take(Parser *parser, const OptionRule *rule, char *attached)
{
    if (attached && rule->arity == VALUE_NONE)
        return fail(parser->error, "option --%s takes no value", rule->name);
    if (parser->options->count >= OPTIONS_MAX)
        return fail(parser->error, "more than %d options", OPTIONS_MAX);
    if (!attached && rule->arity == VALUE_NEEDED) {
        if (parser->at >= parser->words->count)
            return fail(parser->error, "option --%s needs a value", rule->name);
        attached = parser->words->items[parser->at++];
    }
    options_add(parser->options, &(Option){rule, attached, NULL});
    return true;
}

static bool parse_long(Parser *parser, char *word)
{
    char *sign = strchr(word, '=');
    AUTO_FREE char *name = xstrndup(word, strcspn(word, "="));
    const OptionRule *rule = option_by_name(parser->table, name, parser->error);
    return rule && take(parser, rule, sign ? sign + 1 : NULL);
}

static bool parse_bundle(Parser *parser, char *letters)
{
    for (; *letters; letters++) {
        const OptionRule *rule = option_by_letter(parser->table, *letters);
        if (!rule)
            return fail(parser->error, "unknown option -%c", *letters);
        if (rule->arity != VALUE_NONE)
            return take(parser, rule, letters[1] ? letters + 1 : NULL);
        if (!take(parser, rule, NULL))
            return false;
    }
    return true;
}

bool options_from_words(const OptionTable *table, const Strings *words, size_t *at, Options *options, Strings *operands,
                        Error *error)
{
    Parser parser = {table, words, *at, options, error};
    bool ended = false;
    while (parser.at < words->count) {
        char *word = words->items[parser.at];
        const bool operand = ended || word[0] != '-' || !word[1];
        if (operand && !operands)
            break;
        parser.at++;
        if (operand)
            strings_add(operands, word);
        else if (equal(word, "--"))
            ended = true;
        else if (!(word[1] == '-' ? parse_long(&parser, word + 2) : parse_bundle(&parser, word + 1)))
            return false;
    }
    *at = parser.at;
    return true;
}

static bool switches_on(const char *value)
{
    return !*value || strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0 || strtol(value, NULL, 10) != 0;
}

void options_from_variables(const OptionTable *table, const Strings *env, Options *options)
{
    FOR_EACH (variable, &table->variables) {
        const char *value = env_get(env, variable->spelling);
        const OptionRule *rule = &table->rules.items[variable->rule];
        if (!value || (rule->arity == VALUE_NONE && !switches_on(value)))
            continue;
        const bool bare =
            rule->arity == VALUE_NONE || (rule->arity == VALUE_OPTIONAL && (!*value || equal(rule->name, "requeue")));
        PUSH(options, (Option){rule, bare ? NULL : xstrdup(value), variable->spelling});
    }
}

const Option *options_find(const Options *options, const char *name)
{
    for (size_t i = options->count; i-- > 0;)
        if (equal(options->items[i].rule->name, name))
            return &options->items[i];
    return NULL;
}

const char *options_value(const Options *options, const char *name)
{
    const Option *option = options_find(options, name);
    return option ? option->value : NULL;
}

void options_add(Options *options, const Option *option)
{
    PUSH(options, (Option){option->rule, option->value ? xstrdup(option->value) : NULL, option->variable});
}

void options_drop(Options *options, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < options->count; i++) {
        if (equal(options->items[i].rule->name, name))
            free(take_pointer(&options->items[i].value));
        else
            options->items[kept++] = options->items[i];
    }
    options->count = kept;
}

void options_free(Options *options)
{
    FOR_EACH (option, options)
        free(option->value);
    free(options->items);
    *options = (Options){0};
}

char *option_text(const Option *option)
{
    return option->value ? format("--%s=%s", option->rule->name, option->value) : format("--%s", option->rule->name);
}
