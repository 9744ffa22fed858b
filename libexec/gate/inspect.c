/*
 * Finds the TLS server name or the HTTP host in a client's first bytes, so that an allowed address cannot be used to
 * reach a blocked name. The gate connects without waiting for those bytes, because in some protocols the server speaks
 * first. But it forwards no TLS hello and no HTTP request until the name in it has been allowed.
 */
#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "net/namespace.h"
#include "session.h"
#include "tls.h"

/* On web ports the client speaks first. The gate waits briefly, so that a blocked name's server is never contacted. */
enum { FIRST_BYTES_MS = 100, REFUSAL_WAIT_MS = 500 };

typedef enum { SPEAKS_UNKNOWN, SPEAKS_OTHER, SPEAKS_TLS, SPEAKS_HTTP, SPEAKS_BADLY } Speaks;

static Parse parse_first_line(const Buf *input, void *look)
{
    *(HttpLook *)look = http_recognise(input->data, input->size);
    return *(HttpLook *)look == HTTP_LIKELY ? PARSE_MORE : PARSE_DONE;
}

static Speaks recognise(Flow *flow)
{
    const Parse tls = tls_recognise(flow->input.data, flow->input.size);
    HttpLook look;
    if (tls != PARSE_BAD)
        return tls == PARSE_DONE ? SPEAKS_TLS : SPEAKS_UNKNOWN;
    if (!flow_read_message(flow, parse_first_line, &look))
        return SPEAKS_BADLY;
    if (look == HTTP_TOO_EARLY)
        return flow->input.size < MESSAGE_SIZE_MAX ? SPEAKS_UNKNOWN : SPEAKS_OTHER;
    return look == HTTP_YES ? SPEAKS_HTTP : SPEAKS_OTHER;
}

static bool have_server(Flow *flow, bool speaks_http)
{
    AUTO_BUF Buf why = {0};
    const Dial outcome = flow->server >= 0 ? DIAL_DONE : dial(flow, false, &why);
    if (outcome != DIAL_DONE && speaks_http)
        answer_dial(flow, outcome, &why);
    else if (outcome != DIAL_DONE)
        reset_on_close(flow->client);
    return outcome == DIAL_DONE;
}

/*
 * While the protocol is unknown, bytes are forwarded as they arrive, because the client may be waiting for a reply. A
 * read-only host gets none.
 */
static Speaks await_protocol(Flow *flow)
{
    Speaks speaks;
    while ((speaks = recognise(flow)) == SPEAKS_UNKNOWN) {
        if (!have_server(flow, false))
            return SPEAKS_BADLY;
        const size_t size = read_only_rule_for(&flow->target) ? 0 : flow->input.size - flow->passed;
        if (size && !flow_send(flow, flow->input.data + flow->passed, size))
            return SPEAKS_OTHER;
        flow->passed += size;
        if (!flow_read(flow, NO_DEADLINE))
            return SPEAKS_OTHER;
    }
    return speaks;
}

/* A site proxy is given a name, not an address. If several names share the address, the client's claim picks one. */
static Target route_for(const Target *dialled, const Target *claim)
{
    if (*dialled->name && *claim->name && !equal(dialled->name, claim->name) && site_proxy_for(dialled))
        return target_named(claim->name, dialled->port);
    return *dialled;
}

static Parse parse_hello(const Buf *input, void *name)
{
    return tls_parse_hello(input->data, input->size, name);
}

/* A client that gives no server name has most likely asked for the address, and expects a certificate for that. */
static Target expected_server(const Flow *flow, const Target *claim)
{
    const Target bare = target_at(flow->target.address, flow->target.port);
    return has_host(claim) ? *claim : flow->target.has_address && is_intercepted(&bare) ? bare : flow->target;
}

static void relay_tls(Flow *flow)
{
    Target claim;
    if (!flow_read_message(flow, parse_hello, &claim)) {
        reset_on_close(flow->client);
        return;
    }
    const NetDecision decision = has_host(&claim)
                                     ? ask_user_if_needed(judge_claim(&claim, &flow->target), &claim, &flow->approved)
                                     : flow->decision;
    flow->claim = claim;
    if (!decision.allowed) {
        journal_refusal(flow->via, &claim, decision);
        flow_reply_and_end(flow, TLS_REFUSAL, sizeof TLS_REFUSAL - 1);
        return;
    }
    const Target server = expected_server(flow, &claim);
    if (is_intercepted(&server)) {
        intercept(flow, server);
        return;
    }
    if (read_only_rule_for(&flow->target)) {
        /* The name may share the read-only host's address. It gets the connection only at its own. */
        flow_hang_up(flow);
        flow->target = *claim.name ? target_named(claim.name, claim.port) : claim;
        flow->passed = 0;
    } else if (flow->server < 0) {
        flow->target = route_for(&flow->target, &claim);
    }
    if (have_server(flow, false))
        flow_relay(flow);
}

static bool relay_request(Flow *flow, const HttpRequest *request, const Target *dialled, bool routed)
{
    if (!routed)
        return request_is_allowed(flow, request) && have_server(flow, true) && forward_request(flow, request, false);
    const Target wanted = route_for(dialled, &request->host);
    return request_is_allowed(flow, request) && route_request(flow, request, &wanted);
}

/*
 * Returns true after an Upgrade or CONNECT request, when the client may switch protocols. The gate does not parse
 * responses and cannot know whether the server agreed, so the bytes that follow are inspected again.
 */
static bool relay_requests(Flow *flow)
{
    const Target dialled = flow->target;
    const bool routed = flow->server < 0 && site_proxy_for(&dialled);
    HttpRequest request;
    do {
        if (!read_request(flow, &request) || !relay_request(flow, &request, &dialled, routed))
            return false;
        if (request.upgrade || request.connect)
            return true;
    } while (await_request(flow));
    return false;
}

/* An upload cannot be told from a download in another protocol. */
static bool may_relay_blindly(const Flow *flow)
{
    const NetRule *rule = read_only_rule_for(&flow->target);
    if (rule && flow->input.size)
        journal_upload(flow->via, &flow->target, rule);
    return !rule;
}

void inspect_and_relay(Flow *flow)
{
    Speaks speaks;
    while ((speaks = await_protocol(flow)) == SPEAKS_HTTP)
        if (!relay_requests(flow))
            return;
    if (speaks == SPEAKS_TLS)
        relay_tls(flow);
    else if (speaks == SPEAKS_OTHER && may_relay_blindly(flow) && have_server(flow, false))
        flow_relay(flow);
    else
        reset_on_close(flow->client);
}

/* The name was refused and logged at its DNS look-up. The Host header tells us which name to explain. */
static void explain_refused_name(Flow *flow, const HttpRequest *request)
{
    Target target = request->host;
    target.port = flow->target.port;
    const NetDecision decision = *target.name ? judge(&target) : (NetDecision){.allowed = true};
    if (decision.allowed)
        answer_error(flow, "403 Forbidden", "the name that led here is denied; `sandbox-why HOST` tells why\n");
    else
        answer_refusal(flow, &target, decision);
}

/* Sends the refusal as a TLS alert or an HTTP error if the client speaks promptly, and otherwise resets. */
static void refuse(Flow *flow, bool by_name)
{
    HttpRequest request;
    const Speaks speaks = flow_read(flow, now_ms() + REFUSAL_WAIT_MS) ? recognise(flow) : SPEAKS_OTHER;
    if (speaks == SPEAKS_TLS)
        flow_reply_and_end(flow, TLS_REFUSAL, sizeof TLS_REFUSAL - 1);
    else if (speaks != SPEAKS_HTTP)
        reset_on_close(flow->client);
    else if (!by_name)
        answer_refusal(flow, &flow->target, flow->decision);
    else if (read_request(flow, &request))
        explain_refused_name(flow, &request);
}

void serve_caught(Flow *flow)
{
    const uint16_t port = flow->target.port;
    if (address_equal(flow->target.address, REFUSAL_ADDRESS)) {
        refuse(flow, true);
        return;
    }
    flow->decision = judge_dialled(&flow->target);
    if (is_site_proxy(&flow->target)) {
        /* Some programs have the site proxy in their own settings. The gate's proxy serves them instead. */
        serve_proxy(flow);
    } else if (!flow->decision.allowed) {
        journal_refusal(flow->via, &flow->target, flow->decision);
        refuse(flow, false);
    } else {
        /* With a site proxy the protocol must be known first, because many proxies refuse CONNECT for plain HTTP. */
        const bool awaits_client =
            is_web_port(port) || port == HTTPS_PORT || site_proxy_for(&flow->target) || is_intercepted(&flow->target);
        flow_read(flow, awaits_client ? now_ms() + FIRST_BYTES_MS : 0);
        inspect_and_relay(flow);
    }
}
