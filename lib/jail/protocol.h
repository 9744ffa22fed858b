/* The protocol between the launcher and `enter`. Both come from the same installation, so it has no version. */
#pragma once

#include "base/wire.h"
#include "net/listener.h"
#include "seccomp/needs.h"

/* The descriptors that the back end passes through to `enter`. */
enum { JAIL_CONTROL_FD = 3, JAIL_SPEC_FD, JAIL_ENV_FD, JAIL_NETWORK_FD, JAIL_FIRST_FREE_FD };

/* Each frame is a type, a number and a text. Sessions rely on these numbers, so add types just before the last. */
typedef enum {
    JAIL_READY,     /* from `enter`: confinement is verified; carries the mount namespace and root directory */
    JAIL_STOPPED,   /* from `enter`: the command stopped on this signal, and the whole jail is now stopped */
    JAIL_ENDED,     /* from `enter`: the wait status and "CPU_MS PEAK_BYTES"; all processes have exited */
    JAIL_EXECUTED,  /* from `enter`: the path of a program being executed */
    JAIL_NESTING,   /* from `enter`: the jail is about to make its first user namespace */
    JAIL_LEFTOVERS, /* from `enter`: the names of the work that the command left running, which is about to be killed */
    JAIL_LOOKED,    /* from `enter`: LOOKED_ flags, and a path without symlinks that the jail has asked for */
    JAIL_DESCRIPTOR, /* carries the descriptor for this number; any text is a read-only mount to open instead */
    JAIL_GO,
    JAIL_SIGNAL,
    JAIL_CONTINUE,
    JAIL_SESSION,        /* carries a connection of `agent-sandbox-ctl exec`, which is to have this number */
    JAIL_SESSION_ENDED,  /* from `enter`: a session's wait status, and its number as the text */
    JAIL_SESSION_FAILED, /* an errno or a text, in place of any answer on a session's connection */
    JAIL_TERMINAL,
    JAIL_TERMINATE, /* send this signal to every process */
} JailMessage;

/*
 * `agent-sandbox-ctl exec` connects to this socket in the run's directory, and sends the same frames. The launcher
 * reads the first, and `enter` the rest. Both sides may be of different versions, so the name changes with the
 * protocol.
 *
 *     JAIL_SESSION, with the command for the log        -> JAIL_READY
 *     JAIL_TERMINAL, if it wants one                    -> JAIL_TERMINAL, with the master and the slave
 *     JAIL_GO, with SESSION_FDS descriptors, and then any JAIL_SIGNAL -> JAIL_ENDED
 */
#define SESSION_SOCKET_NAME "exec-v1"
/* After the three standard descriptors comes a file with the command's words. It is empty for the shell. */
enum { SESSION_COMMAND = 3, SESSION_FDS };

/*
 * With PIDS_JOINED, `enter` runs one more command in a running jail, as a descendant of its caller. It gets the jail's
 * spec and variables on the usual descriptors, and sends the launcher JAIL_READY, its news and JAIL_ENDED on
 * JAIL_CONTROL_FD. The caller sends the command's descriptors and JAIL_GO on JOIN_CALLER_FD, and keeps that open.
 * `enter` exits as the command does.
 */
enum { JOIN_CALLER_FD = JAIL_NETWORK_FD, JOIN_FIRST_HANDLE_FD };
/* The jail's root directory and namespaces, in the order in which they are passed. */
typedef enum {
    HANDLE_ROOT,
    HANDLE_USER,
    HANDLE_NET,
    HANDLE_IPC,
    HANDLE_UTS,
    HANDLE_PID,
    HANDLE_MOUNTS,
    HANDLE_COUNT
} JailHandle;
/* Their names in /proc/PID. */
extern const char *const jail_handle_names[HANDLE_COUNT];

enum { JAIL_FRAME_MAX = 8192 };
enum { LOOKED_TO_WRITE = 1, LOOKED_AND_FOUND = 2 };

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

/* A mount as it must look from inside. The back end mounts by path, and another jail could swap a path meanwhile. */
typedef struct {
    const char *path;
    uint64_t device, inode;
    bool same; /* whether the path must be this file, or must not be */
    bool read_only;
} MountCheck;

typedef enum {
    PIDS_AS_INIT,    /* enter is the first process of a PID namespace */
    PIDS_BELOW_INIT, /* the back end's process is PID 1, and exits with enter; "pid" is in outer_namespaces */
    PIDS_JOINED,     /* enter has joined a running jail's namespace; "pid" is in outer_namespaces */
    PIDS_SHARED,     /* there is no PID namespace: the jail is the descendants of enter */
} PidSpace;

/* The deepest grant above a path applies. A grant of only MAY_LIST adds no rule, but keeps its parents listable. */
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
    bool names_leftovers;
    bool takes_sessions; /* of `agent-sandbox-ctl exec` */
    uint64_t max_processes;
    Strings outer_namespaces; /* "mnt:[4026531841]" for each that must differ inside */
    LIST(MountCheck) checks;
    uint32_t handled, scopes; /* what Landlock is to govern */
    Grants grants;            /* parents first */
    uint32_t needs;
    /*
     * With NEED_PROXY, connections to `port` on the loopback are redirected to the gate's `far_port`. Otherwise the
     * back end has made the network namespace, and `enter` sends a socket for each listener on JAIL_NETWORK_FD.
     */
    Listeners listeners;
    Ports closed;            /* in the open network, NEED_SOCKETS refuses these on every host */
    const char *nscd_socket; /* with NEED_SOCKETS, where connections to NSCD_SOCKET go instead; or empty */
    Buf filters;             /* seccomp programs, each as put_bytes writes it; the filter for `needs` is first */
} JailSpec;

void spec_encode(const JailSpec *spec, Buf *out);
bool spec_decode(const Buf *bytes, JailSpec *spec);
