/* Watches the agents' login files. The launcher only compares their texts, and the `login` helper parses them. */
#include "launch/logins.h"

#include <sys/inotify.h>

#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "state/log.h"

enum { RECORDS_MAX = 100 };

static LIST(LoginState) states;

char *login_text(const char *path)
{
    AUTO_CLOSE const int fd = open_no_links(AT_FDCWD, path, O_RDONLY | O_NONBLOCK, 0);
    AUTO_BUF Buf text = {0};
    return fd >= 0 && read_all(fd, LOGIN_FILE_MAX, &text) ? buf_take(&text) : xstrdup("");
}

bool ask_login_helper(const Buf *request, Buf *answer, Error *error)
{
    Helper helper = helper_start("login");
    helper_ask(&helper, "login", request);
    const bool has_answered = helper_receive(&helper, answer, error);
    helper_end(&helper);
    return has_answered;
}

void log_login(const Launch *launch, const LoginFile *file, const char *action, const char *detail)
{
    static unsigned count;
    if (++count > RECORDS_MAX)
        return;
    Buf record = log_begin("login");
    json_text(&record, "agent", file->agent);
    json_text(&record, "path", file->path);
    json_text(&record, "action", action);
    json_text(&record, "detail", detail);
    log_end(launch->log_fd, &record);
}

static Logins planned_logins(const LaunchSpec *spec)
{
    Logins logins = {0};
    if (!logins_get(&spec->logins, &logins))
        die("the launch spec is damaged. Reinstall agent-sandbox");
    return logins;
}

Strings logins_swaps(const LaunchSpec *spec)
{
    return planned_logins(spec).swaps;
}

static void check_all(const Launch *launch, RunStage stage)
{
    FOR_EACH (state, &states)
        (*state->file.route ? sync_kept_login : undo_stand_ins)(launch, state, stage);
}

void logins_start(Launch *launch)
{
    const Logins logins = planned_logins(launch->spec);
    FOR_EACH (file, &logins.files)
        PUSH(&states, (LoginState){.file = *file, .real = xstrdup(""), .shown = xstrdup(""), .clean = xstrdup("")});
    check_all(launch, RUN_STARTING);
}

bool logins_are_watched(void)
{
    return states.count;
}

bool is_login_name(const char *name)
{
    FOR_EACH (state, &states)
        if (equal(path_name(state->file.path), name))
            return true;
    return false;
}

/* If a directory cannot be watched, or a file is written in place, the next round still finds the change. */
void logins_tend(const Launch *launch, int changes)
{
    FOR_EACH (state, &states) {
        AUTO_FREE char *dir = path_parent(state->file.path);
        (void)inotify_add_watch(changes, *state->file.route ? state->file.own_dir : dir, NAME_EVENTS);
    }
    check_all(launch, RUN_GOING);
}

void logins_finish(Launch *launch)
{
    if (launch->has_started)
        check_all(launch, RUN_ENDED);
    FOR_EACH (state, &states) {
        if (state->news)
            warn("%s", state->news);
        if (state->warning)
            warn("%s", state->warning);
    }
}
