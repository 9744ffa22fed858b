#include "judge.h"

#include <jansson.h>
#include <stdlib.h>

#include "broker.h"
#include "credential/patterns.h"
#include "net/lookup.h"
#include "net/read_only.h"
#include "net/site_proxy.h"

#define POLICY ". This is policy, not a passing fault"

enum { NOT_UPGRADED = 426 };

static bool deny(Judgement *judgement, long status, const char *reason)
{
    judgement->action = ACT_REFUSE;
    judgement->refusal.status = status;
    judgement->refusal.is_denied = true;
    return fail(&judgement->refusal.problem, "%s", reason);
}

static const char *proxy_for(const Target *target, bool is_secure)
{
    const BrokerSettings *settings = &broker.settings;
    return site_proxy_is_skipped(&settings->no_proxy, target) ? ""
           : is_secure                                        ? settings->https_proxy
                                                              : settings->http_proxy;
}

static bool covers(const Route *route, const Request *request)
{
    const Client *client = request->client;
    return client->tls ? route_allows_at(route, &client->host, request->method, request->target)
                       : route_allows(route, request->method, request->target);
}

/* Routes with one key share a stand-in, so one that covers the request is preferred. */
static const Route *route_of(const Request *request)
{
    const Client *client = request->client;
    const Route *found = NULL;
    FOR_EACH (route, &broker.settings.routes)
        if ((client->tls ? route_intercepts(route, &client->host) : *route->origin) &&
            stand_in_header(route, request) && (!found || (covers(route, request) && !covers(found, request))))
            found = route;
    return found;
}

const Route *second_route_of(const Request *request, const Route *first)
{
    const Client *client = request->client;
    FOR_EACH (route, &broker.settings.routes)
        if ((client->tls ? route_intercepts(route, &client->host) : equal(route->origin, first->origin)) &&
            stand_in_header(route, request) && stand_in_header(route, request) != stand_in_header(first, request) &&
            covers(route, request))
            return route;
    return NULL;
}

static bool has_own_login(const Request *request)
{
    FOR_EACH (line, &request->headers)
        if (strstr(*line, STAND_IN_MARK))
            return false;
    return request_header(request, "Authorization") || request_header(request, "X-Api-Key") ||
           request_header(request, "X-Goog-Api-Key");
}

/* All routes share one base URL, so a login is passed on only if there is no doubt which server it is meant for. */
static const Route *route_for_own_login(const Request *request)
{
    const Route *found = NULL;
    FOR_EACH (route, &broker.settings.routes)
        if (route->passes_logins && covers(route, request))
            found = route;
    FOR_EACH (route, &broker.settings.routes)
        if (found && *route->origin && !equal(route->origin, found->origin))
            return NULL;
    return has_own_login(request) && !has_host(&request->authority) ? found : NULL;
}

static const Route *route_of_token_url(const Request *request, const char *body)
{
    const Client *client = request->client;
    FOR_EACH (route, &broker.settings.routes)
        if (client->tls && route_is_token_url(route, &client->host, request->target) &&
            (!body || strstr(body, route->stand_in)))
            return route;
    return NULL;
}

static bool is_lfs_batch(const Request *request)
{
    return equal(request->method, "POST") && ends_with(request->target, "/info/lfs/objects/batch") &&
           !strpbrk(request->target, "?#;");
}

bool needs_body(const Request *request)
{
    return is_lfs_batch(request) || route_of_token_url(request, NULL);
}

/* git-lfs asks with a POST where to download its files from. */
static bool is_download(const Request *request)
{
    if (request->is_download || !is_lfs_batch(request) || !body_is_whole(request))
        return request->is_download;
    json_t *batch = json_loadb(request->body.data, request->body.size, JSON_REJECT_DUPLICATES, NULL);
    const char *operation = json_string_value(json_object_get(batch, "operation"));
    const bool downloads = operation && equal(operation, "download");
    json_decref(batch);
    return downloads;
}

/* The lines that would let the route take the request, unless no lines could. */
static void suggest_lines(const Route *route, const Request *request, Error *fix)
{
    Route any_method = *route, any_path = *route, any = *route;
    any_method.methods = any.methods = any_path.paths = any.paths = (Strings){0};
    AUTO_STRINGS Strings lines = {0};
    if (!covers(&any_path, request))
        strings_take(&lines, format("METHODS += %s", request->method));
    AUTO_FREE char *path = xstrndup(request->target, strcspn(request->target, "?"));
    const char *exclusion = paths_exclusion(&route->paths, path);
    if (!covers(&any_method, request))
        strings_take(&lines, exclusion ? format("PATHS = a list without %s", exclusion) : format("PATHS += %s", path));
    AUTO_FREE char *text = strings_join(&lines, ", ");
    if (covers(&any, request))
        fail(fix, "To allow it, the user can add, in [credential %s]: %s", route->name, text);
}

static bool check_route(const Request *request, Judgement *judgement)
{
    if (!judgement->route || covers(judgement->route, request))
        return true;
    suggest_lines(judgement->route, request, &judgement->refusal.fix);
    return deny(judgement, FORBIDDEN, "this credential's UPSTREAM, METHODS or PATHS do not cover the request" POLICY);
}

/* libcurl may connect to any of the name's addresses. The caller frees the items. */
static Targets targets_for(const Filter *filter, const Target *target)
{
    Targets alone = {0};
    if (filter_names_addresses(filter))
        return with_addresses(target);
    PUSH(&alone, *target);
    return alone;
}

static bool check_read_only(const Request *request, Judgement *judgement)
{
    const Filter *hosts = &broker.settings.read_only;
    if (!hosts->rules.count || is_download(request))
        return true;
    const Targets all = targets_for(hosts, &judgement->upstream.target);
    const NetRule *rule = NULL;
    for (size_t i = 0; !rule && i < all.count; i++)
        rule = read_only_rule(hosts, &all.items[i], judgement->route);
    free(all.items);
    if (!rule)
        return true;
    AUTO_FREE char *reason = read_only_reason(rule, &judgement->upstream.target);
    AUTO_FREE char *fix = read_only_fix(rule);
    fail(&judgement->refusal.fix, "%s", fix);
    return deny(judgement, FORBIDDEN, reason);
}

/* In the isolated network a jail must not be able to upload with a key of its own, or with none. */
static bool check_isolation(const Request *request, Judgement *judgement)
{
    if (broker.settings.mode != INTERCEPT_ISOLATED || judgement->route || is_download(request))
        return true;
    fail(&judgement->refusal.fix, "To allow it, the user can set: NETWORK_FILTER_MODE = filtered");
    return deny(judgement, FORBIDDEN,
                "the network is isolated, so a request without a stand-in can only download" POLICY);
}

static bool check_form(const Request *request, Judgement *judgement)
{
    const char *upgrade = request_header(request, "Upgrade");
    if (*request->target != '/' || request->is_connect)
        return deny(judgement, BAD_REQUEST, "the request's target is not a path");
    if (upgrade && (strcasecmp(upgrade, "websocket") != 0 || !equal(request->method, "GET") || !request->has_ended))
        return deny(judgement, NOT_UPGRADED, "the key broker upgrades a connection only to a WebSocket");
    return true;
}

static bool check_live_rules(Judgement *judgement)
{
    return !ledger_denies(broker.ledger, &judgement->upstream.target) ||
           deny(judgement, FORBIDDEN, "the user has denied this host" POLICY);
}

/* A server could send the request, and so the key, to the site that the header names. */
static bool check_host(const Request *request, Judgement *judgement)
{
    const Target *server = &request->client->host, *const claims[] = {&request->host, &request->authority};
    for (size_t i = 0; i < COUNT(claims); i++)
        if (has_host(claims[i]) &&
            (!same_host(claims[i], server) || (claims[i]->port && claims[i]->port != server->port)))
            return deny(judgement, MISDIRECTED, "the request's Host differs from the TLS server name");
    return true;
}

static Upstream upstream_at(const Target *target, bool is_secure, const char *proxy)
{
    return (Upstream){target_origin(target, is_secure), *target, proxy};
}

/* With no gate, the block list is applied here. Naming a route lifts all of it but the admin's part. */
static bool check_blocks(const Target *host, Judgement *judgement)
{
    const NetDecision decision = filter_decide(&broker.settings.rules, host);
    if (decision.allowed || (!broker.settings.is_locked && !decision.rule->binding))
        return true;
    AUTO_BUF Buf why = {0};
    decision_explain(decision, host, &why);
    why.data[strcspn(why.data, "\n")] = '\0';
    return deny(judgement, FORBIDDEN, why.data);
}

static void judge_isolated(Judgement *judgement)
{
    if (judgement->action != ACT_INTERCEPT) {
        fail(&judgement->refusal.fix, "To allow it, the user can set: NETWORK_FILTER_MODE = filtered");
        deny(judgement, FORBIDDEN, "the network is isolated, and no credential intercepts this host" POLICY);
        return;
    }
    const Targets all = targets_for(&broker.settings.rules, &judgement->upstream.target);
    for (size_t i = 0; i < all.count && check_blocks(&all.items[i], judgement);)
        i++;
    free(all.items);
}

/* libcurl makes a tunnel for an http URL without speaking TLS in it. */
static Judgement judge_connect(const Request *request)
{
    const Target *host = &request->authority;
    const bool intercepts = host_list_covers(&broker.settings.hosts, host);
    Judgement judgement = {intercepts ? ACT_INTERCEPT : ACT_TUNNEL,
                           .upstream = upstream_at(host, intercepts, proxy_for(host, true)), .is_open = !intercepts};
    if (broker.settings.mode == INTERCEPT_ISOLATED)
        judge_isolated(&judgement);
    return judgement;
}

/* Finds the route and the upstream of a request that is not CONNECT. */
static bool find_upstream(const Request *request, Judgement *judgement)
{
    const Client *client = request->client;
    const Route *route = judgement->route = !client->tls && has_host(&request->authority) ? NULL : route_of(request);
    Target origin;
    if (!route && !client->tls)
        route = route_for_own_login(request);
    if (client->tls)
        judgement->upstream = upstream_at(&client->host, true, client->uses_proxy ? broker.settings.https_proxy : "");
    else if (route && origin_target(route->origin, &origin))
        judgement->upstream = (Upstream){xstrdup(route->origin), origin, route->proxy};
    else if (request->is_plain_url && broker.settings.mode == INTERCEPT_OPEN)
        judgement->upstream = upstream_at(&request->authority, false, proxy_for(&request->authority, false));
    judgement->is_open = !client->tls && !route;
    return judgement->upstream.origin ||
           deny(judgement, UNAUTHORIZED, "the request does not bear this jail's stand-in for a key");
}

Judgement judge_request(const Request *request)
{
    const InterceptMode mode = broker.settings.mode;
    const bool has_tls = request->client->tls;
    if (request->is_connect && !has_tls && (mode == INTERCEPT_OPEN || mode == INTERCEPT_ISOLATED))
        return judge_connect(request);
    Judgement judgement = {.action = ACT_FORWARD};
    if (!find_upstream(request, &judgement) || (has_tls && !check_host(request, &judgement)) ||
        !check_form(request, &judgement) || !check_live_rules(&judgement))
        return judgement;
    const Route *asked = route_of_token_url(request, request->body.data);
    if (asked)
        return (Judgement){ACT_GIVE_TOKEN, asked, .upstream = judgement.upstream};
    (void)(check_route(request, &judgement) && check_read_only(request, &judgement) &&
           check_isolation(request, &judgement));
    return judgement;
}
