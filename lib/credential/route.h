/* What the launcher tells the key broker. */
#pragma once

#include "base/wire.h"
#include "net/address.h"

/* On the jail's loopback, beside the gate's. */
enum { KEY_BROKER_PORT = 61082 };
#define KEY_BROKER_ORIGIN "http://127.0.0.1:61082"

/* How each stand-in for a key starts. */
#define STAND_IN_MARK "agent-sandbox-stand-in-"

typedef struct {
    const char *name;
    const char *stand_in;
    const char *key; /* empty if `command` is to print it */
    Strings command;
    const char *origin;     /* SCHEME://HOST[:PORT] */
    const char *prefix;     /* of every path; may be empty */
    const char *header;     /* with {key} or {basic} */
    Strings methods, paths; /* empty for any */
    const char *proxy;      /* empty for none */
} Route;
typedef LIST(Route) Routes;

void routes_put(Buf *out, const Routes *routes);
/* What is read lives as long as the process. */
bool routes_get(const Buf *bytes, Routes *routes);

/* Whether the route takes that request. `target` may have a query. */
bool route_allows(const Route *route, const char *method, const char *target);

/* The host and port of http[s]://HOST[:PORT]. */
bool origin_target(const char *origin, Target *target);
