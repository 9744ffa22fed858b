/*
 * The gate's state that must survive a restart: which names resolved to which addresses, what was refused, and the live
 * rules. It is a memory file that the launcher keeps open, and reads for its summary at the end of the run.
 */
#pragma once

#include "net/address.h"

enum { LEDGER_FORMAT = 1, LEDGER_NAMES = 16384, LEDGER_REFUSALS = 64, LEDGER_GRANTS = 256 };

typedef struct {
    char target[TARGET_TEXT_SIZE];
    uint64_t count;
} Refusal;

typedef struct {
    uint32_t format;
    uint32_t kinds;
    uint64_t total;
    Refusal first[LEDGER_REFUSALS];
} Tally;

typedef struct {
    char rule[TARGET_TEXT_SIZE]; /* empty in a free slot */
    bool allows, is_once;
    int64_t until;
} LiveRule;

typedef struct {
    Tally tally;
    LiveRule live[LEDGER_GRANTS];
    uint64_t records_logged;
    uint64_t remembered; /* the next pair goes in at this, modulo LEDGER_NAMES */
    uint16_t stand_ins;
    Address addresses[LEDGER_NAMES];
    char names[LEDGER_NAMES][HOST_NAME_SIZE];
} Ledger;

/* Both die on failure. */
int ledger_create(void);
Ledger *ledger_map(int fd);

void ledger_remember(Ledger *ledger, Address address, const char *name);
/* The names that led to an address, newest first; NULL after the last. Start with `*cursor` at 0. */
const char *ledger_next_name(const Ledger *ledger, Address address, size_t *cursor);
/* Returns a made-up address that belongs to this name alone. */
Address ledger_stand_in(Ledger *ledger, const char *name);
bool is_stand_in(Address address);

/* Whether `agent-sandbox-ctl deny` covers it now. */
bool ledger_denies(const Ledger *ledger, const Target *target);

void ledger_count_refusal(Ledger *ledger, const char *target);
/* One line about what was refused, or NULL if nothing was. The caller frees. */
char *ledger_summary(int fd);
