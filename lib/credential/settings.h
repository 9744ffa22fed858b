/* What the launcher tells the key broker. */
#pragma once

#include "credential/route.h"
#include "net/filter.h"

/* How a connection to an intercepted host gets to the broker. */
typedef enum {
    INTERCEPT_NOTHING,
    INTERCEPT_BY_GATE,  /* the gate hands it over */
    INTERCEPT_OPEN,     /* the broker is the jail's HTTPS proxy, and relays all other hosts undecrypted */
    INTERCEPT_ISOLATED, /* the broker is the jail's HTTPS proxy, and refuses all other hosts */
} InterceptMode;

typedef struct {
    Routes routes;
    InterceptMode mode;
    Strings hosts;    /* that the routes intercept */
    Filter read_only; /* NETWORK_READ_ONLY, as blocks */
    Filter rules;     /* for INTERCEPT_ISOLATED, where no gate applies them */
    bool is_locked;   /* the admin has locked the exceptions, so all of those rules hold, and not only the admin's */
    const char *https_proxy, *http_proxy;
    Strings no_proxy;
    const char *usual_authorities; /* the file that replaces the system's certificates; empty for none */
    Strings extra_authorities;     /* files that add to them */
} BrokerSettings;

void broker_settings_put(Buf *out, const BrokerSettings *settings);
/* What is read lives as long as the process. */
bool broker_settings_get(const Buf *bytes, BrokerSettings *settings);

/* In the directory that the jail sees as JAIL_RUN_DIR: all that it trusts, and what is added to Node's own list. */
#define AUTHORITIES_NAME "authorities.pem"
#define EXTRA_AUTHORITIES_NAME "extra-authorities.pem"
/* Where distributions keep the system's certificates. */
#define SYSTEM_AUTHORITIES                                                                                             \
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",                \
        "/etc/ssl/cert.pem"

/* With this option the broker only makes the run's certificate authority, on these descriptors beside its settings. */
#define AUTHORITY_OPTION "--authority"
enum { AUTHORITY_KEY_FD = 4, AUTHORITY_ALL_FD, AUTHORITY_EXTRA_FD };
