/* The bubblewrap back end. It uses only the options of version 0.4.0. */
#pragma once

#include "base/text.h"

typedef struct {
    bool private_ipc, private_network;
    bool restore_ids; /* bwrap is started in a user namespace that we made */
    bool shows_cgroup;
} BwrapShape;

/* The namespace options, shared with `probe` so that it tries what a launch will do. */
void bwrap_namespaces(BwrapShape shape, Strings *arguments);

#define APPARMOR_FIX                                                                                                   \
    "AppArmor restricts user namespaces here; ask your admin to install the profile in share/agent-sandbox/apparmor"

/* Returns advice for a failure, based on bwrap's output. */
const char *bwrap_fix(const char *output);
