/* What all of the broker's threads share. It is set before the first of them starts. */
#pragma once

#include "credential/settings.h"
#include "net/ledger.h"

typedef struct {
    BrokerSettings settings;
    const Ledger *ledger;
} Broker;

extern Broker broker;
