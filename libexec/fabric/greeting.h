/* What is parsed of the bytes that others control: a caller's greeting, and the first packet of a jail's connection. */
#pragma once

#include "base/wire.h"
#include "slurm/roster.h"

typedef enum { CALL_PEER, CALL_JOB_PORT, CALL_PUBLISHED, CALL_KINDS } CallKind;

/* It follows the secret of the relay that is called. The answer is that relay's other secret, and an Outcome. */
typedef struct {
    CallKind kind;
    uint32_t from, job; /* the caller's */
    uint64_t circle;
    uint32_t address; /* as it was dialled */
    uint16_t port;
} Greeting;
enum { GREETING_SIZE = SECRET_SIZE + 28 };

typedef enum { OUTCOME_CONNECTED, OUTCOME_CLOSED, OUTCOME_FORBIDDEN, OUTCOME_UNREACHABLE } Outcome;

bool is_secret(const uint8_t *heard, const char *secret);
void greeting_put(Buf *out, const Greeting *greeting, const char *secret);
bool greeting_get(Reader in, const char *secret, Greeting *greeting);

/* An IPv4 packet that asks for a TCP connection. */
enum { SYN_MAX = 256 };
typedef struct {
    uint32_t source, destination, sequence;
    uint16_t source_port, port;
    size_t header_size, size;
    uint8_t bytes[SYN_MAX];
} Syn;

/* Drops any data in the packet, which its sender will send again, and completes its checksum. */
bool syn_parse(const void *packet, size_t size, Syn *syn);
/* Turns it into the answer that a closed port gives. */
void syn_refuse(Syn *syn);
