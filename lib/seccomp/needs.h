/*
 * Flags for the restrictions that seccomp must enforce because no namespace or Landlock rule enforces them on this
 * host.
 */
#pragma once

enum {
    /* With these flags, the filter blocks the calls itself. */
    NEED_NO_INTERNET = 1 << 0,
    NEED_NO_UNIX_SOCKETS = 1 << 1, /* except connected socket pairs */
    NEED_NO_IPC = 1 << 2,
    NEED_KEEP_AFFINITY = 1 << 10,
    NEED_KEEP_CGROUP = 1 << 11,
    /* With these flags, the filter passes the calls to the syscall supervisor in `enter`. */
    NEED_SOCKETS = 1 << 3,  /* only the jail's own Unix sockets, and granted ones */
    NEED_PROXY = 1 << 4,    /* TCP only to the gate and to the jail's own servers; requires NEED_SOCKETS */
    NEED_EXEC = 1 << 9,     /* only to log the program */
    NEED_NESTING = 1 << 12, /* only to note that the jail has made a user namespace */
    NEED_LEARN = 1 << 13,   /* only to note the paths that it looks for */
    /* These calls also go to the syscall supervisor if NEED_SUPERVISOR is set, and otherwise fail with EPERM. */
    NEED_METADATA = 1 << 5,
    NEED_TRUNCATE = 1 << 6,
    NEED_SCHEDULING = 1 << 7, /* other processes' scheduling and resource limits */
    NEED_SIGNALS = 1 << 8,

    NEED_SUPERVISOR = 1 << 15,

    /* With no other flags than these, nothing is refused, and so 32-bit programs can run. */
    NEEDS_THAT_ONLY_WATCH = NEED_NESTING | NEED_LEARN | NEED_SUPERVISOR,
};

/*
 * Where the supervisor reads its callers' memory, PR_SET_DUMPABLE does nothing, unless this is the call's next
 * argument. That only keeps programs such as ssh-agent working: the supervisor refuses a caller that it cannot read.
 */
enum { DUMPABLE_IN_EARNEST = 0x64756d70 };
