#include "http.h"

#include <stdlib.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/json.h"
#include "lfs_json.h"
#include "push.h"
#include "remote/protocol.h"
#include "settings.h"
#include "store.h"

/* Git sends a body up to this size whole, and precedes a larger one by a probe, so that it never has to repeat one. */
enum { REPEATABLE_MAX = 1024 * 1024, SHOWN_MAX = 300, SECRET_MIN = 6 };

/* A client that has left needs no answer. */
static void answer_with_header(Exchange *exchange, long status, const char *header, const char *bytes, size_t size)
{
    AUTO_BUF Buf out = {0};
    buf_format(&out, "HTTP/1.1 %ld Relayed\r\n%s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n", status, header,
               size);
    buf_add(&out, bytes, size);
    (void)write_all(exchange->request.socket, out.data, out.size);
    exchange->is_answered = true;
}

void answer_with(Exchange *exchange, long status, const char *type, const char *bytes, size_t size)
{
    AUTO_FREE char *header = format("Content-Type: %s", type);
    answer_with_header(exchange, status, header, bytes, size);
}

/* A 401 would make git in the jail ask for a password. */
static void answer_problem(Exchange *exchange)
{
    const long theirs = exchange->outcome.status;
    const long status = exchange->use.problem.is_policy || theirs == 401 ? 403 : theirs >= 400 ? theirs : 502;
    const bool is_lfs = exchange->route.want >= WANT_BATCH;
    AUTO_FREE char *text = problem_text(&exchange->use.problem);
    AUTO_BUF Buf body = {0};
    if (is_lfs) {
        json_open(&body, NULL, '{');
        json_text(&body, "message", text);
    }
    buf_format(&body, "%s\n", is_lfs ? "}" : text);
    answer_with(exchange, status, is_lfs ? LFS_TYPE : "text/plain", body.data, body.size);
}

static bool fetch_options(Ask ask, const Remote *remote, Strings *options, Problem *problem)
{
    AUTO_FREE char *key = remote_text(remote);
    AUTO_ANSWER Answer answer;
    if (!monitor_ask(ask, remote, &answer, problem))
        return false;
    store_put(STORE_LOGINS, key, &answer.values);
    strings_add_all(options, answer.values.items);
    return true;
}

/* A run never loses a remote, so what the monitor has allowed once stays allowed. */
bool recall_options(const Remote *remote, Strings *options, Problem *problem)
{
    AUTO_FREE char *key = remote_text(remote);
    return store_get(STORE_LOGINS, key, options) || fetch_options(ASK_HTTP, remote, options, problem);
}

static Strings secrets_in(const Strings *options)
{
    const char *user = env_get(options, "username"), *password = env_get(options, "password");
    AUTO_FREE char *pair = user && password ? format("%s:%s", user, password) : NULL;
    Strings secrets = {0};
    if (pair)
        strings_take(&secrets, base64(pair, strlen(pair)));
    FOR_EACH (option, options) {
        const char *value = strchr(*option, '=') + 1, *last_word = strrchr(value, ' ');
        if (starts_with(*option, "password=") || starts_with(*option, "userinfo="))
            strings_add(&secrets, strchr(value, ':') ? strchr(value, ':') + 1 : value);
        if (starts_with(*option, "userinfo="))
            strings_take(&secrets, base64(value, strlen(value)));
        if (last_word && (starts_with(*option, "http.extraheader=") || starts_with(*option, "header=")))
            strings_add(&secrets, last_word + 1);
    }
    return secrets;
}

void drop_echo(Outcome *outcome, const Strings *options)
{
    AUTO_STRINGS Strings secrets = outcome->status >= 300 ? secrets_in(options) : (Strings){0};
    FOR_EACH (secret, &secrets)
        if (strlen(*secret) >= SECRET_MIN &&
            memmem(outcome->answer.data, outcome->answer.size, *secret, strlen(*secret)))
            outcome->answer.data[outcome->answer.size = 0] = '\0';
}

static bool try_server(Exchange *exchange, Outgoing request, const Strings *headers, bool renews_login)
{
    Use *use = &exchange->use;
    AUTO_STRINGS Strings options = {0};
    if (renews_login ? !fetch_options(ASK_LOGIN, &use->remote, &options, &use->problem)
                     : !recall_options(&use->remote, &options, &use->problem))
        return false;
    strings_add_all(&options, headers->items);
    request.options = &options;
    request.with_login = true;
    const bool is_whole = upstream_run(&request, &exchange->outcome, &use->problem);
    drop_echo(&exchange->outcome, &options);
    return is_whole;
}

bool ask_server(Exchange *exchange, Outgoing request, const Strings *headers)
{
    const bool can_repeat = !request.body || request.body->has_ended;
    if (!try_server(exchange, request, headers, false))
        return false;
    return exchange->outcome.status != 401 || !can_repeat || try_server(exchange, request, headers, true);
}

bool fail_by_status(Exchange *exchange, const char *text)
{
    const long status = exchange->outcome.status;
    AUTO_FREE char *start = text ? trimmed(text, strnlen(text, SHOWN_MAX)) : xstrdup("");
    AUTO_FREE char *line = replaced(start, "\n", " ");
    return fail(&exchange->use.problem.why, "the server %s (HTTP %ld)%s%s",
                status == 401  ? "did not take the user's login"
                : status < 300 ? "did not answer in git's protocol"
                               : "refused",
                status, *line ? ": " : "", line);
}

/* Git follows a redirect of its first request, and uses the new URL from then on. That URL is checked as any other. */
static bool pass_redirect(Exchange *exchange)
{
    const char *location = exchange->outcome.location, *rest = exchange->route.rest;
    AUTO_FREE char *url = xstrndup(location, ends_with(location, rest) ? strlen(location) - strlen(rest) : 0);
    Remote moved;
    if (!remote_parse(url, &moved, &(Error){0}) || moved.scheme == SCHEME_SSH)
        return fail(&exchange->use.problem.why, "the server redirects to a page that is not a repository");
    AUTO_FREE char *text = remote_location(&moved);
    AUTO_FREE char *header = format("Location: /%s%s", text, rest);
    answer_with_header(exchange, 302, header, "", 0);
    return true;
}

static Strings git_headers(const Exchange *exchange, const char *service)
{
    const char *version = request_header(&exchange->request, "Git-Protocol");
    const char *encoding = request_header(&exchange->request, "Content-Encoding");
    const Want want = exchange->route.want;
    Strings headers = {0};
    if (version && strstr(version, "version=2") && (want == WANT_FETCH_REFS || want == WANT_FETCH))
        strings_add(&headers, "header=Git-Protocol: version=2");
    /* The commands of a push must reach the server as they were checked, so it is never told to unpack them. */
    if (encoding && want == WANT_FETCH)
        strings_add(&headers, "header=Content-Encoding: gzip");
    if (want == WANT_FETCH || want == WANT_PUSH) {
        strings_take(&headers, format("header=Content-Type: application/x-git-%s-request", service));
        strings_take(&headers, format("header=Accept: application/x-git-%s-result", service));
    }
    return headers;
}

static bool pass_to_server(Exchange *exchange)
{
    const Route *route = &exchange->route;
    const bool pushes = route->want == WANT_PUSH_REFS || route->want == WANT_PUSH;
    const bool has_body = route->want == WANT_FETCH || route->want == WANT_PUSH;
    const char *service = pushes ? "receive-pack" : "upload-pack";
    AUTO_FREE char *location = remote_location(&route->remote);
    AUTO_FREE char *url = format("%s%s", location, route->rest);
    AUTO_FREE char *type = format("application/x-git-%s-%s", service, has_body ? "result" : "advertisement");
    AUTO_STRINGS Strings headers = git_headers(exchange, service);
    const Outgoing request = {.method = route->method,
                              .url = url,
                              .uploads = pushes,
                              .body = has_body ? &exchange->request : NULL,
                              .client = exchange->request.socket,
                              .expect = type};
    const Outcome *outcome = &exchange->outcome;
    if (has_body && !request_gather(&exchange->request, REPEATABLE_MAX))
        return fail(&exchange->use.problem.why, "the request is malformed or cut short");
    if (!ask_server(exchange, request, &headers))
        return false;
    if (outcome->location && !has_body)
        return pass_redirect(exchange);
    const bool is_text = outcome->status >= 400 && outcome->type && starts_with(outcome->type, "text/plain");
    return outcome->has_begun || fail_by_status(exchange, is_text ? outcome->answer.data : NULL);
}

static bool serve_push(Exchange *exchange)
{
    Incoming *request = &exchange->request;
    Problem *problem = &exchange->use.problem;
    AUTO_PUSH Push push = {0};
    AUTO_BUF Buf report = {0};
    Parse result = PARSE_MORE;
    while (result == PARSE_MORE && !request->has_ended && request_gather(request, request->start.size + 1))
        result = push_parse(request->start.data, request->start.size, &push);
    if (result != PARSE_DONE)
        return fail(&problem->why, "the commands of the push are malformed, or there are too many") ||
               refuse_by_policy(problem);
    const RelaySettings *settings = settings_now();
    const bool can_ask = user_can_be_asked(settings);
    exchange->use.refs = push_summary(&push);
    if (push_is_allowed(&push, &settings->branches, can_ask, &problem->why, &problem->fix))
        return pass_to_server(exchange);
    if (push.wants_report) {
        push_report(&push, &settings->branches, can_ask, &report);
        request_drain(request);
        answer_with(exchange, 200, "application/x-git-receive-pack-result", report.data, report.size);
    }
    return refuse_by_policy(problem);
}

static bool has_token(const Incoming *request, const char *token)
{
    const char *given = request_header(request, RELAY_TOKEN_HEADER);
    unsigned char difference = !given || strlen(given) != strlen(token);
    for (size_t i = 0, length = difference ? 0 : strlen(token); i < length; i++)
        difference |= (unsigned char)(given[i] ^ token[i]);
    return !difference;
}

static void serve_route(Exchange *exchange)
{
    static const struct {
        const char *operation;
        bool (*serve)(Exchange *);
    } servers[] = {[WANT_FETCH_REFS] = {"fetch", pass_to_server},
                   [WANT_PUSH_REFS] = {"push", pass_to_server},
                   [WANT_FETCH] = {"fetch", pass_to_server},
                   [WANT_PUSH] = {"push", serve_push},
                   [WANT_BATCH] = {"lfs", serve_lfs},
                   [WANT_LOCKS] = {"lfs-locks", serve_lfs},
                   [WANT_VERIFY_LOCKS] = {"lfs-locks", serve_lfs},
                   [WANT_LOCK] = {"lfs-lock", serve_lfs},
                   [WANT_UNLOCK] = {"lfs-unlock", serve_lfs},
                   [WANT_ACTION] = {"lfs", serve_action}};
    Use *use = &exchange->use;
    *use = (Use){.operation = servers[exchange->route.want].operation, .remote = exchange->route.remote};
    const bool is_served = servers[exchange->route.want].serve(exchange);
    use->sent = use->problem.is_policy ? 0 : exchange->request.taken;
    use->received = exchange->outcome.received;
    if (*use->remote.host)
        journal_add(use);
    /* A client that is still sending would not read the answer. */
    request_drain(&exchange->request);
    if (!is_served && !exchange->is_answered && !exchange->outcome.has_begun)
        answer_problem(exchange);
}

void serve_http(int jail, const char *token)
{
    static const char unknown[] = "agent-sandbox: the git relay serves only git's smart protocol and LFS, to the git "
                                  "that has started it\n";
    Exchange exchange = {.request = {.socket = jail}};
    const Incoming *request = &exchange.request;
    if (request_read_head(&exchange.request) && has_token(request, token) &&
        route_parse(request->method, request->target, &exchange.route))
        serve_route(&exchange);
    else
        answer_with(&exchange, 403, "text/plain", unknown, strlen(unknown));
    free(exchange.route.rest);
    outcome_free(&exchange.outcome);
    request_free(&exchange.request);
}
