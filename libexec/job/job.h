/* What Slurm starts on a node in place of the user's script or command. */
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
    Strings slurm_env; /* what Slurm made for this task */
    Strings nodes;     /* of the job, if it gets the fabric */
    char *scratch;     /* see scratch_open */
} Job;

/* node.c, outside the jail */

Job job_read(const char *ticket_path);
/* Fills in `policy`, `slurm_env` and `nodes`. Dies if this node will not have the policy. */
void job_thaw(Job *job);

/* What job_inside reads, as a file in memory. */
int job_start_info(const Job *job);

/*
 * Starts a child that builds the jail, runs `job VERB CHANNEL` in it, and ends as that did. The program inside first
 * writes a byte to the channel, and then waits for us.
 */
pid_t job_launch(const Job *job, const char *verb, int *channel);
/* Reads that byte, and gives its writer as our PID namespace knows it; 0 if the channel has closed. */
pid_t channel_peer(int channel);

/* The child is killed if we end. Dies on failure. */
pid_t fork_tied(void);
/* Blocks them, and gives a signalfd. */
int take_all_signals(void);
/* 0 for one that is not to be passed on. */
int next_signal(int signals);

/* scratch.c */

/*
 * A private directory on this node's disk that the job's jails here share: "tmp" in it is their /tmp, and the rest they
 * cannot see. It lasts while any process holds it, and scratch_close removes it after the last.
 */
char *scratch_open(const char *session);
void scratch_close(const char *dir);

/* Both run the task and give its wait status, or -1 if it never had a jail. */
int run_alone(const Job *job);    /* supervise.c: in a jail of its own */
int run_together(const Job *job); /* ranks.c: in one jail with the step's other tasks on this node */

/* stranded.c */

/* From here until stranded_disarm, an exit of this process ends the whole step. */
void abort_step_on_exit(const char *ticket_path);
/* Dies if another task has ended the step so. */
void die_if_step_aborted(void);
void abort_step_disarm(void);

/* pmi.c */

/* The number of the task's PMI2 socket, or -1. */
int pmi_descriptor(void);
/* Puts a socket there that passes on everything but requests to start programs. */
void pmi_interpose(void);

/* relay.c */

/*
 * Slurm sends a signal to every process that it counts as the job's, or to its process group, or only to the process
 * that it started, which is ours. So that the command gets each once, a signal is passed on only if no witness in the
 * command's position has had it too. All zero is a start.
 */
typedef enum { SEEN_BY_ALL, SEEN_BY_GROUP, MONITOR_COUNT } MonitorKind;
typedef struct {
    int64_t due_at[NSIG], seen_at[MONITOR_COUNT][NSIG];
} SignalRelay;

void relay_ask(SignalRelay *relay, int number);
void relay_note_seen(SignalRelay *relay, MonitorKind kind, int number);
/* Sends what is due, and gives the time of the next. `command` leads its process group. */
int64_t relay_deliver(SignalRelay *relay, pid_t command);

/* witness.c */

typedef struct {
    pid_t pids[MONITOR_COUNT];
    int reports; /* readable when witnesses_hear has work */
} SignalMonitors;

/*
 * Call it once the command's process exists. Slurm lists processes and then signals them, so an older witness could get
 * a signal that the command did not. Only a batch job is signalled by its process group.
 */
SignalMonitors monitors_start(bool of_group_too);
void monitors_read(SignalMonitors *monitors, SignalRelay *relay);
void monitors_stop(const SignalMonitors *monitors);

/* spool.c: Slurm's own lines about a batch job. All do nothing until spool_open. */

void spool_open(const Job *job);
/* Takes over the user's log, as opened in the jail. */
void spool_attach(int log);
/* These are readable when spool_copy has work; -1 for none. */
int spool_changes(void);
int spool_messages(void);
void spool_copy(void);

/* fabric.c */

/* None unless the job has several, and JOB_NETWORK lets it have the fabric. */
Strings fabric_nodes(const Job *job);
/* /etc/hosts with the job's nodes, or NULL if the job does not get the fabric. */
char *fabric_hosts(const Job *job);
/* Connects the jail of that process to the job's other jails and to its PMIx server, as far as it needs and may. */
void fabric_start(const Job *job, pid_t inside);
/* Gives what is under way a moment to arrive. */
void fabric_stop(void);

/*
 * fabric_card.c, on the submitting host: lets jobs reach these ports in the jail of that process. Writes a byte to its
 * standard input, a socket, when it is ready, and ends when that closes.
 */
_Noreturn void run_gateway(const char *session, pid_t inside, const Strings *job_ports);

/* In the jail */

/* inside.c: becomes the user's script or command. A batch job sends its log back on the channel. */
_Noreturn void job_inside(int start_info, int channel);

/* host.c: starts each task that is handed in on the channel, until that closes. */
_Noreturn void host_ranks(int channel);

/* A task hands over these descriptors, the last only if it has one, with that one's number and its CPU affinity. */
enum { RANK_START_INFO, RANK_STDIN, RANK_PMI = RANK_STDIN + 3, RANK_FDS_MAX };
enum { AFFINITY_BYTES = 1024 };

/* streams.c: opens what the job named, as descriptors 0 to 2. */
void open_streams(const Payload *payload, const Strings *slurm_env, struct timespec submitted);
