#include "serve.h"

#include <stdatomic.h>

#include "aws.h"
#include "forward.h"
#include "judge.h"
#include "key.h"
#include "tls.h"
#include "tunnel.h"

/* A body up to this size is read before the request is sent, so that the request can be repeated with a new key. */
enum { BODY_AHEAD = 1024 * 1024, TOKEN_LIFE_S = 3600 };

static atomic_int under_way;

bool is_serving(void)
{
    return under_way;
}

static Outcome refuse(Request *request, Outcome outcome)
{
    answer_problem(request->client, request, &outcome);
    return outcome;
}

static bool start_body(Request *request)
{
    static const char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    if (!request->read && !request->has_ended && request_header(request, "Expect") &&
        !client_write(request->client, go_on, strlen(go_on)))
        return false;
    return !request->has_failed && read_body_ahead(request, BODY_AHEAD);
}

static bool take_secret(const Route *route, const Request *request, Secret *secret, Outcome *failure)
{
    const char *line = stand_in_header(route, request);
    char *key = key_current(route, &failure->problem);
    failure->status = key ? FORBIDDEN : BAD_GATEWAY;
    if (!key || secret_make(route, key, request, secret, &failure->problem))
        return key;
    if (is_aws_key(key) || is_signed_by(line, route->stand_in))
        return false;
    AUTO_FREE char *pattern = replaced(line, route->stand_in, "{key}");
    failure->is_denied = true;
    return fail(&failure->fix, "To allow it, the user can add, in [credential %s]: HEADER = %.200s", route->name,
                pattern);
}

/* claude sends both an API key and a token if it has both. */
static void add_second_secret(const Route *first, const Request *request, Secret *secret)
{
    const Route *route = second_route_of(request, first);
    AUTO_SECRET Secret second = {0};
    if (!route || !take_secret(route, request, &second, &(Outcome){0}))
        return;
    FOR_EACH (header, &second.headers)
        if (!secret_replaces(secret, *header))
            strings_add(&secret->headers, *header);
    strings_add_all(&secret->spellings, second.spellings.items);
}

static Outcome send_on(const Judgement *judgement, Request *request)
{
    AUTO_SECRET Secret secret = {0};
    AUTO_HELD size_t held = 0;
    Outcome failure = {0};
    if (!start_body(request))
        return refuse(request, malformed_body());
    const Route *route = judgement->route;
    const bool is_signed = route && is_signed_by(stand_in_header(route, request), route->stand_in);
    if ((is_signed && !aws_read_body(request, &held, &failure)) ||
        (route && !take_secret(route, request, &secret, &failure)))
        return refuse(request, failure);
    if (route)
        add_second_secret(route, request, &secret);
    scrub_proxy_password(&judgement->upstream, &secret);
    return request->is_upgrade ? tunnel_websocket(&judgement->upstream, &secret, request)
                               : forward(&judgement->upstream, &secret, request);
}

static Outcome give_token(const Route *route, const Request *request)
{
    AUTO_FREE char *json =
        format("{\"access_token\":\"%s\",\"token_type\":\"Bearer\",\"expires_in\":%d}", route->stand_in, TOKEN_LIFE_S);
    return (Outcome){.status = 200, .is_whole = answer_json(request->client, json)};
}

static Outcome act(const Judgement *judgement, Request *request)
{
    switch (judgement->action) {
    case ACT_FORWARD:
        return send_on(judgement, request);
    case ACT_GIVE_TOKEN:
        return give_token(judgement->route, request);
    case ACT_TUNNEL:
        return tunnel_plain(&judgement->upstream, request);
    default:
        return refuse(request, judgement->refusal);
    }
}

static bool start_tls(Client *client)
{
    Outcome outcome = {0};
    if (tls_accept(client, &outcome.problem))
        return true;
    AUTO_FREE char *origin = target_origin(&client->host, true);
    log_request(NULL, origin, &(Request){0}, &outcome);
    return false;
}

static bool intercept(Client *client, const Upstream *upstream)
{
    client->host = upstream->target;
    client->uses_proxy = *upstream->proxy;
    return client_write(client, TUNNEL_OPEN, strlen(TUNNEL_OPEN)) && start_tls(client);
}

/* Returns true if another request may follow. */
static bool serve_request(Client *client)
{
    AUTO_REQUEST Request request = {0};
    if (!read_head(client, &request)) {
        if (client->input.size)
            answer_problem(client, &request,
                           &(Outcome){.status = BAD_REQUEST, .problem = {"the request is malformed or too large"}});
        return false;
    }
    if (needs_body(&request))
        (void)start_body(&request); /* a failure stays with the request */
    const Judgement judgement = judge_request(&request);
    AUTO_FREE char *origin = judgement.upstream.origin;
    if (judgement.action == ACT_INTERCEPT)
        return intercept(client, &judgement.upstream);
    const bool is_logged = !judgement.is_open || judgement.action == ACT_REFUSE;
    under_way += is_logged;
    const Outcome outcome = act(&judgement, &request);
    if (is_logged)
        log_request(judgement.route, origin, &request, &outcome);
    under_way -= is_logged;
    return outcome.is_whole && request.has_ended && !request.closes;
}

void serve_plain(Client *client)
{
    while (serve_request(client))
        continue;
}

void serve_intercepted(Client *client)
{
    if (start_tls(client))
        serve_plain(client);
}
