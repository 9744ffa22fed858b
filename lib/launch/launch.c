/* The life of a run: one list of features, and one way out. */
#include "launch/launch.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/steps.h"

enum { ATTEMPTS = 5 };

typedef void Step(Launch *launch);

/*
 * Each `prepare` runs before the back end is started, and each `start` while it builds the jail, both from the top
 * down. The command starts only after all of them. Each `finish` runs once the jail has ended, from the bottom up, also
 * if the feature was never prepared or started. Any step may die, and the remaining finish steps still run.
 */
static const struct {
    const char *name;
    Step *prepare, *start, *finish;
    bool repeats; /* its steps are taken again for each attempt to build the jail */
} features[] = {
    {"how to resume", .finish = resume_finish},
    {"changes", .start = changes_start, .finish = changes_finish},
    {"the guard's question", .finish = autorun_ask},
    {"draft", .prepare = draft_prepare, .finish = draft_finish},
    {"log", .start = record_start, .finish = record_finish},
    {"audit", .start = audit_start, .finish = audit_finish},
    {"learning", .start = learn_start, .finish = learn_finish},
    {"run's directory", .prepare = rundir_prepare, .finish = rundir_finish},
    {"sessions", .prepare = sessions_listen, .finish = sessions_finish},
    {"limits", .prepare = limits_prepare, .start = limits_announce, .finish = limits_finish},
    {"system bus", .prepare = bus_prepare, .finish = bus_finish},
    {"Slurm", .prepare = slurm_prepare, .repeats = true},
    {"signing", .prepare = signing_prepare, .repeats = true},
    {"users and groups", .prepare = user_lookup_prepare, .repeats = true},
    {"git relay", .prepare = git_relay_prepare, .repeats = true},
    {"live grants", .prepare = live_prepare, .repeats = true},
    {"the jail's ending", .finish = jail_report},
    {"network", .prepare = network_prepare, .start = network_start, .finish = network_finish, .repeats = true},
    {"servers in jobs", .prepare = fabric_prepare, .repeats = true},
    {"certificate authority", .prepare = authority_prepare, .start = authority_await},
    {"descriptors", .prepare = inherit_narrow, .finish = inherit_finish},
    {"pointers", .start = pointers_start, .finish = pointers_finish},
    {"guard", .prepare = autorun_prepare, .start = autorun_start, .finish = autorun_finish},
    {"logins", .start = logins_start, .finish = logins_finish},
    {"secrets", .finish = secrets_finish},
    {"scan", .prepare = scan_prepare, .finish = scan_finish},
    {"services", .finish = services_stop, .repeats = true},
    {"jail", .prepare = jail_prepare, .finish = jail_finish, .repeats = true},
};

/* For die(), which cannot be given an argument. */
static struct {
    Launch *launch;
    pid_t launcher;
    size_t unfinished; /* the features from the top of the list whose finish step has not begun */
} current;

/* The one exit path. If a step dies, die() comes back here, and the rest go on. */
static void finish(Launch *launch)
{
    while (current.unfinished) {
        Step *step = features[--current.unfinished].finish;
        if (step)
            step(launch);
    }
}

/* A child that we have forked dies by itself. */
static void finish_after_failure(void)
{
    if (getpid() != current.launcher)
        return;
    current.launch->status = W_EXITCODE(EXIT_OUR_FAILURE, 0);
    finish(current.launch);
}

static bool try_to_start(Launch *launch, bool is_first)
{
    for (size_t i = 0; i < COUNT(features); i++)
        if (features[i].prepare && (is_first || features[i].repeats))
            features[i].prepare(launch);
    for (size_t i = 0; i < COUNT(features); i++)
        if (features[i].start && (is_first || features[i].repeats))
            features[i].start(launch);
    return jail_await_ready(launch);
}

static void undo_attempt(Launch *launch)
{
    for (size_t i = COUNT(features); i--;)
        if (features[i].finish && features[i].repeats)
            features[i].finish(launch);
}

/* A mount that comes or goes while bwrap works makes it fail, so a failed start is tried again. */
static bool start_jail(Launch *launch)
{
    for (int attempt = 1; !try_to_start(launch, attempt == 1); attempt++) {
        undo_attempt(launch);
        if (launch->interrupted)
            return false;
        if (attempt == ATTEMPTS)
            jail_give_up(launch);
    }
    return true;
}

int launch(LaunchSpec *spec)
{
    spec->shape.view = &spec->view;
    spec->shape.host = &spec->host;
    /* The descriptors are listed before anything else opens one. */
    Launch run = {.spec = spec, .changeable = spec, .inherited = inherit_list(), .log_fd = -1};
    run.caller = caller_take_over();
    current.launch = &run;
    current.launcher = getpid();
    current.unfinished = COUNT(features);
    on_failure(finish_after_failure);
    run.status = start_jail(&run) ? jail_run(&run) : W_EXITCODE(0, run.interrupted);
    finish(&run);
    on_failure(NULL);
    current.launch = NULL;
    return run.status;
}
