/*
 * Between slurm-stub and the chaperon: one connection for each command, carrying frames that start with their kind.
 *
 *     stub      CALL, with descriptors 0 to 2
 *     chaperon  any number of READ, OPEN, LOCATE and PIPE; the stub does each inside the jail and sends an ANSWER
 *     chaperon  RELAY, if the command wants signals; the stub then sends a SIGNAL for each that it gets
 *     chaperon  RUN, for salloc; the stub runs the command inside the jail and sends an ANSWER
 *     chaperon  EXIT
 */
#pragma once

#include <inttypes.h>
#include <sys/resource.h>

#include "base/wire.h"
#include "state/places.h"

#define SLURM_SOCKET_NAME "slurm"

enum {
    SLURM_PROTOCOL = 1,
    SLURM_FILE_MAX = 8 * 1024 * 1024,
    SLURM_FRAME_MAX = SLURM_FILE_MAX + 1024,
};

typedef enum {
    SLURM_CALL = 1,
    SLURM_READ,   /* the file's bytes; an empty path is standard input */
    SLURM_OPEN,   /* the number is open()'s flags; a descriptor */
    SLURM_LOCATE, /* the number is access()'s mode; the path without symlinks. For W_OK it need not exist yet */
    SLURM_ANSWER, /* the number is 0 or an errno */
    SLURM_RELAY,
    SLURM_SIGNAL,
    SLURM_RUN,  /* variables to set and a command, as two lists; the number in the answer is its wait status */
    SLURM_EXIT, /* the number is a wait status */
    SLURM_PIPE, /* a command to start, as a list, and its stdin; a descriptor from which to read its output */
} SlurmKind;

/* A file's size and time in nanoseconds, by which a task of srun --bcast knows the program that was submitted. */
#define BCAST_STAMP "%" PRIu64 ":%" PRIu64

/* The soft limits that Slurm is to pass on to a job. */
enum { SLURM_LIMIT_COUNT = 4 };
extern const int slurm_limits[SLURM_LIMIT_COUNT];

/* The signals that srun acts on. */
bool slurm_relays(int signal_number);

typedef struct {
    char *command;
    Strings arguments;
    Strings env;
    char *dir;
    uint32_t umask;
    uint64_t limits[SLURM_LIMIT_COUNT];
} SlurmCall;

void slurm_call_encode(const SlurmCall *call, Buf *out);
/* Free the call also after a failure. */
bool slurm_call_decode(const void *bytes, size_t size, SlurmCall *call);
void slurm_call_free(SlurmCall *call);

/* Every frame but the call. */
typedef struct {
    uint32_t kind;
    uint32_t number;
    Buf bytes;
    int fd; /* -1 for none */
} SlurmNote;

bool slurm_note_send(int socket, const SlurmNote *note, int64_t deadline);
/* Free the note also after a failure. */
bool slurm_note_receive(int socket, SlurmNote *note, int64_t deadline);
void slurm_note_free(SlurmNote *note);
#define AUTO_NOTE __attribute__((cleanup(slurm_note_free)))
