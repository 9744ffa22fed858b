#include "registries.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "net/address.h"
#include "paths/host.h"
#include "policy/policy.h"
#include "state/memory.h"

static const char usage[] =
    "Usage: agent-sandbox-ctl config registries [--dry-run]\n"
    "\n"
    "Asks pip, npm, conda, cargo, go and R which hosts they use, and writes these as the group @registries to\n"
    "conf.d/registries.ini in your configuration directory. --dry-run prints the file instead.\n";

enum { ANSWER_MS = 30000, ARGUMENTS_MAX = 4 };

/* pip's default index serves its files from a second host, whose name appears only in pip's source code. */
#define PIP_FILE_HOST                                                                                                  \
    "import os; from pip._internal.models.index import PyPI as p; "                                                    \
    "p.netloc in os.environ['HOSTS_SO_FAR'].split() and print('files: https://' + p.file_storage_domain)"

typedef struct {
    const char *programs; /* alternatives; the first one on PATH is used */
    const char *arguments[ARGUMENTS_MAX + 1];
    const char *marker; /* URLs are taken from lines that contain this */
    bool bare;          /* the answer starts with a host name, not a URL */
} Question;

static const Question questions[] = {
    {"pip3 pip", {"download", "--help"}, "Base URL", false},
    {"pip3 pip", {"config", "list"}, "index-url=", false},
    {"python3", {"-c", PIP_FILE_HOST}, "files: ", false},
    {"npm", {"config", "list", "--json"}, "registry\":", false},
    {"conda mamba micromamba", {"info"}, "/noarch", false},
    {"cargo", {"-Zunstable-options", "config", "get"}, ".registry = ", false},
    {"cargo", {"-Zunstable-options", "config", "get"}, ".index = ", false},
    {"go", {"env", "GOPROXY"}, "", false},
    {"go", {"env", "GOSUMDB"}, "", true},
    {"Rscript", {"-e", "writeLines(paste('repository:', getOption('repos')))"}, "repository: ", false},
};

static bool is_trusted(const PathMap *paths, const char *path)
{
    return *path == '/' && !path_taint(paths, path);
}

/*
 * Drops variables and PATH entries that point where a jail could have written. Otherwise a project's virtualenv could
 * run code outside the jail, or choose the hosts.
 */
static Strings trusted_environment(const PathMap *paths)
{
    AUTO_STRINGS Strings all = env_current();
    AUTO_STRINGS Strings dirs = split(env_get(&all, "PATH"), ":");
    AUTO_STRINGS Strings trusted_dirs = {0};
    Strings env = {0};
    FOR_EACH (assignment, &all) {
        AUTO_STRINGS Strings words = split(*assignment, "=: ");
        bool tainted = false;
        FOR_EACH (word, &words)
            tainted |= **word == '/' && !is_trusted(paths, *word);
        if (!tainted)
            env_put(&env, *assignment);
    }
    FOR_EACH (dir, &dirs)
        if (is_trusted(paths, *dir))
            strings_add(&trusted_dirs, *dir);
    AUTO_FREE char *path = strings_join(&trusted_dirs, ":");
    env_set(&env, "PATH", path);
    env_set(&env, "COLUMNS", "1000");
    env_set(&env, "RUSTC_BOOTSTRAP", "1"); /* lets a stable cargo print its settings */
    env_set(&env, "NO_UPDATE_NOTIFIER", "1");
    return env;
}

static char *find_tool(const PathMap *paths, const Strings *env, const char *choices)
{
    AUTO_STRINGS Strings names = split(choices, " ");
    AUTO_STRINGS Strings dirs = split(env_get(env, "PATH"), ":");
    FOR_EACH (dir, &dirs) {
        FOR_EACH (name, &names) {
            AUTO_FREE char *path = path_join(*dir, *name);
            if (access(path, X_OK) == 0 && !is_dir(path) && is_trusted(paths, path))
                return take_pointer(&path);
        }
    }
    return NULL;
}

/* Keeps only the host and port of a URL, so that a password is never written out. */
static void add_host(const char *text, Strings *hosts)
{
    AUTO_FREE char *authority = xstrndup(text, strcspn(text, "/?#,|'\"\\) \t\r"));
    const char *at = strrchr(authority, '@');
    char rule[TARGET_TEXT_SIZE];
    Target target;
    if (target_parse(at ? at + 1 : authority, &target))
        strings_add_once(hosts, target_text(&target, rule));
}

static void read_line(const Question *question, const char *line, Strings *hosts)
{
    if (question->bare && !strstr(line, "://") && strchr(line, '.')) {
        AUTO_FREE char *name = xstrndup(line, strcspn(line, "+"));
        add_host(name, hosts);
    }
    for (const char *url = strstr(line, question->marker) ? line : ""; (url = strstr(url, "://")); url++)
        add_host(url + strlen("://"), hosts);
}

static Strings ask(const Question *question, const char *program, const Strings *env)
{
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf answer = {0};
    Strings hosts = {0};
    strings_add(&argv, program);
    strings_add_all(&argv, (char *const *)question->arguments);
    const int status = run_captured(&(Spawn){.argv = argv.items, .env = env->items}, now_ms() + ANSWER_MS, &answer);
    if (status != 0) {
        if (!equal(question->programs, "python3"))
            warn("%s did not say which hosts it uses; add them with --allow-host", program);
        return hosts;
    }
    AUTO_STRINGS Strings lines = split(answer.data, "\n");
    FOR_EACH (line, &lines)
        read_line(question, *line, &hosts);
    return hosts;
}

static void ask_all(Strings *found, Buf *out)
{
    PathMap paths = host_path_map();
    paths.tainted = writable_recall();
    AUTO_STRINGS Strings env = trusted_environment(&paths);
    for (size_t i = 0; i < COUNT(questions); i++) {
        AUTO_FREE char *program = find_tool(&paths, &env, questions[i].programs);
        if (!program)
            continue;
        AUTO_FREE char *so_far = strings_join(found, " ");
        env_set(&env, "HOSTS_SO_FAR", so_far);
        AUTO_STRINGS Strings hosts = ask(&questions[i], program, &env);
        FOR_EACH (host, &hosts) {
            if (!strings_have(found, *host))
                buf_format(out, "HOSTS += %s ; %s\n", *host, path_name(program));
            strings_add_once(found, *host);
        }
    }
    strings_free(&paths.tainted);
}

static void store(const Buf *text)
{
    AUTO_FREE char *config = user_config_dir();
    AUTO_FREE char *dir = path_join(config, "conf.d");
    AUTO_FREE char *path = path_join(dir, "registries.ini");
    if (!make_dirs(dir, 0700) || !replace_file(AT_FDCWD, path, text->data, text->size, 0600))
        die_errno("cannot write %s", path);
    say("wrote %s; use it with --profile allowlist --allow-host @registries", path);
}

int config_registries(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    const bool dry_run = argc > 1 && equal(argv[1], "--dry-run");
    if (argc > 1 + dry_run)
        die("config registries takes only --dry-run, not '%s'", argv[1 + dry_run]);
    AUTO_STRINGS Strings found = {0};
    AUTO_BUF Buf text = {0};
    buf_text(&text, "; Written by `agent-sandbox-ctl config registries`, which replaces this file.\n"
                    "[group registries]\n");
    ask_all(&found, &text);
    if (!found.count)
        die_with(EXIT_FAILURE,
                 "no package manager on PATH named a host, so nothing was written; load its module first");
    fputs(text.data, stdout);
    if (!dry_run)
        store(&text);
    return 0;
}
