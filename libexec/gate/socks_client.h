/* The gate as the client of a site's SOCKS5 proxy (RFC 1928), with the login of RFC 1929. */
#pragma once

#include "net/site_proxy.h"

/* Asks the proxy on `fd` for the target, by name if it has one. On failure the reason is appended to `why`. */
bool socks_open_tunnel(int fd, const SiteProxy *proxy, const Target *target, int64_t deadline, Buf *why);
