/* The launcher's half of each back end: how to run it. */
#pragma once

#include "backend/backend.h"
#include "base/process.h"

typedef struct {
    const char *file;  /* a host file that the caller opened for reading */
    const char *mount; /* its read-only mount point in JAIL_RUN_DIR */
} InheritedFile;

/* The launcher runs `argv` with the path of `enter` added. Descriptors 0 to 6 must be passed through. */
typedef struct {
    const JailShape *shape;
    const Translation *translation;
    const char *terminal; /* the path of the caller's terminal, or NULL */
    LIST(InheritedFile) inherited;
    int first_fd;      /* the number that the first of `files` will have */
    Descriptors files; /* output: closed once the back end has started */
    Strings argv;      /* output: the program and its options; it gets an empty environment */
    JailSpec *spec;    /* output: the back end adds what `enter` must check or grant */
    bool leaves_gaps;  /* output: the launcher must mount some of the view's watches before the command starts */
} BackendStart;

typedef struct {
    const Backend *backend;
    /* Once the run's directory has been made. May be called again after a failed start. */
    void (*start)(BackendStart *start);
    /* In the child that becomes the back end. May be NULL. */
    void (*prepare)(const JailShape *shape);
    /* Returns advice for a failed start, based on the back end's output. */
    const char *(*fix)(const char *output);
} Starter;

extern const Starter bwrap_starter, firejail_starter, landlock_starter;
const Starter *starter_of(const Backend *backend);

/* For `start`: makes `enter` verify that it is in a new namespace of this kind ("mnt", "pid", "ipc" or "net"). */
void backend_expect_namespace(JailSpec *spec, const char *kind);
/*
 * For `start`: makes `enter` verify that `path` is the host's file (if `same`) or is not. With `same`, dies if the file
 * has disappeared since the Plan was made.
 */
void backend_expect_file(JailSpec *spec, const char *path, bool same, bool is_dir, bool read_only);
