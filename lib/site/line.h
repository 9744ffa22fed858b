/* One line of a syslog file or of journalctl's output. Any user can write to syslog, so all of it is untrusted. */
#pragma once

#include <stdint.h>

#include "site/members.h"

typedef enum {
    LINE_OTHER, /* another program's */
    LINE_RECORD,
    LINE_CONTINUED, /* a later part of a long record, of which the first says all that is counted */
    LINE_DAMAGED,
    LINE_REPEAT,   /* "last message repeated N times", of any program's message */
    LINE_DROPPED,  /* the daemon says that its rate limit has dropped messages */
    LINE_WITHHELD, /* journalctl has left out a long message of ours */
    LINE_KIND_COUNT
} LineKind;

typedef enum {
    FIELD_TIME,
    FIELD_EVENT,
    FIELD_DECISION,
    FIELD_VERSION,
    FIELD_HOST,
    FIELD_ADDRESS,
    FIELD_UPSTREAM,
    FIELD_AGENT,
    FIELD_COMMAND,
    FIELD_BACKEND,
    FIELD_BACKEND_WANTED,
    FIELD_NETWORK,
    FIELD_NETWORK_WANTED,
    FIELD_WARNINGS,
    FIELD_KEY,
    FIELD_ASKED,
    FIELD_RULE,
    FIELD_ORIGIN,
    FIELD_PATH,
    FIELD_REASON,
    FIELD_COUNT
} FieldId;

/* Its texts point into the line. */
typedef struct {
    LineKind kind;
    bool is_journal;  /* a whole entry of `journalctl -o json` */
    const char *host; /* as the daemon gives it; "" if the format has none */
    const char *uid;  /* the journal's _UID, or "" */
    const char *user; /* as the sender gives it */
    bool is_in_job;
    uint64_t times; /* more than 1 if the daemon has folded repeats */
    uint64_t time;  /* as the digits YYYYMMDDhhmmss */
    Member fields[FIELD_COUNT];
} Line;

/* Changes the text. */
void line_parse(char *text, Line *line);
