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

/* Replaced rules are never freed, because an open connection's decision may still point to one. */
void live_rules_restore(void)
{
    Filter *filter = &gate.settings.filter;
    filter->live.count = 0;
    for (const LiveRule *live = gate.ledger->live; live < gate.ledger->live + LEDGER_GRANTS; live++) {
        NetPattern pattern;
        Error error;
        if (!*live->rule || live->until <= now_ms() || !net_pattern_parse(live->rule, live->allows, &pattern, &error))
            continue;
        NetRule *rule = xmalloc(sizeof *rule);
        *rule = (NetRule){.pattern = pattern,
                          .text = xstrdup(live->rule),
                          .rank = RANK_USER,
                          .exception = live->allows,
                          .live = true,
                          .origin = (char *)(live->allows ? "agent-sandbox-ctl allow" : "agent-sandbox-ctl deny")};
        PUSH(&filter->live, rule);
    }
}

static void take_effect(const char *action, const char *rule, uint64_t duration)
{
    Buf record = log_begin("grant");
    json_text(&record, "action", action);
    json_text(&record, "rule", rule);
    if (duration)
        json_number(&record, "ms", (int64_t)duration);
    log_end(SERVICE_LOG_FD, &record);
    live_rules_restore();
    flows_judge_again();
    questions_wake();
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
    if (!decision.allowed && decision.rule && decision.rule->binding)
        return fail(error, "the admin's rule %s (%s) holds", decision.rule->text, decision.rule->origin);
    const bool is_one_host = pattern->kind == MATCH_NAME || pattern->bits == ADDRESS_BITS;
    if (gate.settings.is_locked && (!is_one_host || (!decision.allowed && has_site_block(&target))))
        return fail(error, "the admin has locked NETWORK_BLOCKLIST_EXCEPT for this jail");
    if (pattern->udp || (closed && !closed->live))
        return fail(error, "UDP and blocked ports are closed in the kernel at launch; start again with --allow-host");
    return true;
}

static bool set_rule(const char *text, bool allows, uint64_t duration, Error *error)
{
    NetPattern pattern;
    if (!net_pattern_parse(text, allows, &pattern, error))
        return false;
    AUTO_FREE char *name = pattern.name;
    if (allows && !is_possible(&pattern, error))
        return false;
    LiveRule *slot = NULL;
    for (LiveRule *live = gate.ledger->live; live < gate.ledger->live + LEDGER_GRANTS; live++)
        if (strcasecmp(live->rule, text) == 0 || (!slot && !*live->rule))
            slot = live;
    if (!slot || strlen(text) >= sizeof slot->rule)
        return fail(error, "a run takes %d live rules; put more in the configuration", LEDGER_GRANTS);
    *slot = (LiveRule){.allows = allows, .until = duration ? now_ms() + (int64_t)duration : NO_DEADLINE};
    snprintf(slot->rule, sizeof slot->rule, "%s", text);
    take_effect(allows ? "allow" : "deny", text, duration);
    if (tender)
        fiber_wake(tender);
    return true;
}

static bool handle_request(Reader *in, Buf *out)
{
    const uint32_t verb = get_u32(in);
    AUTO_FREE char *text = get_text(in);
    const uint64_t number = get_u64(in);
    Error error = {"that connection no longer waits"};
    bool done = reader_done(in);
    if (done && verb == CONTROL_QUESTIONS)
        questions_list(out);
    else if (done)
        done = verb <= CONTROL_DENY ? set_rule(text, verb == CONTROL_ALLOW, number, &error)
                                    : question_answer(number, verb == CONTROL_YES);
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
    Reader in = reader_of(request.body.data, request.body.size);
    put_u32(&answer, handle_request(&in, &text));
    put_text(&answer, text.data);
    (void)frame_send(caller, &answer, NULL, 0, now_ms() + CALLER_MS);
    return true;
}
