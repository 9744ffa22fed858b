#include "trial.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "base/environment.h"
#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/thread.h"
#include "launch/launch.h"
#include "policy/policy.h"
#include "state/memory.h"
#include "state/places.h"

static Strings made;

static void remove_all(void)
{
    FOR_EACH (dir, &made)
        if (!remove_tree(AT_FDCWD, *dir))
            warn("cannot remove %s", *dir);
}

static void *exit_on_signal(void *signals)
{
    int number;
    if (sigwait(signals, &number) == 0) {
        remove_all();
        exit_like(W_EXITCODE(0, number));
    }
    return NULL;
}

/*
 * Removes the trial directories at exit or on a fatal signal. A separate thread waits for signals, because the main
 * thread may be blocked, for example on a stalled mount.
 */
static bool remove_at_end(void)
{
    static const int deadly[] = {SIGINT, SIGTERM, SIGHUP};
    static sigset_t signals;
    struct sigaction action;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT(deadly); i++)
        if (sigaction(deadly[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&signals, deadly[i]);
    return atexit(remove_all) == 0 && sigprocmask(SIG_BLOCK, &signals, NULL) == 0 &&
           thread_start(NULL, exit_on_signal, &signals);
}

const char *trial_dir(const char *parent, const char *verb)
{
    AUTO_FREE char *real = realpath(parent, NULL);
    AUTO_FREE char *dir = real ? format("%s/agent-sandbox-%s.XXXXXX", equal(real, "/") ? "" : real, verb) : NULL;
    if (!dir || !mkdtemp(dir))
        return NULL;
    strings_add(&made, dir);
    if (made.count == 1 && !remove_at_end())
        die_errno("cannot arrange to remove %s", dir);
    return made.items[made.count - 1];
}

static void set_state_home(const char *dir)
{
    if ((dir ? setenv("XDG_STATE_HOME", dir, true) : unsetenv("XDG_STATE_HOME")) < 0)
        die_errno("cannot set XDG_STATE_HOME");
}

void trial_use_state(Strings *env, const char *dir)
{
    AUTO_STRINGS Strings writable = writable_recall();
    AUTO_FREE char *own = env_nonempty("XDG_STATE_HOME") ? xstrdup(env_nonempty("XDG_STATE_HOME")) : NULL;
    set_state_home(dir);
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *mark = path_join(state, STATE_TRIAL_NAME);
    if (!make_dirs(mark, S_IRWXU) || !writable_remember(&writable))
        die_errno("cannot write in %s", dir);
    set_state_home(own);
    env_set(env, "XDG_STATE_HOME", dir);
    rundir_hold_off_sweeps();
}
