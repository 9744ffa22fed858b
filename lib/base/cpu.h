/*
 * In a virtual machine the kernel often queues a process that we start or wake behind us, although another CPU is idle.
 * These let the two work at once, which saves a launch over a millisecond. They are only hints, so failures are
 * ignored.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>

typedef struct {
    pid_t pid;
    cpu_set_t allowed;
    bool is_active;
} CpuHint;

/* Keeps that process of ours, or with 0 this one, off the CPU that we are running on. */
CpuHint cpu_hint_begin(pid_t pid);
/* Gives it back every CPU that we may use. It stays where it is. */
void cpu_hint_end(const CpuHint *hint);
