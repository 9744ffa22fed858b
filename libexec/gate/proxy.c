/* The gate as an HTTP and SOCKS5 proxy, on one port. */
#include <string.h>

#include "fiber.h"
#include "session.h"
#include "socks.h"

#define TUNNEL_OPEN "HTTP/1.1 200 Connection established\r\n\r\n"

enum { SOCKS_REPLY_SIZE = 10 };

static Dial dial_tunnel(Flow *flow, const Target *wanted, Buf *why)
{
    flow->target = *wanted;
    map_host_port(&flow->target);
    return dial(flow, false, why);
}

static Parse parse_greeting(const Buf *input, void *message)
{
    return socks_parse_greeting(input->data, input->size, message);
}

static Parse parse_socks_request(const Buf *input, void *message)
{
    return socks_parse_request(input->data, input->size, message);
}

static bool greet(Flow *flow)
{
    SocksMessage greeting;
    if (!flow_read_message(flow, parse_greeting, &greeting))
        return false;
    flow_drop_input(flow, greeting.size);
    const uint8_t choice[] = {SOCKS_VERSION, greeting.without_login ? SOCKS_NO_LOGIN : SOCKS_NO_METHOD};
    return flow_reply(flow, choice, sizeof choice) && greeting.without_login;
}

static void serve_socks(Flow *flow)
{
    static const uint8_t codes[] = {
        [DIAL_DONE] = SOCKS_GRANTED, [DIAL_REFUSED] = SOCKS_NOT_ALLOWED, [DIAL_FAILED] = SOCKS_UNREACHABLE};
    SocksMessage request;
    AUTO_BUF Buf why = {0};
    flow->via = "socks";
    if (!greet(flow) || !flow_read_message(flow, parse_socks_request, &request))
        return;
    flow_drop_input(flow, request.size);
    const uint8_t code =
        request.command == SOCKS_CONNECT ? codes[dial_tunnel(flow, &request.target, &why)] : SOCKS_BAD_COMMAND;
    const uint8_t reply[SOCKS_REPLY_SIZE] = {SOCKS_VERSION, code, 0, SOCKS_IPV4};
    if (code != SOCKS_GRANTED)
        flow_reply_and_end(flow, reply, sizeof reply);
    else if (flow_reply(flow, reply, sizeof reply))
        inspect_and_relay(flow);
}

static void serve_connect(Flow *flow, const HttpRequest *request)
{
    AUTO_BUF Buf why = {0};
    flow_hang_up(flow);
    flow_drop_input(flow, request->size);
    const Dial outcome = dial_tunnel(flow, &request->authority, &why);
    if (outcome != DIAL_DONE)
        answer_dial(flow, outcome, &why);
    else if (flow_reply(flow, TUNNEL_OPEN, strlen(TUNNEL_OPEN)))
        inspect_and_relay(flow);
}

/* Returns true if another request may follow. */
static bool serve_request(Flow *flow)
{
    HttpRequest request;
    if (!read_request(flow, &request))
        return false;
    if (request.connect) {
        serve_connect(flow, &request);
        return false;
    }
    if (!request.plain_url) {
        answer_error(flow, "400 Bad Request", "this is a proxy: ask for an http:// URL, or use CONNECT\n");
        return false;
    }
    Target wanted = request.authority;
    map_host_port(&wanted);
    if (!route_request(flow, &request, &wanted))
        return false;
    if (request.upgrade)
        inspect_and_relay(flow);
    return !request.upgrade;
}

void serve_proxy(Flow *flow)
{
    flow->via = "proxy";
    flow->target = (Target){0};
    if (!flow_read(flow, now_ms() + MESSAGE_TIME_MS))
        return;
    if (*flow->input.data == SOCKS_VERSION)
        serve_socks(flow);
    else
        while (serve_request(flow) && await_request(flow))
            continue;
}
