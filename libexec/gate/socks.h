/* SOCKS5 (RFC 1928): CONNECT, with no authentication. */
#pragma once

#include "parse.h"

enum { SOCKS_VERSION = 5, SOCKS_NO_LOGIN = 0, SOCKS_PASSWORD = 2, SOCKS_NO_METHOD = 0xff, SOCKS_CONNECT = 1 };
enum { SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };
enum { SOCKS_GRANTED = 0, SOCKS_NOT_ALLOWED = 2, SOCKS_UNREACHABLE = 4, SOCKS_BAD_COMMAND = 7 };

typedef struct {
    size_t size;
    bool without_login; /* in a greeting: the client offers to skip authentication */
    uint8_t command;    /* in a request */
    Target target;
} SocksMessage;

Parse socks_parse_greeting(const void *bytes, size_t size, SocksMessage *message);
Parse socks_parse_request(const void *bytes, size_t size, SocksMessage *message);
