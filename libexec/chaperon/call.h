/* A call is one Slurm command from the jail. Each runs in its own short-lived process, which therefore frees little. */
#pragma once

#include <sys/types.h>

#include "policy/policy.h"
#include "slurm/ledger.h"
#include "slurm/options.h"
#include "slurm/protocol.h"
#include "slurm/site.h"
#include "slurm/ticket.h"

typedef struct {
    Site site;
    const Policy *policy;
    char *ledger_dir; /* this project's ledger of jobs */
    char *ticket_dir; /* this cluster's tickets */
    Strings wrappers; /* see find_wrappers */
} Chaperon;

typedef struct {
    const Chaperon *chaperon;
    const OptionTable *table;
    SlurmCall asked; /* from the jail, and so untrusted */
    int socket;      /* -1 once the caller has gone */
    int fds[3];
    pid_t relay_to;       /* the `target` that gets the caller's signals, or 0 */
    Strings option_names; /* for the log, which never records an option's value */
    Strings tickets;      /* files to remove when the call ends */
    bool is_terminated;   /* Slurm has sent SIGTERM to this process, and so to its command */
    uint32_t job;         /* the id of the job that it submitted, or 0 */
} Call;

/* main.c: the options of a command that is served. */
const OptionTable *table_of(const char *name);

/* call.c */

/* Both end the process. A refusal is printed and logged, and gives status 1 as Slurm's own errors do. */
_Noreturn void finish(Call *call, int wait_status);
_Noreturn void refuse(Call *call, const char *pattern, ...) PRINTF(2, 3);
#define IS_POLICY "This is agent-sandbox policy, not a passing fault"

/* Prints a message on the caller's stderr. */
void tell(const Call *call, const char *pattern, ...) PRINTF(2, 3);
/* The same for a part of the call that policy leaves out, which is logged as a refusal. The call goes on. */
void withhold(const Call *call, const char *pattern, ...) PRINTF(2, 3);
/* Writes to the caller's stdout. Ends the call if the write fails. */
void emit(Call *call, const char *bytes, size_t size);

/* Asks slurm-stub to do something inside the jail, and waits for its answer. Ends the call if none comes. */
SlurmNote ask_stub(Call *call, const SlurmNote *question);
SlurmNote ask_about(Call *call, SlurmKind kind, uint32_t number, const char *path);

const char *user_name(const Call *call);

/* journal.c */

/* Records the call in the run's log, and in the chaperon's if CHAPERON_LOG_LEVEL allows. `refusal` may be NULL. */
void journal(const Call *call, int status, const char *refusal);
void journal_prune(const Chaperon *chaperon);

/* run.c */

typedef struct Command Command;
struct Command {
    const char *program; /* a Slurm program's name; NULL for the one that the jail called */
    Strings arguments;
    Strings env;     /* added to the trusted environment */
    Strings shown;   /* as in a JobSpec */
    char *dir;       /* from filter_dir_prepare; NULL for "/" */
    int input;       /* its stdin; 0 means the caller's */
    bool relays;     /* it gets the caller's signals */
    bool submits;    /* it gets the caller's limits, and time to finish if the caller leaves */
    bool is_step;    /* it submits to a job that exists */
    bool records;    /* it finds a job for the ledger, and so gets time to finish too */
    bool is_our_own; /* the chaperon runs it for itself, so its stderr is discarded */
    /* Receives stdout as it arrives, and removes what it has handled. If NULL, stdout is the caller's. */
    void (*on_output)(Call *call, Command *command, Buf *output, bool last);
    /* Called at growing intervals until it returns true, for a limited time. */
    bool (*on_tick)(Call *call, Command *command);
    /* Called once, when `event_fd` is readable. */
    void (*on_event)(Call *call, Command *command);
    int event_fd;
    void *context;
    pid_t pid;
    pid_t target; /* of signals: its process group if it is a wrapper, whose child is the real program */
    time_t started;
};

/* The caller's TZ if it names a zone. NULL if it could name a file, which Slurm would read outside the jail. */
const char *caller_zone(const Call *call);

/* Returns the wait status. */
int run(Call *call, Command *command);
int run_into(Call *call, Command *command, Buf *output);
/* Returns the lines that the command prints. If the command fails, the call ends with its status. */
Strings run_for_lines(Call *call, Command *command);

/* slurm_version.c */

/* Whether Slurm's programs here are of that release, such as 2302 for 23.02, or a later one. It runs one of them. */
bool slurm_is_since(Call *call, unsigned release);

/* screen.c */

/*
 * Every option must pass through here before it reaches Slurm. Ends the call if an option is refused or only asks for
 * help. Host files that options name are read inside the jail.
 */
void screen(Call *call, Options *options);

/* Parses and screens the variables and the whole command line of a command that submits nothing. */
Options read_options(Call *call, Strings *operands);

/* Adds the options that Slurm gets unchanged, and the variables that the option table keeps. */
void pass_options(Call *call, const Options *options, Command *command);
void pass_option(const Options *options, const char *name, Command *command);

/* Adds --OPTION=NAME with the user's name. */
void add_user(const Call *call, const char *option_name, Command *command);

/* Reads a host file inside the jail, and returns its names separated by commas. */
char *read_hosts(Call *call, const char *path);

/* mail.c: those addresses of a list that SLURM_MAIL_ADDRESSES allows. Warns of the others. The caller frees. */
char *allowed_addresses(Call *call, const char *list);

/* script.c: `words` follow "scontrol write batch_script", which `command` holds. */
_Noreturn void write_batch_script(Call *call, const Options *options, const Strings *words, Command *command);

/* scope.c */

/* A job of the user's, or a part of one. */
typedef struct {
    uint32_t raw;
    char *id; /* as Slurm shows it: 12, 12_3, 12_[4-9], 12+1 */
    char *cluster;
    bool in_scope;
} JobRow;
typedef LIST(JobRow) JobRows;

/* No job has this id. It stands for an empty list, which Slurm would take to mean all jobs. */
#define NO_JOB "67108863"

bool scope_is_user(const Call *call);

/* `listing` must print lines "RAW|ID|CLUSTER|". An id that is out of scope on any cluster is out of scope on all. */
JobRows scope_rows(Call *call, Command *listing, bool many_clusters);
/* The user's jobs that the controller knows, narrowed by these further squeue options. */
JobRows queued_jobs(Call *call, const Options *options, const Strings *narrowing);
/* The sorted, unique ids of the jobs in scope: raw ids, or those of whole arrays and heterogeneous jobs. */
Ids ids_in_scope(const JobRows *rows, bool raw);
/* The ids in scope on this cluster, from the ledger alone. Do not use it with SLURM_SCOPE = user. */
Ids recorded_ids(const Call *call);

/* Splits lists such as "1,2_[3,4] 5.0". job_ids also ends the call on anything that is no job id. */
Strings split_ids(const char *list);
Strings job_ids(Call *call, const char *list);
/* Ends the call unless every one of `ids` is in scope. */
void require_scope(Call *call, const Options *options, const Strings *ids, bool to_change);
/* For a listing: says why it lacks those jobs of `named` that are out of scope. */
void explain_omitted(Call *call, const Options *options, const Strings *named);

/* Joins as many ids from `*at` on as fit in one argument, with commas. Returns NO_JOB if there are none. */
char *id_list(const Ids *ids, size_t *at);

/* display.c */

/* displayed replaces the paths of our tickets with the user's own file names. The caller frees. */
typedef enum { AS_TEXT, AS_JSON, AS_YAML } Notation;
void display_start(const Chaperon *chaperon);
char *displayed(const char *text, Notation notation);
Notation notation_of(const Options *options);

/* Runs a command that prints JSON or YAML, shows only the jobs with these raw ids, and ends the call. */
_Noreturn void show_document(Call *call, Command *command, Notation notation, const Ids *ids);

/* sacct_paths.c */

/* If sacct is to show jobs' log files, makes `command` show the user's names for them. It must have its options. */
void show_own_paths(Call *call, const Options *options, Command *command);

/* limits.c */

/* Call this before the first fork, so that all calls share one counter. */
void rate_start(void);
void rate_check(Call *call);
/* Ends the call if `more` jobs would exceed SLURM_MAX_JOBS. Other submissions wait until job_room_release. */
void job_room_reserve(Call *call, const Options *options, uint64_t more);
void job_room_release(void);

/* filters.c: those of sbatch, srun and salloc that are scripts, or are not where Slurm's other programs are. */
Strings find_wrappers(const Site *site);
/* The name, among the site's programs, of the srun for steps of our own. It is not the wrapper if there is a choice. */
const char *own_srun(const Site *site);

/* gateway.c */

/* Starts the jail's relay on the fabric, unless it runs or is not wanted. */
void gateway_start(const Chaperon *chaperon, int caller);
/* Whether that child, which has been reaped, was the relay. */
bool gateway_has_ended(pid_t child);
void gateway_stop(void);

/* salloc.c: Slurm's own variables for that job, if this jail is in it or has made it with salloc. */
Strings allocation_of(const Call *call, const char *job);

/* holder.c */

/* Call this before the first fork, so that all calls know of each other's holder steps. */
void holders_start(const Chaperon *chaperon);
/* What a JobSpec's `jail` is for a step of that job, or for a new job if that is NULL. The caller frees. */
char *jail_name(const Call *call, const char *job);
/* The names that this jail's jobs got before each of its live grants, the latest first. */
Strings earlier_jail_names(const Call *call);
/* For a step of that job. Starts the job's holder step if it needs one, and then returns in a new process. */
JailRole holder_provide(Call *call, const char *job, const char *jail);
/* Lets the holder steps of that job, or with 0 of all jobs, finish. Returns when they have. */
void holders_end(uint32_t job);

/* tidy.c */

/* At most hourly, removes the tickets of jobs that are over, and old logs and ledger files. */
bool tidy_is_due(const Chaperon *chaperon);
void tidy(const Chaperon *chaperon);
bool keys_are_waiting(const Chaperon *chaperon);
/* Removes the keys of batch jobs that ended without doing so, as when they were cancelled in the queue. */
void tidy_keys(const Chaperon *chaperon);

/* The commands. None returns. */
void serve_sbatch(Call *call);
void serve_srun(Call *call);
void serve_sbcast(Call *call);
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
