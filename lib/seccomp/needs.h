/* What a seccomp filter must do because no namespace or Landlock rule does it on this host. */
#pragma once

enum {
    /* These refuse calls. */
    DUTY_NO_INTERNET = 1 << 0,
    DUTY_NO_UNIX_SOCKETS = 1 << 1, /* but for connected pairs */
    DUTY_NO_IPC = 1 << 2,
    DUTY_KEEP_AFFINITY = 1 << 10,
    DUTY_KEEP_CGROUP = 1 << 11,
    /* These hand calls to the broker in `enter`. */
    DUTY_SOCKETS = 1 << 3, /* only the jail's own Unix sockets, and granted ones */
    DUTY_PROXY = 1 << 4,   /* TCP only to the gate and to the jail's own servers; needs DUTY_SOCKETS */
    DUTY_EXEC = 1 << 9,    /* only to be logged */
    /* These do too, and without DUTY_BROKER refuse them. */
    DUTY_METADATA = 1 << 5,
    DUTY_TRUNCATE = 1 << 6,
    DUTY_SCHEDULING = 1 << 7, /* of other processes, and their limits */
    DUTY_SIGNALS = 1 << 8,

    DUTY_BROKER = 1 << 15,
};
