/* SipHash-2-4, a keyed hash: without the key, a result tells nothing about the bytes. The front end links no TLS
 * library. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SIPHASH_KEY_SIZE = 16 };

uint64_t siphash(const uint8_t key[SIPHASH_KEY_SIZE], const void *bytes, size_t size);
