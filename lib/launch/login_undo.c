/*
 * A jail shares the real login files, because a copy would fall behind when a token is refreshed, and a mount point
 * cannot be saved by rename or removed by a logout. So a stand-in that an agent saves is undone as soon as it is seen.
 */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "launch/logins.h"

/* A file that is empty for longer is a logout, and not a step in saving. */
enum { SAVING_MS = 2000 };

static void set_text(char **place, const char *text)
{
    free(*place);
    *place = xstrdup(text);
}

/* NULL if the text has no stand-in. One that is not JSON may be encrypted. Without the helper, all of it is undone. */
static char *without_stand_ins(const Launch *launch, const LoginState *state, const char *text, RunStage stage)
{
    const bool is_marked = strstr(text, STAND_IN_MARK);
    if (!is_marked && (*text == '{' || !*text || stage == RUN_STARTING))
        return NULL;
    AUTO_BUF Buf request = {0};
    AUTO_BUF Buf answer = {0};
    Error error;
    put_u32(&request, LOGIN_UNDO);
    put_text(&request, path_name(state->file.path));
    put_text(&request, launch->spec->user_name);
    put_text(&request, state->clean);
    put_text(&request, text);
    Reader in = ask_login_helper(&request, &answer, &error) ? reader_of(answer.data, answer.size) : (Reader){0};
    const bool has_stand_in = get_u32(&in);
    AUTO_FREE char *clean = get_text(&in);
    if (!reader_done(&in))
        return is_marked ? xstrdup(state->clean) : NULL;
    return has_stand_in ? take_pointer(&clean) : NULL;
}

static void note_clean(LoginState *state, const char *text)
{
    state->empty_since = *text ? 0 : state->empty_since ? state->empty_since : now_ms();
    if (*text || now_ms() - state->empty_since > SAVING_MS || !*state->clean) {
        set_text(&state->clean, text);
        set_text(&state->real, text);
    }
}

/* Such an agent would be left with no login at all, and the stand-in has displaced none. So it stays for the run. */
static bool is_needed(const Launch *launch, const LoginState *state, const char *text)
{
    FOR_EACH (variable, &launch->spec->own_env) {
        const char *stand_in = strstr(*variable, STAND_IN_MARK);
        if (stand_in && strstr(text, stand_in))
            return state->file.needs_saved_key && (off_t)strlen(state->clean) < LOGIN_SIZE_MIN;
    }
    return false;
}

static bool put_back(const char *path, const char *text)
{
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE const int dir = open_no_links(AT_FDCWD, parent, O_PATH | O_DIRECTORY, 0);
    if (dir < 0 || !*text)
        return dir >= 0 && (unlinkat(dir, path_name(path), 0) == 0 || errno == ENOENT);
    return replace_file(dir, path_name(path), text, strlen(text), S_IRUSR | S_IWUSR);
}

static void undo(const Launch *launch, LoginState *state, const char *clean)
{
    const char *path = state->file.path;
    const bool is_undone = put_back(path, clean);
    free(state->warning);
    state->warning = is_undone ? format("a stand-in for your key was saved in %s. It is of no use outside the jail, so "
                                        "that was undone. To save the key itself, log %s in outside",
                                        path, state->file.agent)
                               : format("a stand-in for your key was saved in %s and cannot be taken out (%s); log %s "
                                        "in again outside",
                                        path, strerror(errno), state->file.agent);
    log_login(launch, &state->file, is_undone ? "undone" : "failed", state->warning);
    if (is_undone)
        note_clean(state, clean);
}

void undo_stand_ins(const Launch *launch, LoginState *state, RunStage stage)
{
    AUTO_FREE char *text = login_text(state->file.path);
    if (equal(text, state->real) || (stage != RUN_ENDED && is_needed(launch, state, text)))
        return;
    AUTO_FREE char *clean = without_stand_ins(launch, state, text, stage);
    AUTO_FREE char *again = clean ? login_text(state->file.path) : NULL;
    /* If the file has changed meanwhile, that may be a real login, and the next round looks again. */
    if (!clean)
        note_clean(state, text);
    else if (equal(again, text))
        undo(launch, state, clean);
}
