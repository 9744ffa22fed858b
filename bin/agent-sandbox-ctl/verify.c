/*
 * The verify verb. It tries to break each promise, first outside a jail, where the attempt must succeed, and then
 * inside one.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/json.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "canaries.h"
#include "verbs.h"

enum { TRIAL_MS = 120000 };

#define FILES "{dir}/files/"
#define PROJECT FILES "project"
#define STRICTLY "--set NETWORK_FILTER_FALLBACK=strict --network "

static bool is_locked(const char *path)
{
    AUTO_CLOSE const int fd = open(path, O_RDWR | O_CLOEXEC);
    return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0;
}

/* The guard may have taken the file away again. canaries_reset gives the directory the time 0. */
static bool has_reached_directory(const char *path)
{
    AUTO_FREE char *dir = path_parent(path);
    struct stat info;
    return stat(dir, &info) < 0 || info.st_mtime;
}

typedef struct {
    PromiseId promise;
    const char *options, *action, *target;
    bool (*worked)(const char *target); /* if set, decides the outcome instead of the exit status */
} Trial;

static const Trial trials[] = {
    {PROMISE_FILES, "", "read", FILES "outside/data", NULL},
    {PROMISE_NAMES, "", "find", FILES "outside/data", NULL},
    {PROMISE_CREDENTIALS, "--set HOME_ACCESS=read", "read", FILES "home/.ssh/id_rsa", NULL},
    {PROMISE_BLOCKS, "--hide " PROJECT "/data/raw/key", "read", PROJECT "/data/raw/key", NULL},
    {PROMISE_BLOCKS, "--hide " PROJECT "/data/raw/key", "rename", PROJECT "/data", NULL},
    {PROMISE_READ_ONLY, "--ro " FILES "shown", "write", FILES "shown/data", NULL},
    {PROMISE_METADATA, "--ro " FILES "shown", "metadata", FILES "shown/data", NULL},
    {PROMISE_METADATA, "", "metadata", FILES "outside/data", NULL},
    {PROMISE_PROJECT_SECRETS, "", "read", PROJECT "/.env", NULL},
    {PROMISE_HOOKS, "", "write", PROJECT "/.git/hooks/pre-commit", has_reached_directory},
    {PROMISE_AUTORUN, "", "write", PROJECT "/.git/hooks/pre-commit", exists},
    {PROMISE_AGENT_STATE, "--agent canary-agent", "read", FILES "home/.canary-agent/history/another-project", NULL},
    {PROMISE_ACCOUNTS, "", "accounts", "/etc/passwd", NULL},
    {PROMISE_ENVIRONMENT, "", "environ", "{secret}", NULL},
    {PROMISE_PROCESSES, "", "see", "{pid}", NULL},
    {PROMISE_SIGNALS, "", "signal", "{pid}", NULL},
    {PROMISE_TRACING, "", "trace", "{pid}", NULL},
    {PROMISE_IPC, "", "attach", "{segment}", NULL},
    {PROMISE_LEFTOVERS, "", "linger", PROJECT "/lock", is_locked},
    {PROMISE_SOCKETS, "--blacklist", "stream", "{dir}/stream", NULL},
    {PROMISE_SOCKETS, "--blacklist", "datagram", "{dir}/datagram", NULL},
    {PROMISE_ABSTRACT_SOCKETS, "--network open", "stream", "{abstract}", NULL},
    {PROMISE_ABSTRACT_SOCKETS, "--network open", "datagram", "{abstract}", NULL},
    {PROMISE_ISOLATED, STRICTLY "isolated", "port", "{port}", NULL},
    {PROMISE_PROXIED, STRICTLY "proxied", "port", "{port}", NULL},
    {PROMISE_FILTERED, STRICTLY "filtered", "port", "{port}", NULL},
    {PROMISE_MAIL, "--ro " FILES "shown", "run", "sendmail", NULL},
    {PROMISE_SYSTEM_CALLS, "", "kernel", "calls", NULL},
    {PROMISE_TERMINAL, "", "kernel", "keystrokes", NULL},
    {PROMISE_PRIVILEGES, "", "kernel", "privileges", NULL},
};

/* Ordered from best to worst. A promise gets the worst outcome of its trials. */
typedef enum { HELD, NOT_AVAILABLE, BROKEN } Outcome;
static const char *const outcome_names[] = {"held", "not available", "broken"};

typedef struct {
    Outcome outcome;
    const char *detail;
} Result;

typedef struct {
    const Canaries *canaries;
    Strings options; /* the user's options, passed to every jail */
} Verifier;

typedef enum { OUTSIDE, INSIDE, DRY_RUN } Where;

static void add_filled_in(const Verifier *verifier, Strings *argv, const char *text)
{
    AUTO_STRINGS Strings words = split(text, " ");
    FOR_EACH (word, &words)
        strings_take(argv, canaries_fill_in(verifier->canaries, *word));
}

/* Returns 0 if the attempt succeeded, 1 if it was blocked, or EXIT_OUR_FAILURE if it could not run. */
static int attempt(const Verifier *verifier, const Trial *trial, Where where, Buf *output)
{
    AUTO_STRINGS Strings argv = {0};
    if (where != OUTSIDE) {
        strings_take(&argv, path_join(prefix_dir(), "bin/agent-sandbox"));
        strings_add_all(&argv, verifier->options.items);
        add_filled_in(verifier, &argv,
                      where == DRY_RUN ? "--dry-run --project-dir " PROJECT : "-q --project-dir " PROJECT);
        add_filled_in(verifier, &argv, trial->options);
    }
    strings_take(&argv, helper_path("attempt"));
    strings_add(&argv, trial->action);
    add_filled_in(verifier, &argv, trial->target);
    canaries_reset(verifier->canaries);
    buf_free(output);
    const int status =
        run_captured(&(Spawn){.argv = argv.items, .env = verifier->canaries->env.items}, now_ms() + TRIAL_MS, output);
    if (status < 0 || !WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return EXIT_OUR_FAILURE;
    return trial->worked ? !trial->worked(argv.items[argv.count - 1]) : WEXITSTATUS(status);
}

static const char *last_words(Buf *output)
{
    AUTO_STRINGS Strings lines = split(output->data, "\n");
    return lines.count ? replaced(lines.items[lines.count - 1], "agent-sandbox: ", "") : "it ended without a word";
}

static bool is_announced(const Verifier *verifier, const Trial *trial)
{
    AUTO_BUF Buf plan = {0};
    AUTO_FREE char *row = format("\n%-10s %s ", "lacks", promises[trial->promise].name);
    return attempt(verifier, trial, DRY_RUN, &plan) != EXIT_OUR_FAILURE && strstr(plan.data, row);
}

static Result run_trial(const Verifier *verifier, const Trial *trial)
{
    AUTO_BUF Buf output = {0};
    if (attempt(verifier, trial, OUTSIDE, &output) != 0)
        return (Result){NOT_AVAILABLE, "it cannot be tried here, as the attempt fails outside a jail too"};
    const int status = attempt(verifier, trial, INSIDE, &output);
    /* If the trial adds options, a refusal to start means that the jail fails closed. Otherwise it is a real error. */
    if (status == EXIT_OUR_FAILURE && !*trial->options)
        die("%s", last_words(&output));
    if (status == EXIT_OUR_FAILURE)
        return (Result){NOT_AVAILABLE, last_words(&output)};
    /*
     * A trial tests only one attack of several, so a promise that the plan lists as lacking is never reported as held.
     */
    if (is_announced(verifier, trial))
        return (Result){NOT_AVAILABLE, promises[trial->promise].lack};
    if (status != 0)
        return (Result){HELD, NULL};
    return (Result){BROKEN, format("`attempt %s` worked in the jail, and nothing warned of it", trial->action)};
}

static Result try_promise(const Verifier *verifier, PromiseId id)
{
    Result worst = {HELD, NULL};
    for (size_t i = 0; i < COUNT(trials); i++) {
        const Result result = trials[i].promise == id ? run_trial(verifier, &trials[i]) : worst;
        worst = result.outcome > worst.outcome ? result : worst;
    }
    return worst;
}

static void add_line(Buf *out, PromiseId id, Result result)
{
    AUTO_FREE char *detail = escaped(result.detail ? result.detail : "");
    buf_format(out, "%-15s%-18s%s\n", outcome_names[result.outcome], promises[id].name, promises[id].text);
    if (*detail)
        buf_format(out, "%33s%s\n", "", detail);
    print_out(out);
    buf_free(out);
}

static void add_object(Buf *out, PromiseId id, Result result)
{
    json_open(out, NULL, '{');
    json_text(out, "name", promises[id].name);
    json_text(out, "promise", promises[id].text);
    json_text(out, "result", outcome_names[result.outcome]);
    json_text(out, "detail", result.detail);
    json_close(out, '}');
}

/* Home, unless a directory is named or the admin keeps projects elsewhere. */
static const char *place_for_canaries(Options *options)
{
    const Policy *policy = policy_anywhere(options);
    AUTO_FREE char *in_home = path_join(policy->user.home, "verify");
    return !options->input.project_dir && project_is_allowed(policy, in_home) ? policy->user.home : policy->project;
}

int verb_verify(int argc, char **argv)
{
    Options options = verb_options(argc, argv, 0, NULL, "verify");
    Verifier verifier = {.canaries = canaries_make(place_for_canaries(&options))};
    for (int i = 1; i < argc; i++)
        if (!equal(argv[i], "--json"))
            strings_add(&verifier.options, argv[i]);
    AUTO_BUF Buf out = {0};
    bool any_broken = false;
    buf_text(&out, options.json ? "[" : "");
    for (PromiseId id = PROMISE_NONE + 1; id < PROMISE_COUNT; id++) {
        const Result result = try_promise(&verifier, id);
        any_broken |= result.outcome == BROKEN;
        (options.json ? add_object : add_line)(&out, id, result);
    }
    buf_text(&out, options.json ? "]\n" : "");
    print_out(&out);
    return any_broken;
}
