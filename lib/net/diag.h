/* Who is behind a socket in our network namespace, as the kernel's sock_diag tells. False with errno if it does not. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

typedef LIST(uint32_t) Inodes;

/* Each appends the sockets that would answer there. An abstract `name` begins with its NUL. */
bool diag_servers_at_file(const struct stat *file, Inodes *found);
bool diag_servers_at_name(const char *name, size_t size, Inodes *found);
bool diag_servers_at_port(uint16_t port, Inodes *found);

/* Whether the other end of a TCP connection on the loopback is this user's. */
bool peer_is_this_user(int socket);
