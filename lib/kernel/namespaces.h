/* Namespaces and mounts of our own. The mount calls are Linux 5.12's, written out because older headers lack them. */
#pragma once

#include "base/message.h"

/*
 * Moves this process into a new user namespace with the same ids, and into the new namespaces in `others`
 * (CLONE_NEW...).
 */
bool user_namespace_enter(int others, Error *error);

/* Whether that descriptor is of a network namespace other than ours. False for -1. */
bool is_other_network(int network);

enum { BIND_READ_ONLY = 1, BIND_NO_DEVICES = 4, BIND_LINK_ITSELF = 1 << 29, BIND_NO_LATER_MOUNTS = 1 << 30 };
/* Mounts `source` with all beneath it on the open `target`, never with setuid. False with errno. */
bool mount_bind(const char *source, int target, unsigned flags);
/* A copy of the mount at the open `place`, with its flags, which is attached nowhere; or -1 with errno. */
int mount_clone(int place, bool with_all_beneath);
bool mount_attach(int tree, int target);
/* Affects only this mount, not those beneath it. */
bool mount_make_read_only(int mount);
