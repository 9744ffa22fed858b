/* The HTTP or SOCKS5 proxy through which a site lets its hosts out. */
#pragma once

#include "net/rule.h"

enum { SOCKS_TEXT_SIZE = 256 };

typedef struct {
    Target where;      /* the port is 0 when there is no proxy */
    char *credentials; /* USER:PASSWORD in base64, or NULL */
    bool is_socks;
    bool wants_addresses;                                  /* socks5://, with which the client resolves names */
    char user[SOCKS_TEXT_SIZE], password[SOCKS_TEXT_SIZE]; /* for SOCKS */
} SiteProxy;

/* [SCHEME://][USER:PASSWORD@]HOST[:PORT][/]. The error never quotes the URL, which may hold a password. */
bool site_proxy_parse(const char *url, SiteProxy *proxy, Error *error);

/* Whether a no_proxy list covers the target. An entry is a domain, an address or a range, with an optional port. */
bool no_proxy_covers(const Strings *list, const Target *target);
/* The same, or the target is this host's loopback. */
bool site_proxy_is_skipped(const Strings *no_proxy, const Target *target);
