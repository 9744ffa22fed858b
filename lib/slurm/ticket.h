/*
 * A ticket holds everything that a job needs on its node. It is a private file in the state directory. Slurm is given
 * its name. What else Slurm gets of the user's script, arguments and environment is only for the site's filters to
 * read.
 */
#pragma once

#include <time.h>

#include "base/wire.h"

/* Prefixes of tickets' names. Only a batch job's ticket on this cluster can be matched to a job in the queue. */
#define TICKET_OF_BATCH "batch-"
#define TICKET_OF_OTHER "other-"

/* Beside a batch job's ticket: the script that Slurm is given, and the files that Slurm writes its own lines to. */
#define TICKET_SCRIPT ".sh"
#define TICKET_OUTPUT ".out"
#define TICKET_ERROR ".err"
/*
 * Slurm fails a job without a word if it cannot make those files. So until a job has shown that nodes can write there,
 * it gets these links to /dev/ptmx instead, followed by the user's name. See spool.c.
 */
#define TICKET_FIRST_OUTPUT ".out-"
#define TICKET_FIRST_ERROR ".err-"
/* With them: a link to the job's id, and one to the file that the job makes as that proof. */
#define TICKET_ID ".id"
#define TICKET_PROOF ".proof"
/* What Slurm gives for %a in a job that is not one task of an array. */
#define NO_ARRAY_TASK "4294967294"
/* Beside a step's ticket: the name of a node on which a task could not enter its jail. */
#define TICKET_ABORTED ".stranded"

/* As a stream: stderr goes where stdout does. A number keeps the stream for that task alone. */
#define STREAM_WITH_OUTPUT "&1"

/* The name of the step that keeps a job's jails on the nodes where nothing else of the job lasts as long as it. */
#define HOLDER_STEP_NAME "agent-sandbox"

/* The file among the tickets that says why Slurm has refused a job's holder step. The caller frees. */
char *holder_refusal_path(const char *ticket_dir, const char *job, const char *jail);

/* How a task comes by the job's jail on its node. */
typedef enum {
    JAIL_IF_THERE, /* it joins the jail if that exists. Otherwise its step gets a jail of its own */
    JAIL_BUILDS,   /* its step lasts as long as the job, and so keeps the jail */
    JAIL_AWAITS,   /* the holder step keeps the jail, and may still be starting */
    JAIL_NEEDED,   /* it joins the jail if that exists, and otherwise fails */
} JailRole;

/* The job spec. The chaperon fills it in, so it is trusted and is used outside the jail. */
typedef struct {
    Buf policy;
    char *session;
    char *ledger;      /* the ledger in which the job records itself, if the chaperon cannot; else empty */
    char *last_resort; /* a pattern without symlinks, for a file that says why no jail could be built; or empty */
    Strings toolchain_env;
    Strings routes;    /* as in a JobContext */
    Strings key_names; /* of the variables that wait beside the ticket; see keys.h */
    char *jail; /* steps of a job share a jail if this is the same, which it is if their policies and drafts are */
    Strings earlier_jails; /* if there is no such jail, the step may join one of these */
    JailRole role;
    const char *draft; /* as in a Site */
    Strings shown;     /* the variables that Slurm was given for the site's filters, and our search paths */
} JobSpec;

/* What listings show in place of our own file names. */
typedef struct {
    char *command;
    char *job_name;
    char *streams[3]; /* absolute patterns for descriptors 0 to 2; empty to keep what Slurm gave */
} Label;

void label_encode(const Label *label, Buf *out);
void label_decode(Reader *in, Label *label);
void label_free(Label *label);

/* The jail supplies the payload, so it is untrusted and is acted on only inside the job's jail. */
typedef struct {
    Label label;
    bool batch;
    bool append;
    bool login; /* `env` goes on top of a login shell's environment */
    uint32_t umask;
    char *dir;
    Strings env;
    Strings command; /* of a batch job, only the arguments */
    Buf script;      /* of a step, the file of --multi-prog; else empty */
} Payload;

typedef struct {
    JobSpec spec;
    Payload payload;
} Ticket;

void payload_encode(const Payload *payload, Buf *out);
void payload_decode(Reader *in, Payload *payload);

/* All three give false with errno. `made` is when the ticket was written. */
bool ticket_write(const char *path, const Ticket *ticket);
bool ticket_read(const char *path, Ticket *ticket, struct timespec *made);
bool ticket_read_label(const char *path, Label *label);
