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
} Held;

/* A handler gives the call's result, -errno, or this. */
#define GO_AHEAD LONG_MIN
long or_errno(long result);

/* caller.c. False, NULL or -1 with errno. */
bool caller_read(const Held *call, uint64_t address, void *out, size_t size);
bool caller_write(const Held *call, uint64_t address, const void *bytes, size_t size);
char *caller_text(const Held *call, uint64_t address);
int caller_descriptor(const Held *call, uint64_t number);
/* With O_PATH, from the caller's directory `dir` or AT_FDCWD. */
int caller_open(const Held *call, int dir, const char *path, bool follow);
/* By the spec's grants; none for a file that we cannot reach by its name. */
uint32_t rights_to(const Held *call, int fd);

/* patience.c: while it ticks, a wait on that socket ends with EINTR, to be resumed if the caller would still wait. */
bool ticks_start(int socket);
void ticks_stop(const bool *started);
#define TICKING __attribute__((cleanup(ticks_stop), unused))
bool caller_would_wait(const Held *call);

/* sockets.c */
typedef struct {
    struct sockaddr_storage address;
    socklen_t size;
    int file; /* keeps a Unix socket's file from being swapped; the user closes it */
} Destination;

/* Reads an address, and makes it one that may be used on `socket`. 0 or -errno. */
long vet_destination(const Held *call, int socket, uint64_t address, uint64_t size, Destination *to);
long broker_connect(const Held *call);
long broker_listen(const Held *call);

/* messages.c */
long broker_sendto(const Held *call);
long broker_sendmsg(const Held *call);
long broker_sendmmsg(const Held *call);

/* metadata.c: -ENOSYS for a call that is not its own. */
long broker_metadata(const Held *call);
long broker_open_terminal(const Held *call);

/* processes.c */
long broker_kill(const Held *call);
long broker_process_call(const Held *call);
long broker_priority(const Held *call);
long broker_set_owner(const Held *call);
long broker_note_program(const Held *call);
