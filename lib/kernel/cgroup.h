/* A cgroup for one run, made without privilege: in a delegated tree, or in a scope from the user's systemd. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { CGROUP_MEMORY, CGROUP_CPU, CGROUP_PIDS, CGROUP_COUNT } Controller;

typedef struct {
    char *dir; /* NULL if that controller limits nothing */
    int version;
} Cgroup;

typedef struct {
    Cgroup of[CGROUP_COUNT];
} Cgroups;

/* Limits are in bytes, thousandths of a CPU and tasks; 0 is none. `busctl` may be NULL. */
Cgroups cgroups_make(const char *run_id, const uint64_t limits[CGROUP_COUNT], const char *busctl);
/* Moves the calling process in. False with errno. */
bool cgroups_join(const Cgroups *groups);
void cgroups_remove(Cgroups *groups);

/* How often the limit has killed a process or refused a new one, and the most that was in use. 0 if not known. */
uint64_t cgroup_refusals(const Cgroups *groups, Controller which);
uint64_t cgroup_peak(const Cgroups *groups, Controller which);

/* scope.c: returns this process's cgroup for a version 1 controller, or its version 2 cgroup for "". NULL if none. */
char *own_cgroup(const char *controller);
/* Has the user's systemd move this process to a delegated scope, if it runs in that user's slice. */
void scope_enter(const char *run_id, const char *busctl);
