/* The bubblewrap back end. It uses only the options of version 0.4.0. */
#pragma once

#include "base/text.h"

typedef struct {
    bool private_ipc, private_network;
    bool restore_ids; /* it is started in a user namespace of ours */
} BwrapShape;

/* The namespace options, shared with `probe` so that it tries what a launch will do. */
void bwrap_namespaces(BwrapShape shape, Strings *arguments);

#define APPARMOR_FIX                                                                                                   \
    "AppArmor restricts user namespaces here; ask your admin to install the profile in share/agent-sandbox/apparmor"

/* What to do about a failure, from what bwrap printed. */
const char *bwrap_fix(const char *output);
