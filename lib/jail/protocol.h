/* What the launcher and `enter` say to each other. Both are of one installation, so there is no version. */
#pragma once

#include "base/wire.h"
#include "net/listener.h"
#include "seccomp/needs.h"

/* The descriptors that the back end passes through to `enter`. */
enum { JAIL_CONTROL_FD = 3, JAIL_SPEC_FD, JAIL_ENV_FD, JAIL_NETWORK_FD, JAIL_FIRST_FREE_FD };

/* Each frame on the control socket is a type, a number and a text. */
typedef enum {
    JAIL_READY,      /* from inside, with the mount namespace and the root directory: confinement holds */
    JAIL_STOPPED,    /* from inside: the command stopped by that signal, and everything else has been stopped too */
    JAIL_ENDED,      /* from inside: the command's wait status, and "CPU_MS PEAK_BYTES"; all else has ended too */
    JAIL_EXECUTED,   /* from inside: the path of a program */
    JAIL_DESCRIPTOR, /* with the descriptor for that number; a text names a read-only mount to open instead */
    JAIL_GO,
    JAIL_SIGNAL,
    JAIL_CONTINUE,
    JAIL_TERMINATE, /* that signal for every process */
} JailMessage;

enum { JAIL_FRAME_MAX = 8192 };

bool jail_send(int socket, JailMessage type, int number, const char *text, const int *fds, size_t fd_count);

typedef struct {
    JailMessage type;
    int number;
    char *text;
    Frame frame;
} JailReceived;

bool jail_receive(int socket, JailReceived *received, int64_t deadline);
void jail_received_free(JailReceived *received);
#define AUTO_RECEIVED __attribute__((cleanup(jail_received_free)))

/* A mount as it must look from inside. The back end goes by names, which a racing jail could change. */
typedef struct {
    const char *path;
    uint64_t device, inode;
    bool same; /* it is that file; otherwise it is anything but that file */
    bool read_only;
} MountCheck;

typedef enum {
    PIDS_AS_INIT,    /* enter is the first process of a PID namespace */
    PIDS_BELOW_INIT, /* the back end's own process is, and ends with enter; "pid" is among outer_namespaces */
    PIDS_SHARED,     /* there is no such namespace: the jail is all that descends from enter */
} PidSpace;

/* The deepest one decides. One with MAY_LIST alone grants nothing, but lets the directories above it be listed. */
typedef struct {
    const char *path;
    uint32_t rights; /* of kernel/landlock.h */
} Grant;
typedef LIST(Grant) Grants;

typedef struct {
    PidSpace pids;
    Strings command;
    const char *dir;
    uint64_t blocked, ignored; /* the caller's signals, bit N-1 for signal N */
    bool own_group;            /* there is no terminal to share, so the command gets its own process group */
    uint64_t max_processes;
    Strings outer_namespaces; /* "mnt:[4026531841]" for each that must differ inside */
    LIST(MountCheck) checks;
    uint32_t handled, scopes; /* what Landlock is to govern */
    Grants grants;            /* parents first */
    uint32_t needs;
    /*
     * With NEED_PROXY, `port` on the loopback leads to the gate's `far_port`. Without, the back end has made the
     * network namespace, and a socket for each of these is to be sent on JAIL_NETWORK_FD.
     */
    Listeners listeners;
    Buf filters; /* seccomp programs, each as put_bytes writes it; that of the needs comes first */
} JailSpec;

void spec_encode(const JailSpec *spec, Buf *out);
bool spec_decode(const Buf *bytes, JailSpec *spec);
