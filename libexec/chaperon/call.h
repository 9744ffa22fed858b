/* One command from the jail. Each is served by a process of its own, which ends with it and so frees little. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "slurm/ledger.h"
#include "slurm/options.h"
#include "slurm/protocol.h"
#include "slurm/site.h"

typedef struct {
    Site site;
    const Policy *policy;
    char *ledger_dir; /* this project's */
    char *ticket_dir; /* this cluster's */
} Chaperon;

typedef struct {
    const Chaperon *chaperon;
    const OptionTable *table;
    SlurmCall asked; /* hostile */
    int socket;      /* -1 once the caller has gone */
    int fds[3];
    pid_t relay_to;       /* who gets the caller's signals, or 0 */
    Strings option_names; /* for the log, which never holds a value */
    Strings tickets;      /* files that go when the call ends */
    uint32_t job;         /* that it submitted, or 0 */
} Call;

/* call.c */

/* Both end the process. A refusal is printed, logged, and gives status 1, as Slurm's own do. */
_Noreturn void finish(Call *call, int wait_status);
_Noreturn void refuse(Call *call, const char *pattern, ...) PRINTF(2, 3);
#define IS_POLICY "This is agent-sandbox policy, not a passing fault"

/* A line of ours on the caller's stderr. */
void tell(const Call *call, const char *pattern, ...) PRINTF(2, 3);
/* To the caller's stdout. Ends the call if nobody reads it. */
void emit(Call *call, const char *bytes, size_t size);

/* Sends the stub a question, and waits for the answer. Ends the call if none comes. */
SlurmNote ask_stub(Call *call, const SlurmNote *question);
SlurmNote ask_about(Call *call, SlurmKind kind, uint32_t number, const char *path);

const char *user_name(const Call *call);

/* journal.c */

/* To the run's log, and to the chaperon's own if CHAPERON_LOG_LEVEL allows. `refusal` may be NULL. */
void journal(const Call *call, int status, const char *refusal);
void journal_prune(const Chaperon *chaperon);

/* run.c */

typedef struct Command Command;
struct Command {
    const char *program; /* the name of one of Slurm's; NULL for the one that was called */
    Strings arguments;
    Strings env;     /* in addition to the trusted one */
    int input;       /* 0 for the caller's */
    bool relays;     /* it gets the caller's signals */
    bool submits;    /* it gets the caller's limits, and time to finish if the caller leaves */
    bool is_our_own; /* its stderr is dropped */
    /* Gets its stdout as it grows, and removes what it has dealt with. NULL to let it write to the caller's. */
    void (*on_output)(Call *call, Command *command, Buf *output, bool last);
    /* Called a few times, ever more rarely, until it gives true. */
    bool (*on_tick)(Call *call, Command *command);
    /* Called once, when `event_fd` is readable. */
    void (*on_event)(Call *call, Command *command);
    int event_fd;
    void *context;
    pid_t pid;
    time_t started;
};

/* The caller's TZ if it is a zone's name, and not a file's; else NULL. */
const char *caller_zone(const Call *call);

/* Returns the wait status. */
int run(Call *call, Command *command);
int run_into(Call *call, Command *command, Buf *output);
/* The lines that it prints. If it fails, so does the call. */
Strings run_for_lines(Call *call, Command *command);

/* screen.c */

/*
 * Ends the call on an option that is refused or that only asks for help, and reads the host files that options name.
 * Every option goes through here before it goes to Slurm.
 */
void screen(Call *call, Options *options);

/* Parses and screens the variables and the whole command line of a command that submits nothing. */
Options read_options(Call *call, Strings *operands);

/* Adds the options that go to Slurm as they are, and the variables that the table keeps. */
void pass_options(const Call *call, const Options *options, Command *command);
void pass_option(const Options *options, const char *name, Command *command);

/* "--user=NAME". */
void add_user(const Call *call, const char *option_name, Command *command);

/* A file's host names, with commas between. */
char *read_hosts(Call *call, const char *path);

/* scope.c */

/* A job of the user's, or a part of one. */
typedef struct {
    uint32_t raw;
    char *id; /* as Slurm shows it: 12, 12_3, 12_[4-9], 12+1 */
    char *cluster;
    bool in_scope;
} JobRow;
typedef LIST(JobRow) JobRows;

/* No job has this id, so a list of only this shows none. */
#define NO_JOB "67108863"

bool scope_is_user(const Call *call);

/* `listing` prints "RAW|ID|CLUSTER|" lines. A job on which clusters disagree is out of scope. */
JobRows scope_rows(Call *call, Command *listing, bool many_clusters);
/* The user's jobs that the controller knows, narrowed by these further squeue options. */
JobRows queued_jobs(Call *call, const Options *options, const Strings *narrowing);
/* Of those in scope: raw ids, or the ids that stand for whole arrays and heterogeneous jobs. Sorted, each once. */
Ids ids_in_scope(const JobRows *rows, bool raw);
/* The same without asking Slurm, on this cluster. Not for the scope "user". */
Ids recorded_ids(const Call *call);

/* Splits lists such as "1,2_[3,4] 5.0", and ends the call on anything that is no job id. */
Strings job_ids(Call *call, const char *list);
/* Ends the call unless every one of `ids` is in scope. */
void require_scope(Call *call, const Options *options, const Strings *ids, bool to_change);

/* From `*at` on, as many as fit one argument, with commas between; NO_JOB if there are none. */
char *id_list(const Ids *ids, size_t *at);

/* display.c */

/* The text with the user's own file names in place of those of tickets. The caller frees. */
typedef enum { AS_TEXT, AS_JSON, AS_YAML } Notation;
void display_start(const Chaperon *chaperon);
char *displayed(const char *text, Notation notation);
Notation notation_of(const Options *options);

/* Runs a command that prints JSON or YAML, shows only the jobs with these raw ids, and ends the call. */
_Noreturn void show_document(Call *call, Command *command, Notation notation, const Ids *ids);

/* limits.c */

/* Before the first fork. */
void rate_start(void);
void rate_check(Call *call);
/* Ends the call if `more` jobs would pass SLURM_MAX_JOBS. Holds others back until job_room_release. */
void job_room_reserve(Call *call, const Options *options, uint64_t more);
void job_room_release(void);

/* gateway.c */

/* Starts it once, if the jail has JOB_PORTS; true if that made a child. */
bool gateway_start(const Chaperon *chaperon, int caller);
void gateway_stop(void);

/* tidy.c */

/* At most hourly, removes the tickets of jobs that are over, and old logs and ledger files. */
bool tidy_is_due(const Chaperon *chaperon);
void tidy(const Chaperon *chaperon);

/* The commands. None returns. */
void serve_sbatch(Call *call);
void serve_srun(Call *call);
void serve_salloc(Call *call);
void serve_squeue(Call *call);
void serve_scancel(Call *call);
void serve_scontrol(Call *call);
void serve_sacct(Call *call);
void serve_sacctmgr(Call *call);
void serve_sstat(Call *call);
void serve_sprio(Call *call);
void serve_sshare(Call *call);
void serve_plainly(Call *call);
