/* What the launcher tells the gate. */
#pragma once

#include "net/filter.h"
#include "net/listener.h"

typedef struct {
    bool proxied;
    Filter filter;
    const char *https_proxy, *http_proxy; /* URLs, perhaps with a password; empty for none */
    Strings no_proxy;
    bool shares_loopback; /* its listeners are on the host, where other users could connect */
    uint64_t ask_ms;      /* how long a connection that no rule decides waits for the user; 0 not to ask */
    bool is_locked;       /* the admin has locked the exceptions, so a live one may lift only the user's own blocks */
    Filter read_only;     /* NETWORK_READ_ONLY, as blocks */
    Strings intercepted;  /* the hosts of the key broker's routes */
    Listeners listeners;  /* in the order of their descriptors; then come the ledger's, and the key broker's channel */
} GateSettings;

/* They are written in two parts, because only the launcher knows which listeners could be made. */
void gate_settings_begin(Buf *out, const GateSettings *settings);
void gate_settings_end(Buf *out, const Listeners *listeners, bool is_locked);
/* The filter gets the special addresses of its mode. What is read lives as long as the process. */
bool gate_settings_get(const void *bytes, size_t size, GateSettings *settings);
