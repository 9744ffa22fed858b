/* Reads a job's ticket on the node, and launches the jail that it describes. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "frontend/frontend.h"
#include "frontend/refusal.h"
#include "job.h"
#include "launch/launch.h"
#include "net/namespace.h"
#include "policy/variable_rules.h"
#include "slurm/ledger.h"
#include "slurm/site.h"
#include "state/job_index.h"
#include "survey/partition.h"

/*
 * These come from the shell script that started us, or from the options that the chaperon gave Slurm in place of the
 * user's. They would be wrong for the job.
 */
static const char *const not_for_the_job[] = {
    "_", "PWD", "OLDPWD", "SHLVL", "TMPDIR", "SLURM_SUBMIT_DIR", "SLURM_EXPORT_ENV", "SLURM_OPEN_MODE", "SLURM_UMASK"};

static bool is_for_the_job(const char *name)
{
    for (size_t i = 0; i < COUNT(not_for_the_job); i++)
        if (equal(name, not_for_the_job[i]))
            return false;
    return !site_variable(name);
}

/* A site's prolog may add secrets, so these are scrubbed as at a launch. */
static Strings slurms_variables(const Policy *policy)
{
    Strings kept = {0};
    AUTO_STRINGS Strings env = env_current();
    FOR_EACH (variable, &env) {
        AUTO_FREE char *name = env_name(*variable);
        char *admitted = is_for_the_job(name) ? variable_admitted(policy, *variable, VARIABLE_BY_SLURM) : NULL;
        if (admitted)
            strings_take(&kept, admitted);
    }
    return kept;
}

/* This is safe because the clamp leaves JOB_NETWORK = open only where the admin allows it. */
static const Policy *with_job_network(const Policy *policy)
{
    if (policy_choice(policy, KEY_JOB_NETWORK) != JOB_NETWORK_OPEN)
        return policy;
    Policy *opened = xmalloc(sizeof *opened);
    *opened = *policy;
    opened->values[KEY_NETWORK_FILTER_MODE] = policy->values[KEY_JOB_NETWORK];
    return opened;
}

const char *variable_or(const char *name, const char *fallback)
{
    return env_nonempty(name) ? env_nonempty(name) : fallback;
}

bool variable_is(const char *name, const char *value)
{
    return env_nonempty(name) && equal(env_nonempty(name), value);
}

static void record_job(const JobSpec *spec)
{
    const char *id = env_nonempty("SLURM_JOB_ID"), *cluster = env_nonempty("SLURM_CLUSTER_NAME");
    if (*spec->ledger && id && variable_is("SLURM_PROCID", "0") &&
        !job_ledger_add(spec->ledger, spec->session, leading_id(id), cluster ? cluster : ""))
        warn("job %s will not show in the jail: cannot write in %s: %s", id, spec->ledger, strerror(errno));
}

Job job_read(const char *ticket_path)
{
    Job job = {.ticket_path = ticket_path};
    umask(077);
    refusal_watch(NULL, job_identity(&job));
    await_state_move(!exists(ticket_path));
    if (!ticket_read(ticket_path, &job.ticket, &job.submitted))
        die_errno("the job cannot enter its jail on %s; nodes must share XDG_STATE_HOME: cannot read %s", host_name(),
                  ticket_path);
    take_filtered_variables(&job.ticket);
    refusal_watch(NULL, job_identity(&job)); /* now with its session */
    record_job(&job.ticket.spec);
    return job;
}

static void mark_for_job(Policy *policy, const void *partitions)
{
    mark_data_at(policy, policy->project, "the project is in it");
    mark_partitions(policy, partitions);
}

static const Policy *in_partition(const Policy *submitted)
{
    AUTO_STRINGS Strings partitions = partitions_from_slurm();
    const Policy *stricter =
        submitted->restrictions.count ? policy_restricted(submitted, mark_for_job, &partitions) : NULL;
    if (stricter)
        project_check(stricter);
    return stricter ? stricter : submitted;
}

void job_thaw(Job *job)
{
    job->policy =
        with_job_network(in_partition(policy_thaw(job->ticket.spec.policy.data, job->ticket.spec.policy.size)));
    job->slurm_env = slurms_variables(job->policy);
    job->nodes = fabric_nodes(job);
    /* The chaperon always passes --job-name, so Slurm's value may differ from what it would be outside a jail. */
    if (!job->ticket.payload.batch)
        env_set(&job->slurm_env, "SLURM_JOB_NAME", job->ticket.payload.label.job_name);
    /* The PMIx server's shared-memory store is in Slurm's spool directory, which the jail cannot see. */
    if (env_get(&job->slurm_env, "PMIX_NAMESPACE"))
        env_set(&job->slurm_env, "PMIX_MCA_gds", "hash");
}

/* In the open network there is no gate, so a proxy variable that points to it would cut the job off. */
static bool may_keep(const Job *job, const char *variable)
{
    AUTO_FREE char *name = env_name(variable);
    AUTO_FREE char *gate = format("127.0.0.1:%d", PROXY_PORT);
    return variable_decision(job->policy, (Variable){.name = name, .route = VARIABLE_BY_JAIL}).allowed &&
           !(policy_choice(job->policy, KEY_NETWORK_FILTER_MODE) == NETWORK_OPEN && strstr(variable, gate));
}

int job_start_info(const Job *job)
{
    Payload payload = job->ticket.payload;
    AUTO_STRINGS Strings env = {0};
    FOR_EACH (variable, &payload.env)
        if (may_keep(job, *variable))
            strings_add(&env, *variable);
    payload.env = env;
    AUTO_BUF Buf start_info = {0};
    payload_encode(&payload, &start_info);
    put_strings(&start_info, &job->slurm_env);
    pals_put(&start_info, &job->slurm_env);
    AUTO_STRINGS Strings authorities = replaced_authorities(&env, &job->ticket.spec.toolchain_env);
    put_strings(&start_info, &authorities);
    put_u64(&start_info, (uint64_t)job->submitted.tv_sec);
    put_u32(&start_info, (uint32_t)job->submitted.tv_nsec);
    return memory_file(start_info.data, start_info.size);
}

/*
 * The jail is launched with this fixed environment. The job's own is applied later, inside the jail, so that a variable
 * such as LD_PRELOAD cannot affect a program of ours outside.
 */
static Strings plain_environment(const User *user)
{
    Strings env = {0};
    env_set(&env, "HOME", user->home);
    env_set(&env, "USER", user->name);
    env_set(&env, "LOGNAME", user->name);
    env_set(&env, "SHELL", user->shell);
    env_set(&env, "PATH", "/usr/local/bin:/usr/bin:/bin");
    return env;
}

Strings inside_command(const char *verb, int channel)
{
    Strings command = {0};
    strings_take(&command, helper_path("job"));
    strings_add(&command, verb);
    strings_take(&command, format("%d", channel));
    return command;
}

/* A job that cannot record what its jail may write must not run, as later launches would trust those files. */
static void check_state(void)
{
    AUTO_FREE char *state = user_state_dir();
    if (access(state, W_OK) < 0 && errno != ENOENT)
        die("%s cannot write %s (%s). Set STATE_DIR in ~/.config/agent-sandbox/sandbox.ini to a directory that the "
            "login and compute nodes can all write, start a new jail, and submit the job again",
            host_name(), state, strerror(errno));
}

/* A job's output goes back to the jail that submitted it, so binding the job alone would not keep the data in. */
static const Plan *plan_job(const Policy *policy, const Request *request)
{
    const Plan *plan = plan_make(policy, survey_take(policy, request));
    const Policy *stricter = policy_for_plan(policy, plan);
    const Restriction *data = stricter ? policy_became_stricter(policy, stricter) : NULL;
    if (data)
        die("this job is not started, because %s is stricter than the jail that submitted it, and on %s %s. Start a "
            "jail with --data %s, and submit the job from there",
            restriction_text(data), host_name(), data->reason, shell_words(WORDS(data->name)));
    return stricter ? plan_job(stricter, request) : plan;
}

static _Noreturn void become_launcher(const Job *job, const char *verb, int tasks_fd, int channel)
{
    const JobSpec *spec = &job->ticket.spec;
    const JobContext context = {.session = spec->session,
                                .jail = spec->jail,
                                .is_held = job->is_holder,
                                .hosts = fabric_hosts(job),
                                .address = fabric_address(job),
                                .own_env = job->own_env,
                                .identity = job_identity(job),
                                .program = job_program(job),
                                .spans_nodes = job->nodes.count > 1,
                                .routes = spec->routes};
    Request request = {
        .job = &context,
        .run_id = context.identity->run,
        .command = inside_command(verb, channel),
        .dir = "/",
        .relay_no_signals = true,
        .env = plain_environment(&job->policy->user),
        .toolchain_env = spec->toolchain_env,
        .tmp_dir = path_join(job->scratch, "tmp"),
    };
    refusal_watch(NULL, context.identity);
    check_state();
    request.draft_tree = job_enter_draft(job);
    const Plan *plan = plan_job(job->policy, &request);
    if (job->nodes.count && plan->network.mode != NETWORK_OPEN &&
        (!plan->survey->backend->has_user_namespace || plan->network.means == NETWORK_BY_FILTER))
        die("JOB_NETWORK = fabric cannot be had on %s, as it needs bwrap and a network namespace; the user can set "
            "JOB_NETWORK = same",
            host_name());
    if (tasks_fd && !is_joined_by_tasks(plan->survey))
        _exit(!frame_send(tasks_fd, &(Buf){0}, NULL, 0, NO_DEADLINE));
    FOR_EACH (warning, &plan->notices.warnings)
        warn("%s", *warning);
    plan_remember(plan);
    LaunchSpec launch_spec = launch_spec_of(plan);
    launch_spec.tasks_fd = tasks_fd;
    exit_like(launch(&launch_spec));
}

pid_t fork_tied(void)
{
    const pid_t parent = getpid(), pid = fork();
    if (pid < 0 || (pid == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)))
        die_errno("cannot start a process for the job");
    return pid;
}

int channel_open(int *ours)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
        setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0)
        die_errno("cannot make a channel to the jail");
    *ours = ends[0];
    return ends[1];
}

pid_t job_launch(const Job *job, const char *verb, int tasks_fd, int *channel)
{
    AUTO_CLOSE const int inside = channel_open(channel);
    const pid_t pid = fork_tied();
    refusal_unwatch();
    if (pid > 0)
        return pid;
    if (close(*channel) < 0 || !set_inheritable(inside, true))
        die_errno("cannot make a channel to the jail");
    become_launcher(job, verb, tasks_fd, inside);
}

int take_all_signals(void)
{
    sigset_t all;
    const int fd =
        sigfillset(&all) == 0 && sigprocmask(SIG_SETMASK, &all, NULL) == 0 ? signalfd(-1, &all, SFD_CLOEXEC) : -1;
    if (fd < 0)
        die_errno("cannot take signals");
    return fd;
}

int next_signal(int signals)
{
    struct signalfd_siginfo info;
    const bool got = read(signals, &info, sizeof info) == sizeof info;
    return got && info.ssi_signo != SIGCHLD && info.ssi_signo != SIGPIPE && info.ssi_signo < NSIG ? (int)info.ssi_signo
                                                                                                  : 0;
}

pid_t channel_peer(int channel)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control = {.bytes = {0}};
    char byte;
    struct iovec room = {&byte, 1};
    struct msghdr message = {
        .msg_iov = &room, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    struct ucred sender = {0};
    if (recvmsg(channel, &message, MSG_CMSG_CLOEXEC) == 1 && control.header.cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, control.bytes + CMSG_LEN(0), sizeof sender);
    return setsockopt(channel, SOL_SOCKET, SO_PASSCRED, &(int){0}, sizeof(int)) == 0 ? sender.pid : 0;
}
