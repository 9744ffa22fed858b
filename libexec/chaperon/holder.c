/*
 * Slurm kills all of a step's processes when the step ends, so a job's jail on a node must be kept by a step that lasts
 * as long as the job. The batch script's does that on the first node. For other nodes, and for salloc's jobs, we run
 * one more step: the holder. It starts after the user's first step, which so keeps the number 0.
 *
 * The process that runs a holder has a lock on one byte of a memory file, by which the other calls know of it.
 */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/helper.h"
#include "base/process.h"
#include "base/system.h"
#include "launch/service.h"
#include "state/stand_in.h"
#include "submit.h"

enum { JAIL_BITS = 30, FIRST_LOOK_MS = 10, LAST_LOOK_MS = 2560, REFUSAL_MS = 10000, RETRY_MS = 600000, END_MS = 5000 };

enum { MESSAGES_MAX = 16 * 1024 * 1024 };

#define MESSAGE_PREFIX "agent-sandbox: "

static int locks = -1;
static char *name_at_launch;

static bool is_own_job(const Site *site, const char *job)
{
    return job && site_allocation_has(site, "SLURM_JOB_ID", job);
}

/* An allocation of the user's belongs to no session, so each session in it has its own jail and network. */
static char *name_for(const Site *site, const Policy *policy)
{
    AUTO_BUF Buf essence = {0};
    policy_put_essence(policy, &essence);
    put_strings(&essence, &site->routes);
    put_text(&essence, site->draft);
    put_text(&essence, site->borrowed ? site->session : "");
    return format("%016" PRIx64, secret_hash(essence.data, essence.size));
}

void holders_start(const Chaperon *chaperon)
{
    locks = memory_file("", 0);
    name_at_launch = name_for(&chaperon->site, chaperon->policy);
}

/* A job's own steps inherit the name, because its policy may have been tightened on the node. */
char *jail_name(const Call *call, const char *job)
{
    const Site *site = &call->chaperon->site;
    if (site->is_job && is_own_job(site, job))
        return xstrdup(site->jail);
    return site->earlier_policies.count ? name_for(site, policy_thaw(site->policy.data, site->policy.size))
                                        : xstrdup(name_at_launch);
}

/* Live grants only add, so a step gains nothing in those jails. */
Strings earlier_jail_names(const Call *call)
{
    const Site *site = &call->chaperon->site;
    Strings names = {0};
    for (size_t i = site->earlier_policies.count; i--;) {
        const Buf *frozen = &site->earlier_policies.items[i];
        strings_take(&names, name_for(site, policy_thaw(frozen->data, frozen->size)));
    }
    return names;
}

static struct flock lock_for(const char *job, const char *jail)
{
    const uint64_t byte = (uint64_t)leading_id(job) << JAIL_BITS | hash_text(HASH_START, jail) >> (64 - JAIL_BITS);
    return (struct flock){.l_type = F_WRLCK, .l_start = (off_t)byte, .l_len = 1};
}

/* One word about each of the job's steps, or about the job. Empty if Slurm cannot say. */
static Strings ask_squeue(Call *call, const char *job, const char *kind, const char *format_option)
{
    Command listing = {.program = "squeue", .is_our_own = true, .input = -1};
    STRINGS_ADD(&listing.arguments, "--noheader", kind, format_option);
    const Site *site = &call->chaperon->site;
    AUTO_FREE char *exact = is_own_job(site, job) ? exact_job_id(&site->allocation) : xstrdup(job);
    strings_take(&listing.arguments, format("--jobs=%s", exact));
    AUTO_BUF Buf output = {0};
    return split(run_into(call, &listing, &output) == 0 ? output.data : NULL, " \n");
}

/* Somebody else's batch job has a holder of its own if it needs one. */
static bool needs_holder(Call *call, const char *job)
{
    const Site *site = &call->chaperon->site;
    if (site->is_job && is_own_job(site, job))
        return env_get(&site->allocation, "SLURM_HET_SIZE") || !site_allocation_has(site, "SLURM_JOB_NUM_NODES", "1");
    if (site->borrowed)
        return true;
    AUTO_STRINGS Strings is_batch = ask_squeue(call, job, "--all", "--Format=BatchFlag");
    return strings_have(&is_batch, "0");
}

/* Waits for a signal that ends the holder, or until the deadline. SIGCHLD also wakes us. */
static bool is_told_to_end(int64_t deadline)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SERVICE_END_SIGNAL);
    sigaddset(&set, SIGCHLD);
    const int ms = poll_timeout(deadline);
    const struct timespec limit = {ms / 1000, ms % 1000 * 1000000L};
    return sigtimedwait(&set, NULL, ms < 0 ? NULL : &limit) == SERVICE_END_SIGNAL;
}

static bool has_numbered_step(Call *call, const char *job)
{
    AUTO_STRINGS Strings steps = ask_squeue(call, job, "--steps", "--format=%i");
    FOR_EACH (step, &steps)
        if (is_numbered_step(*step))
            return true;
    return false;
}

/* False if we are told to end first. */
static bool await_first_step(Call *call, const char *job, pid_t step)
{
    for (int ms = FIRST_LOOK_MS; ms <= LAST_LOOK_MS; ms *= 2) {
        if (is_told_to_end(now_ms() + ms))
            return false;
        if (child_has_ended(step) || has_numbered_step(call, job))
            break;
    }
    return true;
}

/* What srun does not set by itself, and the job's jails need to know. */
static void add_variables(const Site *site, const char *job, Strings *env)
{
    env_set(env, "SLURM_CLUSTER_NAME", site->cluster);
    FOR_EACH (variable, &site->allocation)
        if (is_own_job(site, job) &&
            (starts_with(*variable, "SLURM_ARRAY_") || starts_with(*variable, "SLURM_RESTART_")))
            env_put(env, *variable);
    FOR_EACH (variable, &site->env)
        env_put(env, *variable);
}

/* `shape` is "OFFSET|NODES", where the first is not a number unless the job is heterogeneous. */
static void add_component(const char *job, const char *shape, const char *ticket, Strings *argv)
{
    const int length = (int)strcspn(shape, "|");
    /* It overlaps the job's other steps, and so takes no CPU, memory or GPU from them. */
    STRINGS_ADD(argv, "--overlap", "--mem=0", "--gres=none", "--ntasks-per-node=1", "--cpu-bind=none", "--mpi=none",
                "--no-kill", "--wait=0", "--kill-on-bad-exit=0", "--quiet", "--export=ALL", "--chdir=/");
    strings_add(argv, "--job-name=" HOLDER_STEP_NAME);
    strings_take(argv, format("--jobid=%s", job));
    strings_take(argv, format("--nodes=%s", shape + length + (shape[length] != 0)));
    if (isdigit((unsigned char)*shape))
        strings_take(argv, format("--het-group=%.*s", length, shape));
    strings_take(argv, helper_path("job"));
    STRINGS_ADD(argv, "hold", ticket);
}

static Command holder_command(Call *call, const char *job, const char *jail)
{
    const Site *site = &call->chaperon->site;
    Command command = {0};
    Ticket ticket = ticket_for(call, &(Options){0}, false, false);
    ticket.spec.jail = xstrdup(jail);
    ticket.payload.env = (Strings){0};
    if (env_get(&call->asked.env, "SLURM_JOB_NAME"))
        ticket.payload.label.job_name = xstrdup(env_get(&call->asked.env, "SLURM_JOB_NAME"));
    AUTO_FREE char *path = ticket_issue(call, &ticket, TICKET_OF_OTHER, &command);
    AUTO_STRINGS Strings shapes = ask_squeue(call, job, "--all", "--Format=HetJobOffset:0|,NumNodes:0");
    strings_add(&command.arguments, env_get(&site->programs, own_srun(site)));
    FOR_EACH (shape, &shapes) {
        if (shape != shapes.items)
            strings_add(&command.arguments, ":");
        add_component(job, *shape, path, &command.arguments);
    }
    add_variables(site, job, &command.env);
    return command;
}

/* The tasks that wait for the holder read this. We keep our lock for a while, so that not every step tries again. */
static void note_refusal(Call *call, const char *job, const char *jail, int errors)
{
    AUTO_FREE char *reason = lseek(errors, 0, SEEK_SET) == 0 ? first_message(errors) : xstrdup("");
    char *path = holder_refusal_path(call->chaperon->ticket_dir, job, jail);
    strings_take(&call->tickets, path);
    if (!replace_file(AT_FDCWD, path, reason, strlen(reason), 0600))
        warn("cannot write %s: %s", path, strerror(errno));
    for (const int64_t deadline = now_ms() + RETRY_MS; now_ms() < deadline && !is_told_to_end(deadline);)
        continue;
}

/* What the jails have said at their end, such as what the guard set aside. Slurm's own lines are of no use. */
static void pass_on_messages(int errors)
{
    AUTO_BUF Buf text = {0};
    AUTO_STRINGS Strings lines = split(read_back(errors, MESSAGES_MAX, &text) ? text.data : NULL, "\n");
    FOR_EACH (line, &lines)
        if (starts_with(*line, MESSAGE_PREFIX))
            say("%s", *line + strlen(MESSAGE_PREFIX));
}

/* The holder's tasks end when their standard input does. */
static void run_holder(Call *call, const char *job, const char *jail)
{
    const Command command = holder_command(call, job, jail);
    AUTO_CLOSE const int errors = memory_file("", 0);
    int input[2];
    if (pipe2(input, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    const int64_t started = now_ms();
    const pid_t pid = spawn(&(Spawn){command.arguments.items, command.env.items,
                                     .fds = (const int[]){input[0], -1, errors}, .fd_count = 3, .own_session = true});
    close(input[0]);
    bool is_ending = false;
    while (pid > 0 && !is_ending && !child_has_ended(pid))
        is_ending = is_told_to_end(NO_DEADLINE);
    close(input[1]);
    const int status = pid < 0 ? -1 : wait_or_kill(pid, now_ms() + END_MS);
    if (status != 0 && !is_ending && now_ms() < started + REFUSAL_MS && !was_terminated())
        note_refusal(call, job, jail, errors);
    else
        pass_on_messages(errors);
}

/* The call goes on in our child, which is told when we end. So we must outlast it. */
static _Noreturn void tend_holder(Call *call, const char *job, const char *jail, pid_t step)
{
    sigset_t all;
    if (sigfillset(&all) < 0 || sigprocmask(SIG_BLOCK, &all, NULL) < 0)
        die_errno("cannot block signals");
    for (size_t i = 0; i < COUNT(call->fds); i++)
        close(take_fd(&call->fds[i]));
    strings_free(&call->tickets);
    /* A call without a caller would stop its commands, so this one gets a caller that never speaks. */
    int silent[2];
    if (pipe2(silent, O_CLOEXEC) < 0 || dup3(silent[0], call->socket, O_CLOEXEC) < 0)
        die_errno("cannot make a pipe");
    if (await_first_step(call, job, step))
        run_holder(call, job, jail);
    FOR_EACH (path, &call->tickets)
        remove_tree(AT_FDCWD, *path);
    close(locks);
    wait_for(step);
    _exit(0);
}

JailRole holder_provide(Call *call, const char *job, const char *jail)
{
    const Site *site = &call->chaperon->site;
    if (site->is_held && is_own_job(site, job))
        return JAIL_AWAITS;
    struct flock found = lock_for(job, jail), wanted = found;
    if (fcntl(locks, F_GETLK, &found) < 0)
        refuse(call, "cannot look for the job's holder step: %s", strerror(errno));
    if (found.l_type != F_UNLCK)
        return JAIL_AWAITS;
    if (!env_get(&site->programs, "srun") || !needs_holder(call, job))
        return JAIL_IF_THERE;
    if (fcntl(locks, F_SETLK, &wanted) < 0)
        return JAIL_AWAITS;
    const pid_t step = fork();
    if (step < 0 || (step == 0 && prctl(PR_SET_PDEATHSIG, SERVICE_END_SIGNAL) < 0))
        refuse(call, "cannot start the job's holder step: %s", strerror(errno));
    if (step > 0)
        tend_holder(call, job, jail, step);
    return JAIL_AWAITS;
}

void holders_end(uint32_t job)
{
    for (;;) {
        struct flock found = {.l_type = F_WRLCK, .l_start = (off_t)job << JAIL_BITS, .l_len = job ? 1 << JAIL_BITS : 0};
        if (fcntl(locks, F_GETLK, &found) < 0 || found.l_type == F_UNLCK || kill(found.l_pid, SERVICE_END_SIGNAL) < 0)
            return;
        struct flock after = {.l_type = F_WRLCK, .l_start = found.l_start, .l_len = 1};
        if (TEMP_FAILURE_RETRY(fcntl(locks, F_SETLKW, &after)) < 0)
            return;
        after.l_type = F_UNLCK;
        if (fcntl(locks, F_SETLK, &after) < 0)
            return;
    }
}
