/* Applies the option tables. */
#include <stdlib.h>
#include <string.h>

#include "base/environment.h"
#include "call.h"

static bool is_user(const Call *call, const char *name)
{
    uint64_t uid;
    return equal(name, user_name(call)) ||
           (parse_unsigned(name, UINT32_MAX, &uid) && uid == call->chaperon->policy->user.uid);
}

void add_user(const Call *call, const char *option_name, Command *command)
{
    strings_take(&command->arguments, format("--%s=%s", option_name, user_name(call)));
}

char *read_hosts(Call *call, const char *path)
{
    AUTO_NOTE SlurmNote file = ask_about(call, SLURM_READ, 0, path);
    if (file.number)
        refuse(call, "cannot read the host file %s: %s", path, strerror((int)file.number));
    AUTO_STRINGS Strings lines = split(file.bytes.data, "\n");
    AUTO_STRINGS Strings hosts = {0};
    FOR_EACH (line, &lines) {
        AUTO_FREE char *names = trimmed(*line, strcspn(*line, "#"));
        if (strchr(names, '/'))
            refuse(call, "the host file %s holds a line that is no host name", path);
        if (*names)
            strings_add(&hosts, names);
    }
    return strings_join(&hosts, ",");
}

static _Noreturn void refuse_option(Call *call, const Option *option, const char *reason)
{
    AUTO_FREE char *source = option->variable ? format(" (from %s)", option->variable) : xstrdup("");
    refuse(call, "--%s%s is refused: %s. " IS_POLICY, option->rule->name, source, reason);
}

static _Noreturn void show_about(Call *call, const Option *option)
{
    Command command = {0};
    strings_take(&command.arguments, option_text(option));
    finish(call, run(call, &command));
}

static void screen_option(Call *call, Option *option)
{
    const Treatment treatment = option->rule->treatment;
    if (treatment == TREAT_ABOUT)
        show_about(call, option);
    if (treatment == TREAT_REFUSE)
        refuse_option(call, option, option->rule->reason);
    if (treatment == TREAT_SELF && !is_user(call, option->value))
        refuse_option(call, option, format("it may name only %s", user_name(call)));
    if (treatment == TREAT_HOSTS && strchr(option->value, '/')) {
        AUTO_FREE char *path = option->value;
        option->value = read_hosts(call, path);
        option->variable = NULL;
    }
}

void screen(Call *call, Options *options)
{
    FOR_EACH (option, options)
        strings_add_once(&call->option_names, option->rule->name);
    FOR_EACH (option, options)
        screen_option(call, option);
}

Options read_options(Call *call, Strings *operands)
{
    Options options = {0};
    Error error;
    size_t at = 0;
    options_from_variables(call->table, &call->asked.env, &options);
    if (!options_from_words(call->table, &call->asked.arguments, &at, &options, operands, &error))
        refuse(call, "%s", error.text);
    screen(call, &options);
    return options;
}

/* An option that came from a variable is passed on as a variable, because Slurm gives the two different precedence. */
static void pass(const Option *option, const Call *call, Command *command)
{
    if (option->variable && call)
        env_set(&command->env, option->variable, env_get(&call->asked.env, option->variable));
    else
        strings_take(&command->arguments, option_text(option));
}

static void pass_mail_user(Call *call, const Options *options, Command *command)
{
    const char *asked = options_value(options, "mail-user");
    AUTO_FREE char *allowed = asked ? allowed_addresses(call, is_user(call, asked) ? user_name(call) : asked) : NULL;
    if (allowed && *allowed)
        strings_take(&command->arguments, format("--mail-user=%s", allowed));
}

void pass_options(Call *call, const Options *options, Command *command)
{
    pass_mail_user(call, options, command);
    FOR_EACH (option, options) {
        const Treatment treatment = option->rule->treatment;
        if (treatment == TREAT_PASS || treatment == TREAT_HOSTS)
            pass(option, call, command);
    }
    FOR_EACH (name, &call->table->kept)
        if (env_get(&call->asked.env, *name))
            env_set(&command->env, *name, env_get(&call->asked.env, *name));
}

void pass_option(const Options *options, const char *name, Command *command)
{
    const Option *option = options_find(options, name);
    if (option)
        pass(option, NULL, command);
}
