/* The message with which the gate hands a TLS connection over to the key broker. */
#pragma once

#include "base/wire.h"
#include "net/address.h"

typedef struct {
    Target host;     /* with its port; the gate has applied the network's rules to it */
    bool uses_proxy; /* the gate would have reached it through the site proxy */
    Buf read;        /* what the gate has read from the client */
    int client;
    int lifeline; /* a pipe, which the broker closes when it is done with the client */
} Handover;

/* Both give false with errno. The sender keeps its descriptors. */
bool handover_send(int channel, const Handover *handover, int64_t deadline);
bool handover_receive(int channel, Handover *handover, int64_t deadline);
