/*
 * LFS. The tokens of git-lfs-authenticate, and the signed addresses and headers of each transfer, stay here. The jail
 * gets an id for each transfer, which works only through this relay.
 */
#include <strings.h>

#include "base/environment.h"
#include "base/system.h"
#include "http.h"
#include "lfs_json.h"
#include "remote/protocol.h"
#include "settings.h"
#include "store.h"

#define API_HEADERS "header=Content-Type: " LFS_TYPE, "header=Accept: " LFS_TYPE
#define NO_LOCKS "{\"ours\":[],\"theirs\":[]}"

enum { ID_BYTES = 16, REDIRECTS_MAX = 5, REPEATABLE_MAX = 64 * 1024 };

static bool is_success(const Outcome *outcome)
{
    return outcome->status >= 200 && outcome->status < 300;
}

static bool fail_by_answer(Exchange *exchange)
{
    AUTO_FREE char *message = lfs_message(&exchange->outcome.answer);
    return fail_by_status(exchange, message);
}

static bool find_ssh_login(const Remote *remote, bool uploads, bool renews, Strings *login, Problem *problem)
{
    AUTO_FREE char *url = remote_text(remote);
    AUTO_FREE char *key = format("%s %s", uploads ? "upload" : "download", url);
    if (!renews && store_get(STORE_LOGINS, key, login))
        return true;
    AUTO_ANSWER Answer answer;
    if (!monitor_ask(uploads ? ASK_LFS_UPLOAD : ASK_LFS_DOWNLOAD, remote, &answer, problem))
        return false;
    if (!lfs_login_parse(answer.values.items[0], login))
        return fail(&problem->why, "the server's git-lfs-authenticate has named no address");
    strings_add_all(login, answer.values.items + 1);
    store_put(STORE_LOGINS, key, login);
    return true;
}

static bool try_api_by_ssh(Exchange *exchange, Outgoing request, const char *path, bool renews)
{
    AUTO_STRINGS Strings options = {0};
    if (!find_ssh_login(&exchange->use.remote, request.uploads, renews, &options, &exchange->use.problem))
        return false;
    const char *base = env_get(&options, "href");
    AUTO_FREE char *url = format("%s%s", base, path + ends_with(base, "/"));
    STRINGS_ADD(&options, API_HEADERS);
    request.url = url;
    request.options = &options;
    const bool is_whole = upstream_run(&request, &exchange->outcome, &exchange->use.problem);
    drop_echo(&exchange->outcome, &options);
    return is_whole;
}

/* A token of git-lfs-authenticate is used until the server refuses it. */
static bool ask_api(Exchange *exchange, const LfsRequest *wanted)
{
    const Route *route = &exchange->route;
    const char *path = route->rest + strlen(LFS_PATH);
    Outgoing request = {.method = route->method, .uploads = wanted->uploads, .text = wanted->text, .client = -1};
    if (route->remote.scheme == SCHEME_SSH)
        return try_api_by_ssh(exchange, request, path, false) &&
               ((exchange->outcome.status != 401 && exchange->outcome.status != 403) ||
                try_api_by_ssh(exchange, request, path, true));
    AUTO_FREE char *location = remote_location(&route->remote);
    AUTO_FREE char *url = format("%s%s%s", location, ends_with(location, ".git") ? "" : ".git", route->rest);
    request.url = url;
    return ask_server(exchange, request, WORDS(API_HEADERS));
}

static char *keep_action(const Strings *action, void *context)
{
    const Exchange *exchange = context;
    AUTO_FREE char *id = random_hex(ID_BYTES);
    AUTO_FREE char *url = remote_text(&exchange->use.remote);
    AUTO_STRINGS Strings values = {0};
    strings_add_all(&values, action->items);
    env_set(&values, "remote", url);
    store_put(STORE_ACTIONS, id, &values);
    return format("http://127.0.0.1:%u" ACTION_PATH "%s", exchange->request.port, id);
}

/* An object belongs to no branch, so any GIT_PUSH will do. */
static bool may_upload(const LfsRequest *wanted, Problem *problem)
{
    const RelaySettings *settings = settings_now();
    if (settings->branches.count)
        return true;
    AUTO_FREE char *advice =
        how_to_allow("--git-push", wanted->ref ? ref_as_pattern(wanted->ref) : "BRANCH", user_can_be_asked(settings));
    fail(&problem->why, "GIT_PUSH is empty, so this jail may only fetch");
    fail(&problem->fix, "%s", advice);
    return refuse_by_policy(problem);
}

static bool read_request(Exchange *exchange, LfsRequest *wanted)
{
    Incoming *request = &exchange->request;
    const Want want = exchange->route.want;
    if (want == WANT_LOCKS)
        return true;
    if (request_gather(request, LFS_REQUEST_MAX) && request->has_ended &&
        (want == WANT_BATCH ? lfs_batch_parse : lfs_lock_parse)(&request->start, wanted))
        return true;
    fail(&exchange->use.problem.why, want == WANT_UNLOCK ? "a jail may not force a lock; the user can do that outside"
                                                         : "the LFS request is malformed or too large");
    return refuse_by_policy(&exchange->use.problem);
}

static bool answer_json(Exchange *exchange, long status, const char *text)
{
    answer_with(exchange, status, LFS_TYPE, text, strlen(text));
    return true;
}

bool serve_lfs(Exchange *exchange)
{
    __attribute__((cleanup(lfs_request_free))) LfsRequest wanted = {0};
    const Want want = exchange->route.want;
    const Outcome *outcome = &exchange->outcome;
    if (!read_request(exchange, &wanted))
        return false;
    if (want == WANT_BATCH)
        exchange->use.operation = wanted.uploads ? "lfs-upload" : "lfs-download";
    if ((wanted.uploads && !may_upload(&wanted, &exchange->use.problem)) || !ask_api(exchange, &wanted))
        return false;
    /* A server that has no locks must not stop a push. */
    if (want == WANT_VERIFY_LOCKS && (outcome->status == 404 || outcome->status == 405 || outcome->status == 501))
        return answer_json(exchange, 200, NO_LOCKS);
    if (!is_success(outcome))
        return fail_by_answer(exchange);
    if (want != WANT_BATCH)
        return answer_json(exchange, outcome->status, outcome->answer.data);
    AUTO_FREE char *text = lfs_batch_answer(&outcome->answer, wanted.uploads, keep_action, exchange);
    return text ? answer_json(exchange, 200, text)
                : fail(&exchange->use.problem.why, "the server's LFS answer is malformed");
}

static bool has_header(const Strings *action, const char *name)
{
    FOR_EACH (value, action)
        if (starts_with(*value, "header=") && strncasecmp(*value + strlen("header="), name, strlen(name)) == 0)
            return true;
    return false;
}

static bool has_same_origin(const char *url, const char *other)
{
    AUTO_FREE char *first = origin_of(url);
    AUTO_FREE char *second = origin_of(other);
    return *first && equal(first, second);
}

/* The user's settings for the remote, less any header. They name the authorities and the proxy. */
static bool add_remotes_options(Use *use, bool uploads, Strings *options)
{
    AUTO_STRINGS Strings all = {0};
    if (use->remote.scheme == SCHEME_SSH ? !find_ssh_login(&use->remote, uploads, false, &all, &use->problem)
                                         : !recall_options(&use->remote, &all, &use->problem))
        return false;
    FOR_EACH (option, &all)
        if (!starts_with(*option, "header="))
            strings_add(options, *option);
    return true;
}

/* The action's headers go only to its own server. The user's login goes only to the remote's, if the action has none.
 */
static bool try_action(Exchange *exchange, const Strings *action, const char *url)
{
    const char *kind = env_get(action, "kind"), *href = env_get(action, "href");
    const bool downloads = equal(kind, "download"), has_file = equal(kind, "upload");
    AUTO_FREE char *remote = remote_location(&exchange->use.remote);
    AUTO_STRINGS Strings options = {0};
    if (!add_remotes_options(&exchange->use, !downloads, &options))
        return false;
    if (has_same_origin(url, href))
        strings_add_all(&options, action->items);
    if (has_file && !has_header(action, "Content-Type:"))
        strings_add(&options, "header=Content-Type: application/octet-stream");
    if (!downloads && !has_file && !has_header(action, "Content-Type:"))
        strings_add(&options, "header=Content-Type: " LFS_TYPE);
    if (!downloads && !has_file && !has_header(action, "Accept:"))
        strings_add(&options, "header=Accept: " LFS_TYPE);
    const Outgoing request = {.method = downloads  ? "GET"
                                        : has_file ? "PUT"
                                                   : "POST",
                              .url = url,
                              .uploads = !downloads,
                              .options = &options,
                              .with_login = has_same_origin(url, remote) && !has_header(action, "Authorization:"),
                              .text = env_get(action, "body"),
                              .body = has_file ? &exchange->request : NULL,
                              .client = downloads ? exchange->request.socket : -1};
    return upstream_run(&request, &exchange->outcome, &exchange->use.problem);
}

/* The storage's answer to a failure often quotes the signed address, so only its status is passed on. */
bool serve_action(Exchange *exchange)
{
    AUTO_STRINGS Strings action = {0};
    Use *use = &exchange->use;
    const Outcome *outcome = &exchange->outcome;
    if (!store_get(STORE_ACTIONS, exchange->route.rest, &action) ||
        !remote_parse(env_get(&action, "remote"), &use->remote, &use->problem.why))
        return fail(&use->problem.why, "the git relay does not know this transfer; try again");
    const bool downloads = equal(env_get(&action, "kind"), "download");
    use->operation = downloads ? "lfs-download" : "lfs-upload";
    if (!request_gather(&exchange->request, REPEATABLE_MAX))
        return fail(&use->problem.why, "the request is malformed or cut short");
    bool is_whole = try_action(exchange, &action, env_get(&action, "href"));
    for (int hops = 0; is_whole && downloads && outcome->location && hops < REDIRECTS_MAX; hops++) {
        AUTO_FREE char *next = xstrdup(outcome->location);
        is_whole = try_action(exchange, &action, next);
    }
    if (!is_whole || outcome->has_begun)
        return is_whole;
    return !downloads && is_success(outcome) ? answer_json(exchange, 200, "{}") : fail_by_status(exchange, NULL);
}
