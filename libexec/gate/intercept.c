/* Hands TLS connections to intercepted and read-only hosts over to the key broker. The gate itself decrypts nothing. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "credential/handover.h"
#include "fiber.h"
#include "journal.h"
#include "judge.h"
#include "session.h"
#include "tls.h"

enum { BROKER_MS = 60000, RETRY_MS = 10, SEND_MS = 1000 };

bool is_intercepted(const Target *target)
{
    return host_list_covers(&gate.settings.intercepted, target) || read_only_rule_for(target);
}

/* A socket that can be written has room for a whole message, so the send does not hold up the other fibers. */
static bool send_to_broker(const Handover *handover)
{
    for (const int64_t deadline = now_ms() + BROKER_MS; !wait_ready(gate.broker, POLLOUT, 0);) {
        if (now_ms() >= deadline)
            return false;
        fiber_wait(now_ms() + RETRY_MS);
    }
    return handover_send(gate.broker, handover, now_ms() + SEND_MS);
}

/* The flow stays open while the broker serves it, with a pipe as its server, so that a change of rules still cuts it.
 */
static bool hand_over(Flow *flow, const Target *host, bool uses_proxy)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    AUTO_CLOSE int ours = ends[0], theirs = ends[1];
    if (!fiber_watch(ours) || !fiber_unwatch(flow->client) ||
        !send_to_broker(&(Handover){*host, uses_proxy, flow->input, flow->client, theirs}))
        return false;
    close(take_fd(&theirs));
    flow_drop_input(flow, flow->input.size);
    flow->server = take_fd(&ours);
    flow->via = "key-broker";
    if (flow->is_in_doubt)
        flow_judge_again(flow);
    while (!wait_ready(flow->server, POLLIN, 0))
        fiber_wait(NO_DEADLINE);
    return true;
}

/* The broker connects by name and may pick any of the name's addresses, so every one must be allowed. */
void intercept(Flow *flow, Target host)
{
    Addresses addresses = {0};
    const bool uses_proxy = site_proxy_for(&host);
    flow_hang_up(flow);
    const NetDecision vetting =
        *host.name ? vet_addresses(&host, lookup_deadline(uses_proxy), &addresses) : judge(&host);
    flow->target = host;
    if (!vetting.allowed) {
        journal_refusal(flow->via, &host, vetting);
        flow_reply_and_end(flow, TLS_REFUSAL, sizeof TLS_REFUSAL - 1);
    } else if (!hand_over(flow, &host, uses_proxy)) {
        journal_problem(flow->via, &host, "the key broker did not take the connection");
        reset_on_close(flow->client);
    }
}
