/* The command line, the data files, and the service's directories. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "config/values.h"
#include "frontend/frontend.h"
#include "policy/options.h"
#include "serve.h"
#include "state/lock.h"

Settings settings;

static const char usage[] =
    "Usage: agent-sandbox-ctl serve [OPTION...]\n"
    "Runs code that is posted over HTTP, each request in a fresh jail.\n\n"
    "  --socket PATH               listen there; default DATA_DIR/socket\n"
    "  --listen HOST:PORT          or on TCP; off the loopback, only with TLS\n"
    "  --tls-cert FILE             the certificate, in PEM\n"
    "  --tls-key FILE              and its key\n"
    "  --key-file FILE             API keys, one a line; default DATA_DIR/keys, made at first start\n"
    "  --database URL              PostgreSQL, in place of SQLite in DATA_DIR\n"
    "  --data-dir DIR              default STATE/serve\n"
    "  --scratch-dir DIR           where code is put; default /tmp\n"
    "  --root DIR                  requests may work in directories below it; may repeat\n"
    "  --allow-network             requests may ask for the policy's network\n"
    "  --concurrency N             executions at once; default 16\n"
    "  --queue N                   requests that may wait; default 256\n"
    "  --agents N                  agent runs at once; default 5\n"
    "  --rate N                    requests a second for each key, in bursts of twice that; default 100\n"
    "  --grace TIME                how long executions may go on after TERM; default 30s\n\n"
    "Options of agent-sandbox, such as --ro and --memory, apply to every jail.\n";

static void take_numbers(int *argc, char **argv)
{
    const struct {
        const char *name, *usual;
        KeyType type;
        uint64_t most, *value;
    } numbers[] = {{"--concurrency", "16", TYPE_COUNT, 1024, &settings.concurrency},
                   {"--queue", "256", TYPE_COUNT, 10000, &settings.queue},
                   {"--agents", "5", TYPE_COUNT, 1024, &settings.agents},
                   {"--rate", "100", TYPE_COUNT, 1000000, &settings.rate},
                   {"--grace", "30s", TYPE_TIME, 86400000, &settings.grace_ms}};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        const char *text = take_value(argc, argv, numbers[i].name);
        if (!value_number(numbers[i].type, text ? text : numbers[i].usual, numbers[i].value) ||
            *numbers[i].value > numbers[i].most)
            die("%s cannot be '%s'; give a value such as %s", numbers[i].name, text, numbers[i].usual);
    }
}

static void take_own_options(int *argc, char **argv)
{
    const struct {
        const char *name, **value;
    } paths[] = {{"--socket", &settings.socket},     {"--tls-cert", &settings.tls_cert},
                 {"--tls-key", &settings.tls_key},   {"--key-file", &settings.key_file},
                 {"--data-dir", &settings.data_dir}, {"--scratch-dir", &settings.scratch_dir}};
    for (size_t i = 0; i < COUNT(paths); i++) {
        const char *path = take_value(argc, argv, paths[i].name);
        *paths[i].value = path ? absolute_path(path) : NULL;
    }
    settings.listen = take_value(argc, argv, "--listen");
    settings.database = take_value(argc, argv, "--database");
    settings.allows_network = take_flag(argc, argv, "--allow-network");
    take_numbers(argc, argv);
    for (const char *root; (root = take_value(argc, argv, "--root"));) {
        char *real = realpath(root, NULL);
        if (!real)
            die_errno("--root %s", root);
        strings_take(&settings.roots, real);
    }
    if (!settings.tls_cert != !settings.tls_key || (settings.listen && settings.socket))
        die("give --tls-cert with --tls-key, and only one of --socket and --listen");
}

/* The lock is held until the process exits. */
static void lock_data_dir(void)
{
    AUTO_FREE char *state = home_state_dir();
    settings.data_dir = settings.data_dir ? settings.data_dir : path_join(state, "serve");
    AUTO_FREE char *path = path_join(settings.data_dir, "lock");
    const int lock = make_dirs(settings.data_dir, S_IRWXU) ? lock_open(path, path, HOLD_WHILE_ALIVE, false) : -1;
    if (lock < 0 && errno == EWOULDBLOCK)
        die("another service is using %s; stop it, or give this one its own --data-dir", settings.data_dir);
    if (lock < 0)
        die_errno("cannot write in %s; give another --data-dir", settings.data_dir);
    lock_keep_alive(path);
    lock_release_at_exit(path);
}

/* The scratch directory has the same name at every start, so that files left by a crash are removed. */
static char *make_scratch(void)
{
    AUTO_FREE char *parent = realpath(settings.scratch_dir ? settings.scratch_dir : "/tmp", NULL);
    if (!parent)
        die_errno("--scratch-dir %s", settings.scratch_dir);
    if (within_any(parent, &settings.roots))
        die("requests could read one another's code in %s, which is under a --root; give another --scratch-dir",
            parent);
    settings.scratch_dir =
        format("%s/agent-sandbox-serve-%u-%016" PRIx64, parent, getuid(), hash_text(HASH_START, settings.data_dir));
    char *project = path_join(settings.scratch_dir, "empty");
    if (!remove_tree(AT_FDCWD, settings.scratch_dir) || mkdir(settings.scratch_dir, S_IRWXU) < 0 ||
        mkdir(project, S_IRWXU) < 0)
        die_errno("cannot make %s afresh; give another --scratch-dir", settings.scratch_dir);
    return project;
}

/* The site's entries, and then the user's, replace those of the same name; null removes one. */
static json_t *load_data(const char *name)
{
    AUTO_FREE char *shipped = share_path("serve");
    AUTO_FREE char *own = user_config_dir();
    const char *const dirs[] = {shipped, SYSCONFDIR "/agent-sandbox", own};
    json_t *all = json_object();
    for (size_t i = 0; i < COUNT(dirs); i++) {
        AUTO_FREE char *path = path_join(dirs[i], name);
        json_error_t error = {0};
        AUTO_JSON json_t *part =
            !i || exists(path) ? json_load_file(path, JSON_REJECT_DUPLICATES, &error) : json_object();
        if (json_object_update(all, part) < 0)
            die("%s:%d: %s; it must be one JSON object", path, error.line, part ? "this is an array" : error.text);
    }
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (all, next, key, value)
        if (json_is_null(value))
            json_object_del(all, key);
    return all;
}

static void check_languages(void)
{
    const char *name;
    json_t *language;
    json_object_foreach (settings.languages, name, language) {
        const char *file = text_at(language, "file"), *seccomp = text_at(language, "seccomp");
        const bool is_agent = json_is_true(json_object_get(language, "agent"));
        if (name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-_.")] ||
            !json_is_string(json_array_get(json_object_get(language, "command"), 0)) ||
            (!is_agent && (!*file || strchr(file, '/'))) || key_rank(KEY_SECCOMP, seccomp) < 0)
            die("in languages.json, '%s' needs a plain name, a command, a seccomp level, and a file name unless it is "
                "an agent",
                name);
    }
}

static void hide(const char *path)
{
    if (path)
        STRINGS_ADD(&settings.jail_options, "--hide", path);
}

/* Unsets the variables that a user may have exported for daily work, as they would override the service's preset. */
static void forget_variables(void)
{
    static const KeyId preset[] = {KEY_HOME_ACCESS, KEY_PRIVATE_TMP, KEY_PRIVATE_IPC, KEY_SLURM_SCOPE};
    for (size_t i = 0; i < COUNT(preset); i++)
        if (unsetenv(keys[preset[i]].name) < 0)
            die_errno("cannot unset %s", keys[preset[i]].name);
}

/* Launchers start in our directory, so relative paths among the options mean the same to them. */
static void plan_jails(int argc, char **argv, const char *project)
{
    STRINGS_ADD(&settings.jail_options, "agent-sandbox", "--quiet", "--profile", "service");
    for (int i = 1; i < argc; i++)
        strings_add(&settings.jail_options, argv[i]);
    STRINGS_ADD(&settings.jail_options, "--project-dir", project);
    hide(settings.data_dir);
    hide(settings.key_file);
    hide(settings.tls_key);
    Options options = options_parse((int)settings.jail_options.count, settings.jail_options.items, true);
    if (options.input.command.count || options.dry_run || options.worktree || options.version)
        die("serve takes no command, and none of --dry-run, --worktree and --version; see --help");
    STRINGS_ADD(&options.input.command, "true");
    const Request request = request_here(&options.input.command);
    const Policy *policy = policy_load(&options.input);
    settings.plan = plan_restricted(policy, &request);
    plan_announce(settings.plan, false);
}

void settings_load(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    take_own_options(&argc, argv);
    settings.languages = load_data("languages.json");
    settings.detector = load_data("detector.json");
    check_languages();
    lock_data_dir();
    AUTO_FREE char *project = make_scratch();
    forget_variables();
    plan_jails(argc, argv, project);
}
