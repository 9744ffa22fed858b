/* A login that a route keeps outside. The jail's version is an ordinary file in a directory of ours. */
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/logins.h"

static bool is_in_use(const LaunchSpec *spec, const LoginFile *file, const char *name)
{
    FOR_EACH (op, &spec->view.ops)
        if (op->in_own_dir && equal(op->in_own_dir, file->own_dir) && equal(op->own_place, name))
            return true;
    FOR_EACH (pattern, &file->own_names)
        if (name_matches(*pattern, name))
            return true;
    return false;
}

/* An agent would take the mount point of a file that has since been removed outside for an empty file. */
static void remove_old_places(const LaunchSpec *spec, const LoginFile *file)
{
    AUTO_CLOSE const int dir = open(file->own_dir, OPEN_DIR);
    AUTO_STRINGS Strings names = {0};
    struct stat info;
    if (dir < 0 || !list_dir(dir, ".", &names))
        die_errno("cannot read %s", file->own_dir);
    FOR_EACH (name, &names)
        if (fstatat(dir, *name, &info, AT_SYMLINK_NOFOLLOW) == 0 && (!info.st_size || S_ISLNK(info.st_mode)) &&
            !is_in_use(spec, file, *name))
            (void)unlinkat(dir, *name, 0); /* a directory stays */
}

static bool ask_to_sync(const LoginFile *file, const char *backup, bool is_starting, LoginNews *news, Error *error)
{
    AUTO_BUF Buf request = {0};
    AUTO_BUF Buf answer = {0};
    put_u32(&request, LOGIN_SYNC);
    put_text(&request, file->route);
    put_text(&request, file->stand_in);
    put_text(&request, file->path);
    put_text(&request, file->own_dir);
    put_text(&request, backup);
    put_u32(&request, file->is_read_only);
    put_u32(&request, is_starting);
    if (!ask_login_helper(&request, &answer, error))
        return false;
    Reader in = reader_of(answer.data, answer.size);
    *news = get_u32(&in);
    return true;
}

/* The texts are read before the helper runs, so a change that comes meanwhile is seen in the next round. */
static bool has_changed(LoginState *state)
{
    AUTO_FREE char *own_path = path_join(state->file.own_dir, path_name(state->file.path));
    AUTO_FREE char *real = state->real, *shown = state->shown;
    state->real = login_text(state->file.path);
    state->shown = login_text(own_path);
    return !equal(real, state->real) || !equal(shown, state->shown);
}

static char *warning_for(const LoginFile *file, LoginNews news)
{
    return news != LOGIN_LEFT_INSIDE ? NULL
                                     : format("%s was logged out only in this jail, and %s still holds your login; to "
                                              "end that, log out outside",
                                              file->agent, file->path);
}

static char *news_of(const LoginFile *file, LoginNews news, const char *backup)
{
    if (news == LOGIN_NOT_SAVED)
        return format("a login that was made in the jail was not saved, as %s is read-only there; log %s in outside",
                      file->path, file->agent);
    return news != LOGIN_REPLACED
               ? NULL
               : format("a login that was made in the jail has replaced the one in %s. The earlier one "
                        "is beside it as %s; move that back, or delete it",
                        file->path, backup);
}

void sync_kept_login(const Launch *launch, LoginState *state, RunStage stage)
{
    const LoginFile *file = &state->file;
    LoginNews news;
    Error error;
    if (stage == RUN_STARTING)
        remove_old_places(launch->spec, file);
    const bool is_due = stage == RUN_STARTING || (stage == RUN_ENDED && state->warning);
    if (!is_due && !has_changed(state))
        return;
    /* Only the first one is kept, which is the user's. Its name holds the file's own, so that no jail is shown it. */
    AUTO_FREE char *backup =
        state->news ? xstrdup("") : format("%s.before-%s", path_name(file->path), launch->spec->run_id);
    const bool is_done = ask_to_sync(file, backup, stage == RUN_STARTING, &news, &error);
    if (!is_done && stage == RUN_STARTING)
        die("%s", error.text);
    if (stage == RUN_STARTING)
        (void)has_changed(state); /* the command has not started, so the change is the helper's own */
    free(state->warning);
    state->warning = is_done ? warning_for(file, news) : format("%s; the next launch here tries again", error.text);
    if (is_done && !state->news)
        state->news = news_of(file, news, backup);
    if (!is_done || news == LOGIN_SAVED || news == LOGIN_REPLACED)
        log_login(launch, file, is_done ? "saved" : "failed",
                  is_done ? "a login that was made in the jail was saved" : state->warning);
}
