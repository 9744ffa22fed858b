/* Seccomp user notifications and related calls. The definitions are written out because older headers lack them. */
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

/* From Linux 6.6 on, has the caller hand its CPU straight to the thread that answers. */
void notify_hurry(int listener);

/* All give false or -1 with errno. */
bool notify_receive(int listener, Notification *notification);
/* Whether the caller is still waiting, which proves that its process id has not been reused. */
bool notify_is_pending(int listener, uint64_t id);
/* `result` is a value or -errno. */
bool notify_answer(int listener, uint64_t id, long result);
/* Lets the kernel run the original call. Safe only if the decision used nothing that the jail can change meanwhile. */
bool notify_go_ahead(int listener, uint64_t id);
/* Gives the caller a copy of `fd`, and returns its number there. */
int notify_give(int listener, uint64_t id, int fd, int open_flags);

/* Returns a close-on-exec copy of the thread's descriptor `fd`. */
int copy_descriptor_of(pid_t thread, int fd);
/* The process that a thread belongs to, or 0. */
pid_t process_of(pid_t thread);
