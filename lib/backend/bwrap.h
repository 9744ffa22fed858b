/* The bubblewrap back end. It uses only the options of version 0.4.0. */
#pragma once

#include "base/process.h"
#include "plan/view.h"

typedef struct {
    bool private_ipc, private_network;
    bool restore_ids; /* it is started in a user namespace of ours */
} BwrapShape;

/* The namespace options, shared with `probe` so that it tries what a launch will do. */
void bwrap_namespaces(BwrapShape shape, Strings *arguments);

typedef struct {
    const View *view;
    const char *empty_file;
    const char *data_dir; /* holds the content of each OP_COVER_DATA, named by its index */
    int first_fd;         /* the number that the first of `files` will have in bwrap */
    Descriptors files;    /* filled in */
} BwrapMounts;

/* Operations with in_own_dir that need no mount are left to the caller. */
void bwrap_mounts(BwrapMounts *mounts, Strings *arguments);

#define APPARMOR_MEND                                                                                                  \
    "AppArmor restricts user namespaces here; ask your admin to install the profile in share/agent-sandbox/apparmor"

/* What to do about a failure, from what bwrap printed. */
const char *bwrap_mend(const char *output);
