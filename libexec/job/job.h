/* The program that Slurm starts on a node in place of the user's script or command. It builds a jail for them. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "policy/policy.h"
#include "slurm/ticket.h"

typedef struct {
    const char *ticket_path;
    Ticket ticket;
    struct timespec submitted;
    const Policy *policy;
    Strings slurm_env; /* the variables that Slurm set for this task */
    Strings own_env;   /* as in a JobContext */
    Strings nodes;     /* of the job, if it gets the fabric */
    bool is_holder;    /* this is the holder step's task */
    char *scratch;     /* see scratch_open */
} Job;

/* node.c, outside the jail */

Job job_read(const char *ticket_path);
/* Fills in `policy`, `slurm_env` and `nodes`. Dies if the frozen policy cannot be used on this node. */
void job_thaw(Job *job);

/* Returns a memory file with what job_inside needs: the payload, Slurm's variables and the time of submission. */
int job_start_info(const Job *job);

/*
 * Starts a child that builds the jail, runs `job VERB CHANNEL` in it, and exits with that program's status. The program
 * inside writes one byte to the channel, and then waits for our message. `tasks_fd` is as in a LaunchSpec. If that
 * is not 0 and the jail could not be joined, the child only sends an empty frame on it.
 */
pid_t job_launch(const Job *job, const char *verb, int tasks_fd, int *channel);
Strings inside_command(const char *verb, int channel);
/* Makes a channel, and returns the end for the jail. */
int channel_open(int *ours);
/* Reads that byte. Returns the writer's process id in our PID namespace, or 0 if the channel has closed. */
pid_t channel_peer(int channel);

/* The value that Slurm has given that variable, unless that is empty. */
const char *variable_or(const char *name, const char *fallback);
/* Whether Slurm has given that variable this value. */
bool variable_is(const char *name, const char *value);

/* Forks a child that is killed when this process ends. Dies on failure. */
pid_t fork_tied(void);
/* Blocks all signals, and returns a signalfd for them. */
int take_all_signals(void);
/* Reads one signal. Returns its number, or 0 if it must not be forwarded. */
int next_signal(int signals);

/* identity.c: for a JobContext. Each call of job_identity gives a new run's id. */

const struct JobRun *job_identity(const Job *job);
char *job_program(const Job *job);

/*
 * draft.c: if the job is a draft's, this process and its children see that at the project's path from here on. Gives
 * its tree, or else NULL.
 */
const char *job_enter_draft(const Job *job);
/* The ticket's `last_resort`, which follows a draft that has been discarded. */
const char *job_last_resort(const Job *job);

/* filtered.c: moves the variables of the ticket's `shown` from our environment to the payload's. */
void take_filtered_variables(Ticket *ticket);

/* keys.c */

/* Fills in `own_env`, and removes the pad from our environment. */
void keys_take(Job *job);
/* From now on a batch job's keys are removed at keys_release, or if we die, unless it or another task will need them.
 */
void keys_hold(const Job *job);
void keys_release(int wait_status);

/* scratch.c */

/*
 * A private directory on this node's disk for the job's jails. Its subdirectory "tmp" is their shared /tmp, and they
 * cannot see the rest. Each process that uses it holds a lock on it, and the last scratch_close removes it.
 */
char *scratch_open(const char *session);
void scratch_close(const char *dir);

/* ask_slurm.c. The caller frees the results. */

/* The path of one of Slurm's programs that no jail could have written, or NULL. */
char *slurm_program(const char *name);
Strings slurm_program_env(void);
/* exact_job_id for this process. */
char *own_job_id(void);
/* What that program prints, or NULL if it fails. */
char *ask_slurm(const char *name, const Strings *arguments);

/* abort_step.c */

/* From now until abort_step_disarm, the whole step is cancelled if this process exits. */
void abort_step_on_exit(const char *ticket_path);
/* Dies if another task has already cancelled the step in that way. */
void die_if_step_aborted(void);
void abort_step_disarm(void);

/* pmi.c */

/* The number of the task's PMI2 socket, or -1. */
int pmi_descriptor(void);
/* Replaces that socket with one that forwards everything except requests to start programs. */
void pmi_interpose(void);

/* pals.c: carries the file that PALS_APINFO names into the jail, and points the variables at the copy. */

void pals_put(Buf *start_info, const Strings *slurm_env);
void pals_place(const Buf *apinfo, const char *tmp_dir, Strings *slurm_env);

/* pmix.c: lets the task reach its PMIx server from that network namespace, and changes `slurm_env` to say where. */
void pmix_interpose(Job *job, int network);

/* relay.c */

/*
 * Slurm may send a signal to all of a job's processes, to its process group, or only to the process that it started,
 * which is ours. The command must get it exactly once. Signal monitors are idle processes that show which case it was:
 * we forward a signal only if the monitor that stands for all processes has not received it too. A zeroed SignalRelay
 * is ready for use.
 */
typedef enum { SEEN_BY_ALL, SEEN_BY_GROUP, MONITOR_COUNT } MonitorKind;
typedef struct {
    int64_t due_at[NSIG], seen_at[MONITOR_COUNT][NSIG];
} SignalRelay;

void relay_ask(SignalRelay *relay, int number);
void relay_note_seen(SignalRelay *relay, MonitorKind kind, int number);
/* Forwards the signals that are due, and returns when the next one is. `command` leads its process group. */
int64_t relay_deliver(SignalRelay *relay, pid_t command);

/* signal_monitor.c */

typedef struct {
    pid_t pids[MONITOR_COUNT];
    int reports; /* readable when monitors_read has work */
} SignalMonitors;

/*
 * Call this only after the command's process exists. Slurm lists a job's processes and then signals them, so a monitor
 * that is older than the command could get a signal that the command missed. `of_group_too` is for batch jobs, the only
 * ones that Slurm signals by process group.
 */
SignalMonitors monitors_start(bool of_group_too);
void monitors_read(SignalMonitors *monitors, SignalRelay *relay);
void monitors_stop(const SignalMonitors *monitors);

/* spool.c: copies Slurm's own messages about a batch job to the user's log. These do nothing before spool_open. */

void spool_open(const Job *job);
/* Takes ownership of the user's log, which was opened inside the jail. */
void spool_attach(int log);
/* These are readable when spool_copy has work; -1 for none. */
int spool_changes(void);
int spool_messages(void);
void spool_copy(void);

/* fabric.c */

/* The job's nodes. Empty unless it has several and JOB_NETWORK gives it the fabric. */
Strings fabric_nodes(const Job *job);
/* /etc/hosts with the job's nodes, or NULL if fabric_nodes gave none. */
char *fabric_hosts(const Job *job);
/* The address that this node's jail has on the fabric, as text. */
char *fabric_address(const Job *job);
/* Connects that process's jail to the session's other jails and to JOB_PORTS, where policy allows. */
void fabric_start(const Job *job, pid_t inside);
/* Stops the relay, after giving data in transit a moment to arrive. */
void fabric_stop(void);

/* In the jail */

/* inside.c: becomes the user's script or command. A batch job sends its log back on the channel. */
_Noreturn void job_inside(int start_info, int channel);

/* broker.c: `plain` is the environment that this jail was started with. */
/* For job_start_info: the user's own values of the variables that named the submitter's certificate authority. */
Strings replaced_authorities(const Strings *submitted, const Strings *toolchain_env);
/* A copy of the submitted variables in which this jail's key broker, or else `authorities`, stands for the submitter's.
 */
Strings with_our_broker(const Strings *submitted, const Strings *authorities, const Strings *plain);
/* Adds the variables through which programs trust it, unless the job has its own values. */
void trust_our_broker(Strings *env, const Strings *plain);

/* host.c: starts a command for each task whose connection arrives on the channel, until it is given an exit status. */
_Noreturn void host_ranks(int channel);

/*
 * The descriptors that a task sends to host.c. RANK_PMI is present only if the task has a PMI socket. The message's
 * body holds that socket's number and the task's CPU affinity.
 */
enum { RANK_START_INFO, RANK_STDIN, RANK_PMI = RANK_STDIN + 3, RANK_FDS_MAX };
enum { AFFINITY_BYTES = 1024 };

/* streams.c: opens the job's input, output and error files as descriptors 0 to 2. */
void open_streams(const Payload *payload, const Strings *slurm_env, struct timespec submitted);
