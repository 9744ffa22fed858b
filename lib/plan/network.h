/* The network's part of the Plan, as its launch needs it. */
#pragma once

#include "net/settings.h"
#include "plan/plan.h"

typedef struct {
    GateSettings gate; /* its listeners are those to make in the jail; any for IPv6 may prove impossible */
    bool redirects;    /* nftables catches every TCP port */
    Ports closed;      /* no rule could let these out, so the kernel refuses them at connect */
    PortPairs published;
} NetworkDetails;

const char *network_mode_name(NetworkMode mode);

/* The block list and its exceptions. */
Filter network_filter(const Policy *policy);
/* By the lists alone, whatever the mode, and without the built-in rules for addresses. */
NetDecision network_rule_for(const Plan *plan, const Target *target);

/* Of a finished plan with a gate: to publish if the host's port is free. The caller frees the items. */
PortPairs network_login_ports(const Plan *plan);

/* The parts of plan_network, for the modes that have a gate. */
void plan_network_ports(Plan *plan, NetworkDetails *details);
void plan_site_proxy(Plan *plan, GateSettings *gate);
/* Takes the host's proxy variables out of the jail, and if `use_gate` points programs at the gate's proxy. */
void plan_proxy_variables(Plan *plan, bool use_gate);
