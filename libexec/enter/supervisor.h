/*
 * The syscall supervisor: threads of `enter` that answer seccomp notifications. It enforces what namespaces and
 * Landlock cannot enforce on this host. The "caller" is the jailed thread whose system call is suspended.
 *
 * Another thread of the caller can change its memory and descriptors after we have checked them. So when a decision
 * depends on those, the supervisor copies them, checks the copies, and makes the system call itself.
 */
#pragma once

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>

#include "jail/protocol.h"
#include "seccomp/notify.h"

typedef struct {
    const JailSpec *spec;
    int listener;
    uint64_t id;
    pid_t thread;
    int number;
    bool is_32_bit;
    uint64_t arguments[6];
} Syscall;

/* A handler returns the call's result, or -errno, or GO_AHEAD to let the kernel run the original call. */
#define GO_AHEAD LONG_MIN
long or_errno(long result);

/* caller.c. On failure these return false, NULL or -1, and set errno. */
bool caller_read(const Syscall *call, uint64_t address, void *out, size_t size);
bool caller_write(const Syscall *call, uint64_t address, const void *bytes, size_t size);
char *caller_text(const Syscall *call, uint64_t address);
int caller_descriptor(const Syscall *call, uint64_t number);
/* Opens a path with O_PATH as the caller would see it. `dir` is one of the caller's descriptors, or AT_FDCWD. */
int caller_open(const Syscall *call, int dir, const char *path, bool follow);
/* The rights that the jail's grants give on this file. A file that we cannot reach by its name has none. */
uint32_t rights_to(const Syscall *call, int fd);

/*
 * interruptible_wait.c. Between begin and end, a timer makes a blocking call on the socket fail with EINTR at regular
 * intervals. The handler retries if caller_would_wait says that the caller has no signal pending.
 */
bool interruptible_wait_begin(int socket);
void interruptible_wait_end(const bool *started);
#define AUTO_END_WAIT __attribute__((cleanup(interruptible_wait_end), unused))
bool caller_would_wait(const Syscall *call);

/* sockets.c */
typedef struct {
    struct sockaddr_storage address;
    socklen_t size;
    int file; /* pins a Unix socket's file, so that it cannot be swapped after the check; close it after use */
} Destination;

/* Copies the caller's address, checks that the jail may reach it, and rewrites it if needed. Returns 0 or -errno. */
long vet_destination(const Syscall *call, int socket, uint64_t address, uint64_t size, Destination *to);
long supervise_connect(const Syscall *call);
long supervise_listen(const Syscall *call);

/* messages.c */
long supervise_sendto(const Syscall *call);
long supervise_sendmsg(const Syscall *call);
long supervise_sendmmsg(const Syscall *call);

/* metadata.c. supervise_metadata returns -ENOSYS for a call that does not change metadata. */
long supervise_metadata(const Syscall *call);
long supervise_open_terminal(const Syscall *call);

/* lookups.c. False for a call that is not one of those that NEED_LEARN watches. */
bool note_lookups(const Syscall *call);

/* processes.c */
long supervise_kill(const Syscall *call);
long supervise_process_call(const Syscall *call);
long supervise_priority(const Syscall *call);
long supervise_set_owner(const Syscall *call);
long supervise_exec(const Syscall *call);
