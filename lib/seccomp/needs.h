/* What a seccomp filter must do because no namespace or Landlock rule does it on this host. */
#pragma once

enum {
    /* These refuse calls. */
    NEED_NO_INTERNET = 1 << 0,
    NEED_NO_UNIX_SOCKETS = 1 << 1, /* but for connected pairs */
    NEED_NO_IPC = 1 << 2,
    NEED_KEEP_AFFINITY = 1 << 10,
    NEED_KEEP_CGROUP = 1 << 11,
    /* These hand calls to the syscall supervisor in `enter`. */
    NEED_SOCKETS = 1 << 3, /* only the jail's own Unix sockets, and granted ones */
    NEED_PROXY = 1 << 4,   /* TCP only to the gate and to the jail's own servers; needs NEED_SOCKETS */
    NEED_EXEC = 1 << 9,    /* only to be logged */
    /* These do too, and without NEED_SUPERVISOR refuse them. */
    NEED_METADATA = 1 << 5,
    NEED_TRUNCATE = 1 << 6,
    NEED_SCHEDULING = 1 << 7, /* of other processes, and their limits */
    NEED_SIGNALS = 1 << 8,

    NEED_SUPERVISOR = 1 << 15,
};
