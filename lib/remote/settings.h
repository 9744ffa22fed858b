/* What the git relay is told. A live grant sends it all again. */
#pragma once

#include "net/filter.h"

typedef struct {
    Strings remotes, branches; /* GIT_REMOTES and GIT_PUSH */
    bool is_bound;             /* the admin has set GIT_REMOTES, so the user's aliases cannot widen it */
    Filter rules;              /* the block list, with the host ports that the jail is offered */
    Filter read_only;          /* NETWORK_READ_ONLY, as blocks */
    bool all_rules_bind;       /* the admin has locked the exceptions; otherwise only the admin's blocks count */
    bool locks_host_ports;
    bool has_site_proxy; /* NETWORK_UPSTREAM_PROXY is set, and these three replace the user's own proxy settings */
    const char *https_proxy, *http_proxy;
    Strings no_proxy;
    Strings tainted; /* what this jail or an earlier one can write */
    const char *shared_dir;
} RelaySettings;

void relay_settings_put(Buf *out, const RelaySettings *settings);
/* Reads to the end. What is read lives as long as the process. */
bool relay_settings_get(Reader *in, RelaySettings *settings);
