/*
 * The broker: threads of `enter` that answer the calls which the duties' filter holds up. Another thread of the caller
 * can change its memory and descriptors at any time, so whatever depends on those is done here, on our own copies.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "host/notify.h"
#include "jail/protocol.h"

typedef struct {
    const JailSpec *spec;
    int listener;
    uint64_t id;
    pid_t thread;
    int number;
    uint64_t arguments[6];
} Syscall;

/* A handler gives the call's result, -errno, or this. */
#define GO_AHEAD LONG_MIN
long or_errno(long result);

/* caller.c. False, NULL or -1 with errno. */
bool caller_read(const Syscall *call, uint64_t address, void *out, size_t size);
bool caller_write(const Syscall *call, uint64_t address, const void *bytes, size_t size);
char *caller_text(const Syscall *call, uint64_t address);
int caller_descriptor(const Syscall *call, uint64_t number);
/* With O_PATH, from the caller's directory `dir` or AT_FDCWD. */
int caller_open(const Syscall *call, int dir, const char *path, bool follow);
/* By the spec's grants; none for a file that we cannot reach by its name. */
uint32_t rights_to(const Syscall *call, int fd);

/* patience.c: while it ticks, a wait on that socket ends with EINTR, to be resumed if the caller would still wait. */
bool interruptible_wait_begin(int socket);
void interruptible_wait_end(const bool *started);
#define AUTO_END_WAIT __attribute__((cleanup(interruptible_wait_end), unused))
bool caller_would_wait(const Syscall *call);

/* sockets.c */
typedef struct {
    struct sockaddr_storage address;
    socklen_t size;
    int file; /* keeps a Unix socket's file from being swapped; the user closes it */
} Destination;

/* Reads an address, and makes it one that may be used on `socket`. 0 or -errno. */
long vet_destination(const Syscall *call, int socket, uint64_t address, uint64_t size, Destination *to);
long supervise_connect(const Syscall *call);
long supervise_listen(const Syscall *call);

/* messages.c */
long supervise_sendto(const Syscall *call);
long supervise_sendmsg(const Syscall *call);
long supervise_sendmmsg(const Syscall *call);

/* metadata.c: -ENOSYS for a call that is not its own. */
long supervise_metadata(const Syscall *call);
long supervise_open_terminal(const Syscall *call);

/* processes.c */
long supervise_kill(const Syscall *call);
long supervise_process_call(const Syscall *call);
long supervise_priority(const Syscall *call);
long supervise_set_owner(const Syscall *call);
long supervise_exec(const Syscall *call);
