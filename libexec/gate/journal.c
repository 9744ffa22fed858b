#include "journal.h"

#include "base/system.h"
#include "gate.h"
#include "launch/service.h"
#include "net/read_only.h"
#include "state/log.h"

/* Logging of allowed traffic stops first, so that the jail cannot hide a refusal by filling the log. */
enum { TRAFFIC_RECORDS_MAX = 50000, RECORDS_MAX = 60000, REPEAT_MS = 1000 };

static Buf begin(const char *decision, const char *via, const Target *target)
{
    char address[INET6_ADDRSTRLEN];
    Buf record = log_begin("network");
    json_text(&record, "decision", decision);
    json_text(&record, "via", via);
    if (*target->name)
        json_text(&record, "host", target->name);
    if (target->has_address)
        json_text(&record, "address", address_text(target->address, address));
    if (target->port)
        json_number(&record, "port", target->port);
    return record;
}

static void add_rule(Buf *record, NetDecision decision)
{
    if (!decision.rule)
        return;
    json_text(record, "rule", decision.rule->text);
    json_text(record, "origin", decision.rule->origin);
}

static void end(Buf *record, uint64_t limit)
{
    if (gate.ledger->records_logged >= limit) {
        buf_free(record);
        return;
    }
    log_end(SERVICE_LOG_FD, record);
    const uint64_t logged = ++gate.ledger->records_logged;
    if (logged != TRAFFIC_RECORDS_MAX && logged != RECORDS_MAX)
        return;
    Buf notice = log_begin("network-log-full");
    json_text(&notice, "dropped", logged == RECORDS_MAX ? "everything" : "allowed traffic");
    log_end(SERVICE_LOG_FD, &notice);
}

/* Suppresses duplicates: one attempt often causes two refusals, for A and AAAA or through a retry. */
static bool is_repeat(const char *text)
{
    static struct {
        uint64_t hash;
        int64_t until;
    } recent[64];
    const uint64_t hash = hash_text(HASH_START, text);
    __typeof__(&recent[0]) slot = &recent[hash % COUNT(recent)];
    if (slot->hash == hash && now_ms() < slot->until)
        return true;
    slot->hash = hash;
    slot->until = now_ms() + REPEAT_MS;
    return false;
}

static void refuse(const char *via, const Target *target, NetDecision decision, const char *fix)
{
    char text[TARGET_TEXT_SIZE];
    if (is_repeat(target_text(target, text)))
        return;
    ledger_count_refusal(gate.ledger, text);
    Buf record = begin("denied", via, target);
    add_rule(&record, decision);
    json_text(&record, "mend", fix);
    end(&record, RECORDS_MAX);
}

void journal_refusal(const char *via, const Target *target, NetDecision decision)
{
    AUTO_BUF Buf fix = {0};
    decision_fix(decision.rule, target, &fix);
    fix.data[fix.size - 1] = '\0';
    refuse(via, target, decision, fix.data);
}

void journal_upload(const char *via, const Target *target, const NetRule *rule)
{
    AUTO_FREE char *fix = read_only_fix(rule);
    refuse(via, target, (NetDecision){.rule = rule}, fix);
}

void journal_problem(const char *via, const Target *target, const char *reason)
{
    char text[TARGET_TEXT_SIZE];
    AUTO_FREE char *both = format("%s %s", target_text(target, text), reason);
    if (is_repeat(both))
        return;
    Buf record = begin("failed", via, target);
    json_text(&record, "reason", reason);
    end(&record, TRAFFIC_RECORDS_MAX);
}

void journal_traffic(const char *via, const Target *target, NetDecision decision, uint64_t sent, uint64_t received)
{
    Buf record = begin("allowed", via, target);
    add_rule(&record, decision);
    json_number(&record, "sent", (int64_t)sent);
    json_number(&record, "received", (int64_t)received);
    end(&record, TRAFFIC_RECORDS_MAX);
}
