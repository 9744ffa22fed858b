/* The jail's own process: starting it, running the command in it, and ending it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "backend/start/start.h"
#include "base/files.h"
#include "base/helper.h"
#include "base/system.h"
#include "launch/steps.h"

enum { BACKEND_END_MS = 2000 };

/*
 * If `enter` is not a namespace's init, the jail's processes could outlive it, so we adopt them in order to end them.
 * Until the jail is ready the same goes for bwrap's child, which waits for ever if its parent is killed.
 */
static void adopt_orphans(bool adopts)
{
    if (prctl(PR_SET_CHILD_SUBREAPER, adopts) < 0)
        die_errno("cannot adopt the jail's orphans");
}

void jail_prepare(Launch *launch)
{
    launch->other_children = descendants(NULL);
    adopt_orphans(true);
    jail_start(launch);
}

int jail_run(Launch *launch)
{
    Jail *jail = &launch->jail;
    adopt_orphans(launch->spec->backend->pids != PIDS_AS_INIT);
    masks_fill_gaps(launch);
    secrets_start(launch);
    limits_start(launch);
    tasks_offer(launch);
    const bool sent = inherit_send(&launch->inherited, jail->control);
    /* This can fail, so it comes before the command starts. */
    inherit_hand_over(&launch->inherited);
    launch->has_started = sent && jail_send(jail->control, JAIL_GO, 0, NULL, NULL, 0);
    const int status = launch->has_started ? jail_supervise(launch) : -1;
    /* The guard can work while the kernel takes the namespaces apart, unless a task could still join them. */
    if (jail->is_empty && !launch->spec->tasks_fd)
        guard_begin_review(&launch->guard);
    jail->is_lost = status < 0;
    return jail->is_lost ? W_EXITCODE(EXIT_OUR_FAILURE, 0) : status;
}

/* Says which program a signal killed, or gives NULL. Our child execs one after another, so its name is read first. */
static char *reap(const Launch *launch, pid_t pid)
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
    const char *who = name ? name : path ? launch->spec->backend->name : "enter";
    return format("the helper %.*s %s", (int)strcspn(who, "\n"), who, ending);
}

/* `enter` ends when the control socket closes, and the back end once every process in the jail has. */
static void end_backend(Launch *launch, pid_t pid, bool ends_by_itself)
{
    Jail *jail = &launch->jail;
    close(jail->control);
    const bool is_stuck =
        !ends_by_itself && !wait_ready(jail->errors, 0, now_ms() + BACKEND_END_MS) && !child_has_ended(pid);
    if (is_stuck && kill(pid, SIGKILL) < 0)
        warn("cannot end the back end: %s", strerror(errno));
    AUTO_FREE char *death = reap(launch, pid);
    jail->death = is_stuck ? NULL : take_pointer(&death);
    jail->error = first_message(jail->errors);
    close(jail->errors);
    close_at_exit(&jail->mounts);
    close_at_exit(&jail->root);
    FOR_EACH (tree, &jail->covered)
        close(tree->fd);
}

void jail_report(Launch *launch)
{
    const Jail *jail = &launch->jail;
    if (!jail->is_ready)
        return;
    if (jail->leftovers)
        say("the jail has ended, and so has what still ran in it: %s. To keep work running, start the jail itself in "
            "tmux or with nohup (nohup agent-sandbox COMMAND &), and join it with agent-sandbox-ctl exec",
            jail->leftovers);
    if (jail->death)
        (jail->is_lost ? say : warn)("%s during the run", jail->death);
    if (jail->is_lost && (*jail->error || !jail->death))
        say("%s", *jail->error ? jail->error : "the jail was killed from outside");
}

/* No process of the jail is left afterwards, so that none can undo the guard's work. */
void jail_finish(Launch *launch)
{
    Jail *jail = &launch->jail;
    const pid_t pid = jail->pid;
    if (!pid)
        return;
    jail->pid = 0;
    const bool ends_by_itself = jail->is_ready && launch->spec->backend->pids == PIDS_AS_INIT;
    end_backend(launch, pid, ends_by_itself);
    hear_tasks(launch, SIZE_MAX);
    if (!ends_by_itself) {
        const Pids spared = own_processes(launch);
        descendants_end(&spared);
        free(spared.items);
    }
    if (jail->is_ready)
        terminal_take_back(&launch->caller);
}

Pids own_processes(const Launch *launch)
{
    Pids own = {0};
    FOR_EACH (pid, &launch->other_children)
        PUSH(&own, *pid);
    FOR_EACH (service, &launch->services)
        PUSH(&own, service->pid);
    PUSH(&own, launch->secrets.scanner.pid);
    PUSH(&own, launch->guard.helper.pid);
    return own;
}

void jail_give_up(const Launch *launch)
{
    const Jail *jail = &launch->jail;
    if (jail->death)
        die("cannot build the jail: %s%s%s. " HELPER_ADVICE, jail->death, *jail->error ? ": " : "", jail->error);
    die("cannot build the jail: %s; %s", *jail->error ? jail->error : "the back end ended without a word",
        starter_of(launch->spec->backend)->fix(jail->error));
}
