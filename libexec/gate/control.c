/*
 * Live rules, which the user adds to a running jail with `agent-sandbox-ctl allow` or `deny`. They are stored in the
 * ledger, so that they survive a restart of the gate.
 */
#include "net/control.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "fiber.h"
#include "flow.h"
#include "judge.h"
#include "launch/service.h"
#include "state/log.h"

enum { CALLER_MS = 1000 };

static Fiber *tender;

void live_rules_restore(void)
{
    Filter *filter = &gate.settings.filter;
    filter->live.count = 0;
    for (const LiveRule *live = gate.ledger->live; live < gate.ledger->live + LEDGER_GRANTS; live++)
        if (*live->rule && live->until > now_ms())
            filter_add_live(filter, live->rule, live->allows);
}

static void log_grant(const char *action, const char *rule, uint64_t duration)
{
    Buf record = log_begin("grant");
    json_text(&record, "action", action);
    json_text(&record, "rule", rule);
    if (duration)
        json_number(&record, "ms", (int64_t)duration);
    log_end(SERVICE_LOG_FD, &record);
}

static void take_effect(const char *action, const char *rule, uint64_t duration)
{
    log_grant(action, rule, duration);
    live_rules_restore();
    flows_judge_again();
    questions_wake();
}

static LiveRule *slot_of(const char *text)
{
    for (LiveRule *live = gate.ledger->live; live < gate.ledger->live + LEDGER_GRANTS; live++)
        if (strcasecmp(live->rule, text) == 0)
            return live;
    return NULL;
}

static void forget(LiveRule *live)
{
    *live = (LiveRule){0};
    live_rules_restore();
}

/* Connections that the rule allowed meanwhile are left open. */
void live_rule_used(const NetRule *rule)
{
    LiveRule *live = rule && rule->live ? slot_of(rule->text) : NULL;
    if (!live || !live->is_once)
        return;
    log_grant("expired", live->rule, 0);
    forget(live);
}

void tend_live_rules(void *unused)
{
    (void)unused;
    for (tender = fiber_self();;) {
        int64_t next = NO_DEADLINE;
        for (LiveRule *live = gate.ledger->live; live < gate.ledger->live + LEDGER_GRANTS; live++) {
            if (*live->rule && live->until <= now_ms()) {
                take_effect("expired", live->rule, 0);
                *live->rule = '\0';
            }
            next = *live->rule ? MIN(next, live->until) : next;
        }
        fiber_wait(next);
    }
}

typedef struct {
    uint16_t port;
    bool found;
} SiteBlock;

static void note_site_block(const NetRule *rule, void *context)
{
    SiteBlock *block = context;
    block->found |=
        !rule->exception && rule->rank != RANK_USER && (!rule->pattern.port || rule->pattern.port == block->port);
}

/*
 * Whether an admin's or a shipped rule blocks the target. A live exception would lift that block too, even when the
 * rule that currently decides is the user's own.
 */
static bool has_site_block(const Target *target)
{
    SiteBlock block = {target->port, false};
    filter_visit(&gate.settings.filter, target, note_site_block, &block);
    return block.found;
}

/* Refuses a live exception that the admin forbids, or that could have no effect in this run. */
static bool is_possible(const NetPattern *pattern, Error *error)
{
    Target target = pattern->kind == MATCH_NAME ? target_named(pattern->name, pattern->port)
                                                : target_at(pattern->network, pattern->port);
    target.has_address &= pattern->kind == MATCH_NETWORK;
    const NetDecision decision = filter_decide(&gate.settings.filter, &target);
    const NetRule *closed =
        pattern->port && !gate.settings.proxied ? filter_port_block(&gate.settings.filter, &target) : NULL;
    if (!decision.allowed && decision.rule && decision.rule->this_host)
        return fail(error, "that is this host; to reach a service on it, run agent-sandbox-ctl allow --host-port PORT");
    if (!decision.allowed && decision.rule && decision.rule->binding)
        return fail(error, "the admin's rule %s (%s) holds", decision.rule->text, decision.rule->origin);
    const bool is_one_host = pattern->kind == MATCH_NAME || pattern->bits == ADDRESS_BITS;
    if (gate.settings.is_locked && (!is_one_host || (!decision.allowed && has_site_block(&target))))
        return fail(error, "the admin has locked NETWORK_BLOCKLIST_EXCEPT for this jail");
    if (pattern->udp || (closed && !closed->live))
        return fail(error, "UDP and blocked ports are closed in the kernel at launch; start again with --allow-host");
    return true;
}

static bool set_rule(const char *text, ControlVerb verb, uint64_t duration, Error *error)
{
    const bool allows = verb != CONTROL_DENY, is_once = verb == CONTROL_ALLOW_ONCE;
    NetPattern pattern;
    if (!net_pattern_parse(text, allows, &pattern, error))
        return false;
    AUTO_FREE char *name = pattern.name;
    if (allows && !is_possible(&pattern, error))
        return false;
    LiveRule *slot = slot_of(text) ? slot_of(text) : slot_of("");
    if (!slot || strlen(text) >= sizeof slot->rule)
        return fail(error, "a run takes %d live rules; put more in the configuration", LEDGER_GRANTS);
    *slot = (LiveRule){
        .allows = allows, .is_once = is_once, .until = duration ? now_ms() + (int64_t)duration : NO_DEADLINE};
    snprintf(slot->rule, sizeof slot->rule, "%s", text);
    take_effect(is_once ? "once" : allows ? "allow" : "deny", text, duration);
    if (tender)
        fiber_wake(tender);
    return true;
}

/* A gate that was started after the message was sent has those listeners already. */
static bool take_listeners(const Listeners *added, Frame *request)
{
    if (request->fd_count < added->count)
        return false;
    if (request->fd_count > added->count)
        use_socket_maker(take_fd(&request->fds[added->count]));
    FOR_EACH (listener, added) {
        if (listeners_have(&gate.settings.listeners, listener))
            continue;
        PUSH(&gate.settings.listeners, *listener);
        start_listener(*listener, take_fd(&request->fds[listener - added->items]));
    }
    return true;
}

static bool carry_out(uint32_t verb, const char *text, uint64_t number, Buf *out, Error *error)
{
    switch (verb) {
    case CONTROL_ALLOW:
    case CONTROL_ALLOW_ONCE:
    case CONTROL_DENY:
        return set_rule(text, (ControlVerb)verb, number, error);
    case CONTROL_QUESTIONS:
        questions_list(out);
        return true;
    case CONTROL_FORGET:
        if (slot_of(text))
            forget(slot_of(text));
        return true;
    default:
        return question_answer(number, verb == CONTROL_YES) || fail(error, "that connection no longer waits");
    }
}

static bool handle_request(Frame *request, Buf *out)
{
    Reader in = reader_of(request->body.data, request->body.size);
    const uint32_t verb = get_u32(&in);
    AUTO_FREE char *text = get_text(&in);
    const uint64_t number = get_u64(&in);
    const Listeners added = verb == CONTROL_LISTEN ? listeners_get(&in) : (Listeners){0};
    AUTO_FREE Listener *items = added.items;
    Error error = {"the request is from another version"};
    const bool done = reader_done(&in) && (verb == CONTROL_LISTEN ? take_listeners(&added, request)
                                                                  : carry_out(verb, text, number, out, &error));
    buf_text(out, done ? "" : error.text);
    return done;
}

bool take_control(const OpenListener *listener)
{
    AUTO_CLOSE const int caller = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);
    AUTO_FRAME Frame request = {0};
    AUTO_BUF Buf text = {0};
    AUTO_BUF Buf answer = {0};
    if (caller < 0 || !frame_receive(caller, &request, CONTROL_FRAME_MAX, now_ms() + CALLER_MS))
        return caller >= 0;
    put_u32(&answer, handle_request(&request, &text));
    put_text(&answer, text.data);
    (void)frame_send(caller, &answer, NULL, 0, now_ms() + CALLER_MS);
    return true;
}
