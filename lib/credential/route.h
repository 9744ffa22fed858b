/* A route of the key broker: where one key may be sent. */
#pragma once

#include "base/wire.h"
#include "net/address.h"

/* On the jail's loopback, beside the gate's. */
enum { KEY_BROKER_PORT = 61082 };
#define KEY_BROKER_ORIGIN "http://127.0.0.1:61082"
/* Holds that origin in a jail that has a broker, so that its jobs can put their own broker's in its place. */
#define KEY_BROKER_VARIABLE "SANDBOX_KEY_BROKER"

/* How each stand-in for a key starts. */
#define STAND_IN_MARK "agent-sandbox-stand-in-"
/* How a key starts that goes on with ID:SECRET:SESSION_TOKEN, the last of which may be empty. It is only signed with.
 */
#define AWS_KEYS_MARK "aws-keys:"

typedef struct {
    const char *name;
    const char *stand_in;
    const char *key; /* empty if `command` is to print it */
    Strings command;
    Strings command_env;    /* NAME=VALUE, beside the broker's own variables */
    uint64_t lifetime_ms;   /* of what the command prints; 0 if it is not known */
    const char *origin;     /* SCHEME://HOST[:PORT]; empty if the route only intercepts */
    const char *prefix;     /* of every path at the origin; may be empty */
    const char *header;     /* with {key} or {basic}; empty if none is configured */
    Strings methods, paths; /* empty for any */
    const char *proxy;      /* to the origin; empty for none */
    Strings hosts;          /* the intercepted ones, as NAME:PORT or PATTERN:PORT */
    Strings token_urls;     /* their hosts are intercepted too, but get no key */
    bool passes_logins;     /* a request with a credential of its own goes to the origin unchanged */
} Route;
typedef LIST(Route) Routes;

/* Whether the route takes that request at its origin. `target` may have a query. */
bool route_allows(const Route *route, const char *method, const char *target);
/* The same at a host that it intercepts. The prefix counts only if that host is the origin's. */
bool route_allows_at(const Route *route, const Target *host, const char *method, const char *target);
bool route_intercepts(const Route *route, const Target *host);
/* Adds every host whose TLS ends at the broker for this route. */
void route_add_hosts(const Route *route, Strings *hosts);
bool route_is_token_url(const Route *route, const Target *host, const char *target);

/* The host and port of http[s]://HOST[:PORT][/PATH]. */
bool origin_target(const char *origin, Target *target);
/* The reverse, without the scheme's usual port. The caller frees. */
char *target_origin(const Target *target, bool is_secure);
