#include "net/ledger.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/system.h"
#include "net/namespace.h"
#include "net/rule.h"

enum { SUMMARY_TARGETS = 5 };

int ledger_create(void)
{
    const int fd = memory_file(&(uint32_t){LEDGER_FORMAT}, sizeof(uint32_t));
    if (ftruncate(fd, sizeof(Ledger)) < 0)
        die_errno("cannot make the gate's ledger");
    return fd;
}

Ledger *ledger_map(int fd)
{
    Ledger *ledger = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ledger == MAP_FAILED)
        die_errno("cannot map the gate's ledger");
    if (lseek(fd, 0, SEEK_END) != sizeof *ledger || ledger->tally.format != LEDGER_FORMAT)
        die("the gate's ledger is from another version; start the sandbox again");
    return ledger;
}

static size_t pair_count(const Ledger *ledger)
{
    return MIN(ledger->remembered, LEDGER_NAMES);
}

static size_t slot_by_age(const Ledger *ledger, size_t age)
{
    return (ledger->remembered - 1 - age) % LEDGER_NAMES;
}

const char *ledger_next_name(const Ledger *ledger, Address address, size_t *cursor)
{
    while (*cursor < pair_count(ledger)) {
        const size_t slot = slot_by_age(ledger, (*cursor)++);
        if (memcmp(&ledger->addresses[slot], &address, sizeof address) == 0)
            return ledger->names[slot];
    }
    return NULL;
}

void ledger_remember(Ledger *ledger, Address address, const char *name)
{
    size_t cursor = 0;
    for (const char *known; (known = ledger_next_name(ledger, address, &cursor));)
        if (equal(known, name) && cursor < LEDGER_NAMES / 2)
            return;
    /* The old address is cleared first, so that a gate that is killed here cannot leave it paired with the new name. */
    const size_t slot = ledger->remembered % LEDGER_NAMES;
    ledger->addresses[slot] = REFUSAL_ADDRESS;
    snprintf(ledger->names[slot], HOST_NAME_SIZE, "%s", name);
    ledger->addresses[slot] = address;
    ledger->remembered++;
}

bool is_stand_in(Address address)
{
    return address_within(address, STAND_IN_NETWORK, STAND_IN_BITS);
}

Address ledger_stand_in(Ledger *ledger, const char *name)
{
    for (size_t age = 0; age < MIN(pair_count(ledger), LEDGER_NAMES / 2); age++) {
        const size_t slot = slot_by_age(ledger, age);
        if (equal(ledger->names[slot], name) && is_stand_in(ledger->addresses[slot]))
            return ledger->addresses[slot];
    }
    Address address = STAND_IN_NETWORK;
    const uint16_t number = htons(++ledger->stand_ins);
    memcpy(address.bytes + STAND_IN_BITS / 8, &number, sizeof number);
    ledger_remember(ledger, address, name);
    return address;
}

void ledger_count_refusal(Ledger *ledger, const char *target)
{
    Tally *tally = &ledger->tally;
    uint32_t at = 0;
    while (at < tally->kinds && !equal(tally->first[at].target, target))
        at++;
    tally->total++;
    if (at == LEDGER_REFUSALS)
        return;
    snprintf(tally->first[at].target, TARGET_TEXT_SIZE, "%s", target);
    tally->first[at].count++;
    tally->kinds = MAX(tally->kinds, at + 1);
}

char *ledger_summary(int fd)
{
    Tally tally;
    if (pread(fd, &tally, sizeof tally, 0) != sizeof tally || !tally.total)
        return NULL;
    Buf out = {0};
    uint64_t others = tally.total;
    for (uint32_t i = 0; i < MIN(tally.kinds, SUMMARY_TARGETS); i++) {
        buf_format(&out, "%s%.*s", i ? ", " : "", TARGET_TEXT_SIZE, tally.first[i].target);
        if (tally.first[i].count > 1)
            buf_format(&out, " (%" PRIu64 " times)", tally.first[i].count);
        others -= tally.first[i].count;
    }
    if (others)
        buf_format(&out, " and %" PRIu64 " more", others);
    return buf_take(&out);
}

bool ledger_denies(const Ledger *ledger, const Target *target)
{
    bool denies = false;
    for (const LiveRule *live = ledger->live; live < ledger->live + LEDGER_GRANTS && !denies; live++) {
        AUTO_FREE char *rule =
            *live->rule && !live->allows && live->until > now_ms() ? xstrndup(live->rule, sizeof live->rule) : NULL;
        NetPattern pattern;
        Error error;
        if (rule && net_pattern_parse(rule, false, &pattern, &error)) {
            denies = net_pattern_covers(&pattern, target);
            free(pattern.name);
        }
    }
    return denies;
}
