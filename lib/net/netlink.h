/* Batches of netlink requests. */
#pragma once

#include <libmnl/libmnl.h>

#include "base/text.h"

typedef struct {
    _Alignas(struct nlmsghdr) char bytes[16384];
    struct nlmsghdr *last;
    unsigned answers_due;
} Batch;

/* Starts the next request, whose own header of `header_size` zeroed bytes is its payload so far. */
struct nlmsghdr *batch_add(Batch *batch, uint16_t type, uint16_t flags, size_t header_size);

/* Sends them all at once. False with errno if one that asked for NLM_F_ACK failed. */
bool batch_send(int socket, const Batch *batch);
