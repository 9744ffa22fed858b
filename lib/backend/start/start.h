/* The launcher's half of each back end: how to run it. */
#pragma once

#include "backend/backend.h"
#include "base/process.h"

typedef struct {
    const char *file;  /* a host file that the caller opened for reading, */
    const char *mount; /* and the mount point in JAIL_RUN_DIR where it is to show read-only */
} InheritedFile;

/* The launcher runs `argv` with the path of `enter` added. Descriptors 0 to 6 must be passed through. */
typedef struct {
    const JailShape *shape;
    const Translation *translation;
    const char *terminal; /* the caller's, or NULL */
    LIST(InheritedFile) inherited;
    int first_fd;      /* the number that the first of `files` will have */
    Descriptors files; /* to fill in; closed once the back end has started */
    Strings argv;      /* to fill in: the program and its options; it gets an empty environment */
    JailSpec *spec;    /* to complete with what enter must check or grant */
} BackendStart;

typedef struct {
    const Backend *backend;
    /* Once the run's directory has been made. May be called again after a failed start. */
    void (*start)(BackendStart *start);
    /* In the child that becomes the back end. May be NULL. */
    void (*prepare)(const JailShape *shape);
    /* What to do about a failed start, from what it printed. */
    const char *(*fix)(const char *output);
} Starter;

extern const Starter bwrap_starter, firejail_starter, landlock_starter;
const Starter *starter_of(const Backend *backend);

/* For `start`, where there are namespaces: enter is to find its own of that kind ("mnt", "pid", "ipc", "net"). */
void backend_expect_namespace(JailSpec *spec, const char *kind);
/* And the host's file at `path` if `same`, else anything but that. Dies if it has gone since the Plan was made. */
void backend_expect_file(JailSpec *spec, const char *path, bool same, bool is_dir, bool read_only);
