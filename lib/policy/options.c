#include "policy/options.h"

#include <string.h>

typedef enum {
    SETS_KEY,
    SETS_ANY,
    SETS_ENV,
    PROJECT_DIR,
    PROFILE,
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
    {"--project-dir", "DIR", NULL, PROJECT_DIR, 0, "the writable directory; default the current one"},
    {"--chdir", "DIR", NULL, START_DIR, 0, "start the command there, as the jail sees it"},
    {"--backend", "NAME", NULL, SETS_KEY, KEY_SANDBOX_BACKEND, "what builds the jail"},
    {"--agent", "NAME", NULL, SETS_KEY, KEY_ENABLED_AGENTS, "give this agent its state and keys"},
    {"--profile", "NAME", NULL, PROFILE, 0, "a [profile] section, or review, offline, allowlist, untrusted"},
    {"--config", "FILE", NULL, CONFIG, 0, "read this instead of your configuration files"},
    {"--no-config", NULL, NULL, NO_CONFIG, 0, "skip your configuration files"},
    {"--set", "KEY[+]=VALUE", NULL, SETS_ANY, 0, "set, or add to, any key"},
    {"--ro", "PATH", NULL, SETS_KEY, KEY_READONLY_MOUNTS, "show a path read-only"},
    {"--rw", "PATH", NULL, SETS_KEY, KEY_EXTRA_WRITABLE_PATHS, "make a path writable"},
    {"--hide", "PATH", NULL, SETS_KEY, KEY_EXTRA_BLOCKED_PATHS, "hide a path"},
    {"--whitelist", NULL, "whitelist", SETS_KEY, KEY_FILESYSTEM_MODE, "show only what is granted (the default)"},
    {"--blacklist", NULL, "blacklist", SETS_KEY, KEY_FILESYSTEM_MODE, "show the host read-only, less its secrets"},
    {"--read-only", NULL, "read", SETS_KEY, KEY_PROJECT_ACCESS, "make the project read-only"},
    {"--draft", "RUN", "", DRAFT, KEY_PROJECT_ACCESS, "work in a copy-on-write project; with RUN, resume that one"},
    {"--worktree", "BRANCH", NULL, WORKTREE, 0, "work in a git worktree of that branch, made if need be"},
    {"--network", "MODE", NULL, SETS_KEY, KEY_NETWORK_FILTER_MODE, "open, filtered (the default), proxied or isolated"},
    {"--unshare-net", NULL, "isolated", SETS_KEY, KEY_NETWORK_FILTER_MODE, "the same as --network isolated"},
    {"--allow-host", "RULE", NULL, SETS_KEY, KEY_NETWORK_BLOCKLIST_EXCEPT, "allow a host, address or port"},
    {"--deny-host", "RULE", NULL, SETS_KEY, KEY_NETWORK_BLOCKLIST, "refuse one"},
    {"--publish", "[HOST_PORT:]PORT", NULL, SETS_KEY, KEY_PUBLISH_PORTS,
     "offer a port of the jail on the host's loopback"},
    {"--host-port", "PORT", NULL, SETS_KEY, KEY_HOST_PORTS, "offer a port of the host's loopback in the jail"},
    {"--env", "NAME[=VALUE]", NULL, SETS_ENV, 0, "pass a blocked variable, or set one"},
    {"--env-file", "FILE", NULL, ENV_FILE, 0, "set the variables in its NAME=VALUE lines, inside only"},
    {"--clear-env", NULL, "true", SETS_KEY, KEY_CLEAR_ENV, "pass only basic and allowed variables"},
    {"--seccomp", "LEVEL", "hpc", SETS_KEY, KEY_SECCOMP, "hpc (the default), tight or strict"},
    {"--no-seccomp", NULL, "off", SETS_KEY, KEY_SECCOMP, "allow all system calls but terminal injection"},
    {"--memory", "SIZE", NULL, SETS_KEY, KEY_MEMORY_LIMIT, "limit memory, with no swap"},
    {"--cpus", "N", NULL, SETS_KEY, KEY_CPU_LIMIT, "limit CPU time to that of N CPUs"},
    {"--pids", "N", NULL, SETS_KEY, KEY_SANDBOX_NPROC_LIMIT, "limit the number of processes"},
    {"--disk", "SIZE", NULL, SETS_KEY, KEY_DISK_LIMIT, "limit scratch space and a draft's growth"},
    {"--timeout", "TIME", NULL, SETS_KEY, KEY_TIME_LIMIT, "end the run after this long, with status 124"},
    {"--status-fd", "N", NULL, STATUS_FD, 0, "send our messages and records there; closing it ends the run"},
    {"--dry-run", NULL, NULL, DRY_RUN, 0, "print the plan and change nothing"},
    {"--quiet", NULL, "true", SETS_KEY, KEY_SANDBOX_QUIET, "no banner (also -q)"},
    {"--cleanup-materialized", NULL, NULL, ACCEPTED, 0, "accepted; every run cleans up"},
    {"--json", NULL, NULL, JSON, 0, NULL},
    {"--help", NULL, NULL, HELP, 0, "show this (also -h)"},
    {"--version", NULL, NULL, SHOW_VERSION, 0, "show the version"},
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
    die("unknown option %s; did you mean %s? See --help", name, nearest_word(name, names));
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
    else if (option->action == PROFILE)
        strings_add(&options->input.profiles, value);
    else if (texts[option->action])
        *texts[option->action] = value;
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
            buf_format(out, "  %-28s%s\n", usage, option->help);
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
