#include "policy/options.h"

#include <string.h>

typedef enum {
    SETS_KEY,
    SETS_ANY,
    SETS_ENV,
    PROJECT_DIR,
    PROFILE,
    DATA,
    CONFIG,
    NO_CONFIG,
    WORKTREE,
    DRAFT,
    START_DIR,
    ENV_FILE,
    STATUS_FD,
    DRY_RUN,
    JSON,
    HELP,
    SHOW_VERSION,
    ACCEPTED,
} Action;

typedef struct {
    const char *name;
    const char *argument; /* NULL if it takes none */
    const char *implied;  /* the value when none is given; with `argument`, that makes it optional */
    Action action;
    KeyId key;
    const char *help;
} Option;

static const Option table[] = {
#define OPTION(...) {__VA_ARGS__},
#include "policy/options.def"
#undef OPTION
};

static const Option *find_option(const char *name, bool with_json)
{
    const char *names[COUNT(table) + 1] = {NULL};
    const char *long_name = equal(name, "-q") ? "--quiet" : equal(name, "-h") ? "--help" : name;
    for (size_t i = 0, known = 0; i < COUNT(table); i++) {
        if (table[i].action == JSON && !with_json)
            continue;
        if (equal(long_name, table[i].name))
            return &table[i];
        names[known++] = table[i].name;
    }
    /* As in -pWORD, the rest may be a secret, and a refusal goes to syslog. */
    die("unknown option %.*s; did you mean %s? See --help", starts_with(name, "--") ? (int)strlen(name) : 2, name,
        nearest_word(name, names));
}

static void set_key(Options *options, const Option *option, const char *value)
{
    const Origin origin = {LAYER_OPTION, option->name, 0};
    const KeyId env_key = strchr(value, '=') ? KEY_SANDBOX_ENV : KEY_ALLOWED_ENV_VARS;
    Config *settings = &options->input.settings;
    Error error;
    if (option->action == SETS_ANY
            ? !config_parse_setting(value, origin, settings, &error)
            : !config_add_value(option->action == SETS_ENV ? env_key : option->key, value, origin, settings, &error))
        die("%s", error.text);
}

static void replace_text(const Option *option, const char **text, const char *value)
{
    if (*text && !equal(*text, value) && (option->action == CONFIG || option->action == ENV_FILE))
        warn("%s takes one file, so %s is not read; join the files into one", option->name, *text);
    *text = value;
}

static void apply(Options *options, const Option *option, const char *value)
{
    const char **const texts[] = {[PROJECT_DIR] = &options->input.project_dir,
                                  [CONFIG] = &options->input.config_file,
                                  [WORKTREE] = &options->worktree,
                                  [START_DIR] = &options->start_dir,
                                  [ENV_FILE] = &options->env_file,
                                  [STATUS_FD] = &options->status_fd,
                                  [ACCEPTED] = NULL};
    bool *const switches[] = {[NO_CONFIG] = &options->input.no_config,
                              [DRY_RUN] = &options->dry_run,
                              [JSON] = &options->json,
                              [HELP] = &options->help,
                              [SHOW_VERSION] = &options->version,
                              [ACCEPTED] = NULL};
    if (option->action == DRAFT) {
        set_key(options, option, "draft");
        options->draft = *value ? value : NULL;
    } else if (option->action <= SETS_ENV)
        set_key(options, option, value);
    else if (option->action == PROFILE || option->action == DATA)
        strings_add(option->action == DATA ? &options->input.data : &options->input.profiles, value);
    else if (texts[option->action])
        replace_text(option, texts[option->action], value);
    else if (switches[option->action])
        *switches[option->action] = true;
}

/* Returns how many words it used. */
static int take_option(Options *options, char *const *words, bool with_json)
{
    const char *attached = strchr(words[0], '=');
    AUTO_FREE char *name = xstrndup(words[0], strcspn(words[0], "="));
    const Option *option = find_option(name, with_json);
    if (attached && !option->argument)
        die("%s takes no value; leave out the '='", name);
    const bool takes_next = !attached && option->argument && !option->implied;
    const char *value = attached ? attached + 1 : takes_next ? words[1] : option->implied;
    if (option->argument && (!value || (!*value && value != option->implied)))
        die("%s needs a value: %s %s", name, name, option->argument);
    apply(options, option, value ? value : "");
    return 1 + takes_next;
}

Options options_parse(int argc, char *const *argv, bool command_ends)
{
    Options options = {0};
    bool ended = false;
    for (int i = 1; i < argc;) {
        if (ended || argv[i][0] != '-' || !argv[i][1]) {
            strings_add(&options.input.command, argv[i++]);
            ended |= command_ends;
        } else if (equal(argv[i], "--")) {
            ended = true;
            i++;
        } else {
            i += take_option(&options, argv + i, !command_ends);
        }
    }
    return options;
}

void options_describe(Buf *out)
{
    for (const Option *option = table; option < table + COUNT(table); option++) {
        const bool optional = option->argument && option->implied;
        AUTO_FREE char *usage = format("%s%s%s%s", option->name, optional ? "[=" : " ",
                                       option->argument ? option->argument : "", optional ? "]" : "");
        if (option->help)
            buf_format(out, "  %-26s  %s\n", usage, option->help);
    }
}

static const char *take_words(int *argc, char **argv, const char *name, bool has_value)
{
    const size_t length = strlen(name);
    for (int i = 1; i < *argc && !equal(argv[i], "--"); i++) {
        const bool attached = has_value && starts_with(argv[i], name) && argv[i][length] == '=';
        if (!attached && !equal(argv[i], name))
            continue;
        const int count = has_value && !attached ? 2 : 1;
        const char *value = attached ? argv[i] + length + 1 : argv[i + count - 1];
        if (!value)
            die("%s needs a value", name);
        *argc -= count;
        memmove(argv + i, argv + i + count, (size_t)(*argc - i + 1) * sizeof *argv);
        return value;
    }
    return NULL;
}

const char *take_value(int *argc, char **argv, const char *name)
{
    return take_words(argc, argv, name, true);
}

bool take_flag(int *argc, char **argv, const char *name)
{
    return take_words(argc, argv, name, false);
}
