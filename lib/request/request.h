/*
 * What a jail may ask its user for. sandbox-request sends a request to the request desk, which holds it until
 * `agent-sandbox-ctl watch` answers. The two use different sockets, and no jail can see the second.
 */
#pragma once

#include "base/wire.h"
#include "config/keys.h"

enum { REQUEST_FORMAT = 1, REQUEST_FRAME_MAX = 8192, REASON_MAX = 300 };

/* Requests carry the option's name, so a new kind is a new row. */
typedef struct {
    const char *option; /* of the launch, and of `agent-sandbox-ctl allow` */
    KeyId key;
    const char *wish; /* completes "the jail asks to ...", before the subject */
    /* Whether a jail may ask for that subject. It goes by the text alone. NULL if it may ask for none. */
    bool (*is_askable)(const char *subject);
} AccessKind;

/* Ends with an empty one. */
extern const AccessKind access_kinds[];
const AccessKind *access_kind(KeyId key);

typedef struct {
    const AccessKind *kind;
    char *subject, *reason;
} AccessRequest;

/* The desk sends the jail one of these and the run's id at each step. From REQUEST_GRANTED on they are final. */
typedef enum {
    REQUEST_WAITING,
    REQUEST_SHOWN,
    REQUEST_GRANTED,
    REQUEST_GRANTED_ONCE,
    REQUEST_REFUSED,
    REQUEST_FAILED,
    REQUEST_UNANSWERED,
    REQUEST_TOO_MANY,
    REQUEST_INVALID,
    REQUEST_STATE_COUNT
} RequestState;

void request_put(Buf *out, const AccessRequest *request);
/* Reads to the end. False unless it is a request that a jail may make. Either way, free it. */
bool request_get(Reader *in, AccessRequest *request);
void request_free(AccessRequest *request);
#define AUTO_REQUEST __attribute__((cleanup(request_free)))

bool is_for_git(const AccessRequest *request);

/* The option with its value, quoted for a shell. The caller frees. */
char *request_option(const AccessRequest *request);

/* Whether the text names this host's loopback, as localhost:5432 does. `port` is 0 if it has none. */
bool names_loopback(const char *text, uint16_t *port);
