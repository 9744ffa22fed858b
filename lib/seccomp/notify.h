/* Seccomp's notifications, and what it takes to act on one. Written out here because older headers lack them. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t id;
    uint32_t thread, flags;
    struct seccomp_data call;
} Notification;

/* Loads a compiled filter. Gives 0, or with `listens` the descriptor for its notifications; -1 with errno. */
int filter_load(const void *program, size_t size, bool listens);

/* All give false or -1 with errno. */
bool notify_receive(int listener, Notification *notification);
/* Whether the caller still waits, so that its id has not gone to another process. */
bool notify_is_pending(int listener, uint64_t id);
/* `result` is a value or -errno. */
bool notify_answer(int listener, uint64_t id, long result);
/* Lets the kernel make the call. Safe only if the decision rested on nothing that the jail can change meanwhile. */
bool notify_go_ahead(int listener, uint64_t id);
/* Gives the caller a copy of `fd`, and returns its number there. */
int notify_give(int listener, uint64_t id, int fd, int open_flags);

/* A close-on-exec copy of a descriptor of that thread's. */
int copy_descriptor_of(pid_t thread, int fd);
/* The process that a thread belongs to, or 0. */
pid_t process_of(pid_t thread);
