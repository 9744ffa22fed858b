#include "flow.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "fiber.h"
#include "journal.h"
#include "judge.h"

enum { READ_SIZE = 16384, READS_PER_TURN = 32, LINGER_MS = 1000, KEEPALIVE_S = 60 };

static Flow *flows;
static size_t flow_count;

Flow *flow_open(const OpenListener *listener, int client)
{
    if (flow_count >= gate.connection_limit)
        return NULL;
    Flow *flow = xmalloc(sizeof *flow);
    *flow = (Flow){.listener = listener, .via = "tcp", .client = client, .server = -1, .next = flows, .link = &flows};
    if (flows)
        flows->link = &flow->next;
    flow_count++;
    return flows = flow;
}

void reset_on_close(int socket)
{
    const struct linger at_once = {.l_onoff = 1};
    (void)setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once); /* on failure it closes normally */
}

void flow_hang_up(Flow *flow)
{
    if (flow->server < 0)
        return;
    close(take_fd(&flow->server));
    journal_traffic(flow->via, &flow->target, flow->decision, flow->up.moved, flow->down.moved);
    pump_release(&flow->up);
    pump_release(&flow->down);
    flow->up = flow->down = (Pump){0};
}

void flow_close(Flow *flow)
{
    if (flow->down.state == PUMP_SOURCE_FAILED)
        reset_on_close(flow->client);
    if (flow->server >= 0 && (flow->up.state == PUMP_SOURCE_FAILED || flow->down.state == PUMP_SINK_FAILED))
        reset_on_close(flow->server);
    close(flow->client);
    live_rule_used(flow->decision.rule);
    flow_hang_up(flow);
    *flow->link = flow->next;
    if (flow->next)
        flow->next->link = flow->link;
    flow_count--;
    buf_free(&flow->input);
    strings_free(&flow->approved);
    free(flow);
}

/* Moves bytes from the server to the client. Returns true if more can be moved without waiting. */
static bool pump_down(Flow *flow)
{
    if (flow->server < 0 || flow->down.state != PUMP_OPEN)
        return false;
    const bool more = pump_run(&flow->down, flow->server, flow->client, UINT64_MAX);
    if (flow->down.state == PUMP_ENDED && !flow->changing_server && shutdown(flow->client, SHUT_WR) < 0)
        flow->down.state = PUMP_SINK_FAILED;
    return more;
}

/*
 * Moves the server's bytes to the client, then sleeps unless that changed something that the caller may be waiting for.
 * Returns false at the deadline, or if the connection is broken.
 */
static bool flow_wait(Flow *flow, int64_t deadline)
{
    const PumpState before = flow->down.state;
    if (pump_down(flow) || flow->down.state != before)
        fiber_wake(fiber_self());
    return flow->down.state != PUMP_SOURCE_FAILED && fiber_wait(deadline);
}

bool flow_read(Flow *flow, int64_t deadline)
{
    static char bytes[READ_SIZE];
    while (flow->input.size < MESSAGE_SIZE_MAX && flow->up.state == PUMP_OPEN) {
        const ssize_t size = recv(flow->client, bytes, MIN(sizeof bytes, MESSAGE_SIZE_MAX - flow->input.size), 0);
        if (size > 0) {
            buf_add(&flow->input, bytes, (size_t)size);
            if (++flow->reads % READS_PER_TURN == 0)
                fiber_yield();
            return true;
        }
        if (size == 0 || errno != EAGAIN)
            flow->up.state = size == 0 ? PUMP_ENDED : PUMP_SOURCE_FAILED;
        else if (!flow_wait(flow, deadline))
            break;
    }
    return false;
}

bool flow_read_message(Flow *flow, Parse (*parse)(const Buf *input, void *result), void *result)
{
    const int64_t deadline = now_ms() + MESSAGE_TIME_MS;
    Parse outcome;
    while ((outcome = parse(&flow->input, result)) == PARSE_MORE && now_ms() < deadline && flow_read(flow, deadline))
        continue;
    if (outcome == PARSE_DONE)
        return true;
    journal_problem(flow->via, &flow->target,
                    outcome == PARSE_BAD                   ? "a malformed message"
                    : flow->input.size >= MESSAGE_SIZE_MAX ? "an oversized message"
                                                           : "an unfinished message");
    return false;
}

void flow_drop_input(Flow *flow, size_t size)
{
    flow->passed -= MIN(flow->passed, size);
    if (size == flow->input.size) {
        buf_free(&flow->input);
        return;
    }
    flow->input.size -= size;
    memmove(flow->input.data, flow->input.data + size, flow->input.size + 1);
}

static bool write_to(Flow *flow, int socket, const char *bytes, size_t size, int64_t deadline)
{
    while (size) {
        const ssize_t put = send(socket, bytes, size, 0);
        if (put < 0 && (errno != EAGAIN || !flow_wait(flow, deadline)))
            return false;
        bytes += MAX(put, 0);
        size -= (size_t)MAX(put, 0);
    }
    return true;
}

bool flow_send(Flow *flow, const void *bytes, size_t size)
{
    if (!write_to(flow, flow->server, bytes, size, NO_DEADLINE)) {
        flow->up.state = PUMP_SINK_FAILED;
        return false;
    }
    flow->up.moved += size;
    return true;
}

bool flow_reply(Flow *flow, const void *bytes, size_t size)
{
    return write_to(flow, flow->client, bytes, size, now_ms() + MESSAGE_TIME_MS);
}

bool flow_forward(Flow *flow, uint64_t size)
{
    const size_t buffered = MIN(size, flow->input.size);
    if (buffered > flow->passed && !flow_send(flow, flow->input.data + flow->passed, buffered - flow->passed))
        return false;
    flow_drop_input(flow, buffered);
    const uint64_t goal = flow->up.moved + (size - buffered);
    while (flow->up.moved < goal && flow->up.state == PUMP_OPEN) {
        if (pump_run(&flow->up, flow->client, flow->server, goal))
            fiber_wake(fiber_self());
        if (flow->up.moved < goal && flow->up.state == PUMP_OPEN && !flow_wait(flow, NO_DEADLINE))
            break;
    }
    return flow->up.moved == goal;
}

static bool is_broken(int socket)
{
    struct pollfd state = {.fd = socket};
    return poll(&state, 1, 0) != 0;
}

void flow_finish(Flow *flow, int64_t deadline)
{
    if (flow->server < 0 || flow->up.state == PUMP_SOURCE_FAILED)
        return;
    (void)shutdown(flow->server, SHUT_WR); /* if this fails, so will the next read */
    /* Only keep-alive probes can distinguish a client that has gone from one that still waits for a silent server. */
    if (flow->down.state == PUMP_OPEN && set_socket_option(flow->client, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S))
        set_socket_option(flow->client, SOL_SOCKET, SO_KEEPALIVE, 1);
    while (flow->down.state == PUMP_OPEN && !is_broken(flow->client) && flow_wait(flow, deadline))
        continue;
}

void flow_relay(Flow *flow)
{
    flow_forward(flow, INT64_MAX);
    flow_finish(flow, NO_DEADLINE);
}

/* Drains the client's bytes, because closing with unread bytes would reset the connection and could lose the reply. */
void flow_reply_and_end(Flow *flow, const void *bytes, size_t size)
{
    flow_hang_up(flow);
    if (!flow_reply(flow, bytes, size) || shutdown(flow->client, SHUT_WR) < 0)
        return;
    const int64_t deadline = now_ms() + LINGER_MS;
    do
        flow_drop_input(flow, flow->input.size);
    while (now_ms() < deadline && flow_read(flow, deadline));
}

static int queued(int socket, unsigned long queue)
{
    int size = 0;
    return socket >= 0 && ioctl(socket, queue, &size) == 0 ? size : 0;
}

/* SIOCOUTQ counts an unacknowledged FIN as one byte, which is not data. */
bool flows_have_unsent_bytes(void)
{
    for (const Flow *flow = flows; flow; flow = flow->next)
        if (flow->input.size > flow->passed || flow->up.held || flow->down.held || queued(flow->client, SIOCINQ) ||
            queued(flow->server, SIOCINQ) || queued(flow->server, SIOCOUTQ) > 1)
            return true;
    return false;
}

static bool may_go_on(const Flow *flow, const Target *target)
{
    char text[TARGET_TEXT_SIZE];
    const NetDecision decision = judge(target);
    return !has_host(target) || (decision.allowed && (!needs_user_answer(decision, target) ||
                                                      strings_have(&flow->approved, target_text(target, text))));
}

/* Only shuts the sockets down. The flow's own fiber then sees both ends closed, and frees the flow. */
void flow_judge_again(Flow *flow)
{
    flow->is_in_doubt = flow->server < 0;
    if (flow->is_in_doubt || flow->listener->spec.role == ROLE_PUBLISHED ||
        (may_go_on(flow, &flow->target) && may_go_on(flow, &flow->claim)))
        return;
    journal_problem(flow->via, &flow->target, "cut, as it is no longer allowed");
    reset_on_close(flow->client);
    (void)shutdown(flow->server, SHUT_RDWR);
    (void)shutdown(flow->client, SHUT_RDWR);
}

void flows_judge_again(void)
{
    for (Flow *flow = flows; flow; flow = flow->next)
        flow_judge_again(flow);
}

void flows_hang_up(void)
{
    for (Flow *flow = flows; flow; flow = flow->next)
        flow_hang_up(flow);
}
