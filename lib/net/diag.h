/* Asks the kernel's sock_diag about the sockets in our network namespace. These return false with errno on failure. */
#pragma once

#include <sys/stat.h>

#include "base/text.h"

typedef LIST(uint32_t) Inodes;

/* Each appends the inodes of the servers at that address. An abstract `name` includes its leading NUL. */
bool diag_servers_at_file(const struct stat *file, Inodes *found);
bool diag_servers_at_name(const char *name, size_t size, Inodes *found);
bool diag_servers_at_port(uint16_t port, Inodes *found);

/* Whether the other end of a TCP connection on the loopback is this user's. */
bool peer_is_this_user(int socket);
