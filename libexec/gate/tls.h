/* The server name in a TLS client hello. */
#pragma once

#include "parse.h"

/* PARSE_DONE if the bytes begin as a TLS record does, PARSE_BAD if they cannot. */
Parse tls_recognise(const void *bytes, size_t size);

/* The hello may span records. `name` gets no host if the hello has none; with ECH it gets the outer name. */
Parse tls_parse_hello(const void *bytes, size_t size, Target *name);

/* A fatal access_denied alert. */
#define TLS_REFUSAL "\x15\x03\x03\x00\x02\x02\x31"
