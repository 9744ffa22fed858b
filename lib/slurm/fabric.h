/* Puts a jail on its session's fabric: decides what it may reach there, and starts and stops libexec/fabric for it. */
#pragma once

#include <sys/types.h>

#include "base/wire.h"
#include "net/rule.h"
#include "policy/policy.h"
#include "slurm/roster.h"

/* The relay's descriptors, after the settings and the log. The first is a socket on which it reports its start. */
enum { FABRIC_LIFELINE_FD = 5, FABRIC_NETWORK_FD, FABRIC_ENTRANCE_FD };
#define FABRIC_PUBLISH_OPTION "--publish"

/* The longest that a relay goes on delivering what its jail has sent, after that jail has ended. */
enum { FABRIC_DRAIN_MS = 300000 };

typedef struct {
    char *roster;
    Member self;
    Contact contact;
    bool joins;          /* false if only JOB_PORTS cross */
    bool needs_link;     /* a job of several nodes, whose MPI needs an interface besides loopback */
    bool is_filtered;    /* the gate is the jail's name server, and every address is routed to it */
    bool is_published;   /* --publish may lead here */
    uint64_t circle;     /* jails of different jobs may talk only if this is the same in both, and not 0 */
    bool answers_names;  /* the gate would not resolve a node's name, */
    Strings gate_names;  /* unless one of these rules covers it */
    PortPairs job_ports; /* `host` is the port in a job, `jail` in the jail that the user started */
} FabricSettings;

/* Whether the policy asks for the fabric. */
bool policy_has_fabric(const Policy *policy);
/* `node` is Slurm's name for this host. */
FabricSettings fabric_settings(const Policy *policy, const char *session, uint32_t job, uint32_t address,
                               const char *node);
bool fabric_settings_get(const Buf *bytes, FabricSettings *settings);

typedef struct {
    pid_t pid; /* 0 if none was started */
    int lifeline;
    char *file; /* in the roster */
} FabricRelay;

/* Starts the relay for that network namespace, waits until it is ready, and lists it. `log` may be -1. */
bool fabric_join(FabricSettings *settings, int network, int log, FabricRelay *relay, Error *error);
/* Takes it off the roster, and waits until it has delivered what the jail sent. The caller reaps it. */
void fabric_leave(FabricRelay *relay);
