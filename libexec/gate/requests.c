/* Checks every HTTP request, so that a keep-alive connection cannot switch to a blocked host after the first one. */
#include <string.h>

#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "net/read_only.h"
#include "session.h"

enum { LAST_ANSWER_MS = 2000 };

void answer_error(Flow *flow, const char *status, const char *text)
{
    AUTO_FREE char *answer = format("HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                                    "Connection: close\r\n\r\nagent-sandbox: %s",
                                    status, strlen("agent-sandbox: ") + strlen(text), text);
    flow_reply_and_end(flow, answer, strlen(answer));
}

/* Clients display only the status line of a response to CONNECT, so the rule is named there too. */
void answer_refusal(Flow *flow, const Target *target, NetDecision decision)
{
    AUTO_BUF Buf text = {0};
    AUTO_FREE char *status =
        format("403 Forbidden by agent-sandbox rule %s", decision.rule ? decision.rule->text : "-");
    char where[TARGET_TEXT_SIZE];
    decision_explain(decision, target, &text);
    if (!gate.settings.is_locked && decision_can_be_asked_for(decision, target))
        buf_format(&text, "To ask the user for it now, run: sandbox-request %s 'YOUR REASON'\n",
                   target_text(target, where));
    answer_error(flow, status, text.data);
}

void answer_dial(Flow *flow, Dial outcome, const Buf *why)
{
    char where[TARGET_TEXT_SIZE];
    if (outcome == DIAL_REFUSED) {
        answer_refusal(flow, &flow->target, flow->decision);
        return;
    }
    AUTO_FREE char *text =
        format("%s is allowed, but cannot be reached: %s\n", target_text(&flow->target, where), why->data);
    answer_error(flow, "502 Bad Gateway", text);
}

bool await_request(Flow *flow)
{
    do {
        flow_drop_input(flow, flow->input.size ? strspn(flow->input.data, "\r\n") : 0);
        if (flow->input.size)
            return true;
    } while (flow_read(flow, NO_DEADLINE));
    flow_finish(flow, NO_DEADLINE);
    return false;
}

static Parse parse_request(const Buf *input, void *request)
{
    return input->size ? http_parse_request(input->data, input->size, request) : PARSE_MORE;
}

bool read_request(Flow *flow, HttpRequest *request)
{
    if (flow_read_message(flow, parse_request, request))
        return true;
    answer_error(flow, "400 Bad Request", "the request is malformed, ambiguous, over 64 KiB or not whole after 10 s\n");
    return false;
}

static bool claim_is_allowed(Flow *flow, Target claim, bool has_own_port)
{
    if (!has_host(&claim))
        return true;
    map_host_port(&claim);
    const NetDecision decision =
        ask_user_if_needed(has_own_port ? judge(&claim) : judge_claim(&claim, &flow->target), &claim, &flow->approved);
    if (decision.allowed)
        return true;
    journal_refusal(flow->via, &claim, decision);
    answer_refusal(flow, &claim, decision);
    return false;
}

static bool upload_is_allowed(Flow *flow, Target host)
{
    host.port = host.port ? host.port : flow->target.port;
    const NetRule *rule = read_only_rule_for(&host);
    if (!rule)
        return true;
    AUTO_FREE char *reason = read_only_reason(rule, &host);
    AUTO_FREE char *fix = read_only_fix(rule);
    AUTO_FREE char *text = format("%s. %s\n", reason, fix);
    journal_upload(flow->via, &host, rule);
    answer_error(flow, "403 Forbidden by agent-sandbox NETWORK_READ_ONLY", text);
    return false;
}

static bool method_is_allowed(Flow *flow, const HttpRequest *request)
{
    return !gate.settings.read_only.rules.count || http_is_download(request) ||
           (upload_is_allowed(flow, flow->target) && upload_is_allowed(flow, request->authority) &&
            upload_is_allowed(flow, request->host));
}

bool request_is_allowed(Flow *flow, const HttpRequest *request)
{
    const bool elsewhere = request->connect || request->authority.port != flow->target.port;
    return claim_is_allowed(flow, request->authority, elsewhere) && claim_is_allowed(flow, request->host, false) &&
           method_is_allowed(flow, request);
}

typedef struct {
    size_t size;
    uint64_t *chunk_size;
} Line;

static Parse parse_line(const Buf *input, void *result)
{
    Line *line = result;
    return http_parse_line(input->data, input->size, &line->size, line->chunk_size);
}

/*
 * Forwards one line of a chunked body, which may pause indefinitely between lines. Returns the line's size without its
 * CRLF, or -1.
 */
static ssize_t forward_line(Flow *flow, uint64_t *chunk_size)
{
    Line line = {.chunk_size = chunk_size};
    if (!(flow->input.size || flow_read(flow, NO_DEADLINE)) || !flow_read_message(flow, parse_line, &line) ||
        !flow_forward(flow, line.size))
        return -1;
    return (ssize_t)(line.size - strlen("\r\n"));
}

static bool forward_chunks(Flow *flow)
{
    for (uint64_t size = 1; size;)
        if (forward_line(flow, &size) < 0 || (size && (!flow_forward(flow, size) || forward_line(flow, NULL) != 0)))
            return false;
    ssize_t trailer;
    while ((trailer = forward_line(flow, NULL)) > 0)
        continue;
    return trailer == 0;
}

static bool forward_head(Flow *flow, const HttpRequest *request, bool rewrite)
{
    if (!rewrite)
        return flow_forward(flow, request->size);
    const SiteProxy *proxy = flow->plain_proxy;
    AUTO_BUF Buf head = {0};
    http_rewrite(request, proxy ? &flow->target : NULL, proxy ? proxy->credentials : NULL, &head);
    flow_drop_input(flow, request->size);
    return flow_send(flow, head.data, head.size);
}

bool forward_request(Flow *flow, const HttpRequest *request, bool rewrite)
{
    if (forward_head(flow, request, rewrite) &&
        (request->chunked ? forward_chunks(flow) : flow_forward(flow, request->body_size)))
        return true;
    flow_finish(flow, now_ms() + LAST_ANSWER_MS);
    return false;
}

/*
 * These requests go through a CONNECT tunnel. Sent to a site proxy directly, TRACE and OPTIONS could make it echo our
 * password, and Upgrade and CONNECT could leave the jail with an unchecked connection to it.
 */
static bool needs_tunnel(const HttpRequest *request)
{
    return request->upgrade || request->connect || span_is(request->method, "TRACE") ||
           span_is(request->method, "OPTIONS");
}

static bool leads_to(const Flow *flow, const Target *wanted, bool tunnel)
{
    const Target *target = &flow->target;
    return flow->server >= 0 && flow->down.state == PUMP_OPEN && !(tunnel && flow->plain_proxy) &&
           target->port == wanted->port && same_host(target, wanted);
}

static bool redial(Flow *flow, const Target *wanted, bool tunnel)
{
    AUTO_BUF Buf why = {0};
    if (flow->down.state != PUMP_OPEN)
        return false;
    flow->changing_server = true;
    flow_finish(flow, now_ms() + LAST_ANSWER_MS);
    flow->changing_server = false;
    flow_hang_up(flow);
    flow->target = *wanted;
    const Dial outcome = dial(flow, !tunnel, &why);
    if (outcome != DIAL_DONE)
        answer_dial(flow, outcome, &why);
    return outcome == DIAL_DONE;
}

bool route_request(Flow *flow, const HttpRequest *request, const Target *wanted)
{
    const bool tunnel = needs_tunnel(request);
    return (leads_to(flow, wanted, tunnel) || redial(flow, wanted, tunnel)) && request_is_allowed(flow, request) &&
           forward_request(flow, request, !request->connect);
}

void map_host_port(Target *target)
{
    if (!equal(target->name, "localhost") && !(target->has_address && address_is_loopback(target->address)))
        return;
    FOR_EACH (pair, &gate.settings.filter.host_ports) {
        if (pair->jail == target->port) {
            *target = target_at(IPV4_LOOPBACK, pair->host);
            return;
        }
    }
}
