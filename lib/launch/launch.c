#include "launch/launch.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/backend.h"
#include "base/files.h"
#include "base/system.h"
#include "guard/guard.h"
#include "launch/steps.h"

enum { ATTEMPTS = 5, ERRORS_MAX = 64 * 1024, BACKEND_END_MS = 2000 };

static const Plan *unfinished;
static pid_t launcher;

/* Also on the way out of die(), but not in a child. */
static void clean_up(void)
{
    if (unfinished && getpid() == launcher)
        rundir_remove(take_pointer(&unfinished));
}

/*
 * Where `enter` is not a namespace's init, the jail could outlive it, so we adopt what it leaves. Until the jail is
 * ready the same goes for bwrap's child, which waits for ever if its parent is killed.
 */
static void adopt_orphans(bool adopts)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, adopts) < 0)
        die_errno("cannot adopt the jail's orphans");
}

typedef struct {
    char *errors; /* the first line that the back end or `enter` printed */
    char *death;  /* which of them a signal killed, or NULL */
} Remains;

/* The chain is one process that becomes each of its programs in turn, so its name is read before it is reaped. */
static char *reap_chain(const Launch *launch, pid_t pid)
{
    siginfo_t info;
    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT)) < 0)
        return NULL;
    AUTO_FREE char *path = info.si_code == CLD_EXITED ? NULL : format("/proc/%d/comm", pid);
    AUTO_FREE char *name = path ? read_text(AT_FDCWD, path) : NULL;
    const int status = wait_for(pid);
    const int number = WIFSIGNALED(status) ? WTERMSIG(status) : relayed_signal(status);
    if (!number)
        return NULL;
    AUTO_FREE char *ending = ending_text(W_EXITCODE(0, number));
    const char *who = name ? name : path ? launch->plan->backend->name : "enter";
    return format("the helper %.*s %s", (int)strcspn(who, "\n"), who, ending);
}

/* `enter` ends when the socket closes, and the back end once every process in the jail has. */
static Remains end_jail(Launch *launch, Jail *jail, bool never_started)
{
    AUTO_BUF Buf errors = {0};
    const bool is_init = launch->plan->backend->pids == PIDS_AS_INIT;
    close(jail->control);
    const bool is_stuck = (never_started || !is_init) && !wait_ready(jail->errors, 0, now_ms() + BACKEND_END_MS) &&
                          !child_has_ended(jail->pid);
    if (is_stuck && kill(jail->pid, SIGKILL) < 0)
        warn("cannot end the back end: %s", strerror(errno));
    AUTO_FREE char *death = reap_chain(launch, jail->pid);
    (void)read_all(jail->errors, ERRORS_MAX, &errors);
    close(jail->errors);
    close_at_exit(&jail->mounts);
    close_at_exit(&jail->root);
    services_stop(launch);
    if (!is_init || never_started)
        descendants_end(&launch->inherited_children);
    buf_text(&errors, "");
    AUTO_FREE char *line = trimmed(errors.data, strcspn(errors.data, "\n"));
    return (Remains){replaced(line, "agent-sandbox: ", ""), is_stuck ? NULL : take_pointer(&death)};
}

static void remains_free(Remains *remains)
{
    free(remains->errors);
    free(remains->death);
}
#define AUTO_REMAINS __attribute__((cleanup(remains_free)))

static _Noreturn void give_up(const Launch *launch, const Remains *remains)
{
    const char *errors = remains->errors;
    record_end(launch, W_EXITCODE(EXIT_OUR_FAILURE, 0));
    if (remains->death)
        die("cannot build the jail: %s%s%s. " HELPER_ADVICE, remains->death, *errors ? ": " : "", errors);
    die("cannot build the jail: %s; %s", *errors ? errors : "the back end ended without a word",
        launch->plan->backend->mend(errors));
}

/* A mount that comes or goes while bwrap works makes it fail, so a failed start is tried again. */
static Jail start_patiently(Launch *launch, const Caller *caller, const InheritedList *inherited, int *interrupted)
{
    for (int attempt = 1;; attempt++) {
        slurm_prepare(launch);
        network_prepare(launch);
        Jail jail = jail_start(launch, caller, inherited);
        network_started(launch);
        if (attempt == 1) {
            guard_begin(&launch->guard, &launch->plan->guard);
            record_start(launch);
            audit_start(launch);
            limits_announce(launch);
            guard_store(&launch->guard);
        }
        if (jail_await_ready(&jail, caller, interrupted))
            return jail;
        AUTO_REMAINS Remains remains = end_jail(launch, &jail, true);
        network_finish(launch);
        if (*interrupted)
            return jail;
        if (attempt == ATTEMPTS)
            give_up(launch, &remains);
    }
}

static int run(Launch *launch, Jail *jail, const Caller *caller, InheritedList *inherited)
{
    limits_start(launch);
    const bool sent = inherit_send(inherited, jail->control);
    /* This can fail, so it comes before the command starts. */
    inherit_hand_over(inherited);
    const bool went = sent && jail_send(jail->control, JAIL_GO, 0, NULL, NULL, 0);
    launch->has_started = went;
    int status = went ? jail_supervise(launch, jail, caller) : -1;
    /* The guard can work while the kernel takes the namespaces apart. */
    if (jail->is_empty)
        guard_begin_review(&launch->guard);
    AUTO_REMAINS Remains remains = end_jail(launch, jail, false);
    terminal_take_back(caller);
    guard_end(&launch->guard, launch->log_fd);
    if (!relays_finish() && status == 0)
        status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    network_finish(launch);
    if (remains.death)
        (status < 0 ? say : warn)("%s during the run", remains.death);
    if (status < 0 && (*remains.errors || !remains.death))
        say("%s", *remains.errors ? remains.errors : "the jail was killed from outside");
    return status < 0 ? W_EXITCODE(EXIT_OUR_FAILURE, 0) : status;
}

int launch(const Plan *plan)
{
    InheritedList inherited = inherit_list();
    const Caller caller = caller_take_over();
    Launch state = {.plan = plan, .log_fd = -1};
    rundir_sweep();
    unfinished = plan;
    launcher = getpid();
    if (atexit(clean_up) != 0)
        die("out of memory");
    rundir_make(plan);
    limits_prepare(plan);
    inherit_narrow(plan, &inherited);
    int bus_lifeline = -1, interrupted = 0;
    const pid_t bus = bus_start(plan, &bus_lifeline);

    state.inherited_children = descendants(NULL);
    adopt_orphans(true);
    Jail jail = start_patiently(&state, &caller, &inherited, &interrupted);
    adopt_orphans(plan->backend->pids != PIDS_AS_INIT);
    const int status = interrupted ? W_EXITCODE(0, interrupted) : run(&state, &jail, &caller, &inherited);

    bus_stop(bus, bus_lifeline);
    limits_finish(&state);
    guard_end(&state.guard, state.log_fd);
    clean_up();
    record_end(&state, status);
    return status;
}
