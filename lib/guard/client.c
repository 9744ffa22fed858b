#include "guard/client.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "policy/policy.h"
#include "state/log.h"

enum { NAMED_MAX = 8, NAMED_IN_DIRECTORY_MAX = 3 };

/* What has been set aside. */
typedef struct {
    Strings paths, details;
    bool has_kept_inside;
} Tally;

const char *guard_state_dir(void)
{
    static const char *real;
    AUTO_FREE char *state = user_state_dir();
    if (!real)
        real = realpath(state, NULL);
    return real ? real : take_pointer(&state);
}

Buf guard_request(GuardRequest request)
{
    Buf bytes = {0};
    put_u32(&bytes, request);
    put_text(&bytes, guard_state_dir());
    return bytes;
}

static void record(int log_fd, const char *action, const char *path, const char *detail)
{
    Buf line = log_begin("guard");
    json_text(&line, "path", path);
    json_text(&line, "action", action);
    json_text(&line, "detail", detail);
    log_end(log_fd, &line);
}

static void note_set_aside(Tally *tally, int log_fd, GuardNews news, const char *path, const char *what)
{
    AUTO_FREE char *detail = format("would run a program outside the jail; set aside: %s", what);
    record(log_fd, "set-aside", path, detail);
    strings_add(&tally->paths, path);
    strings_add(&tally->details, what);
    tally->has_kept_inside |= news == GUARD_KEPT_INSIDE;
}

static size_t count_in(const Strings *paths, const char *dir)
{
    size_t count = 0;
    FOR_EACH (path, paths)
        count += path_beneath(*path, dir) && !strchr(path_relative(*path, dir), '/');
    return count;
}

/* A hook manager writes a dozen files, which are named by their directory. */
static char *short_list(const Tally *tally)
{
    AUTO_STRINGS Strings names = {0};
    for (size_t i = 0; i < tally->paths.count && names.count <= NAMED_MAX; i++) {
        AUTO_FREE char *dir = path_parent(tally->paths.items[i]);
        const size_t count = count_in(&tally->paths, dir);
        AUTO_FREE char *name = names.count == NAMED_MAX ? xstrdup("and more")
                               : count > NAMED_IN_DIRECTORY_MAX
                                   ? format("%s (%zu files)", dir, count)
                                   : format("%s (%.200s)", tally->paths.items[i], tally->details.items[i]);
        strings_add_once(&names, name);
    }
    return strings_join(&names, ", ");
}

static void announce(const Tally *tally, const char *run_id)
{
    AUTO_FREE char *list = short_list(tally);
    warn("set aside changes that would run programs outside the jail: %.3000s. %sTo put them back, run "
         "`agent-sandbox-ctl accept %s`; add --show to look first",
         list, tally->has_kept_inside ? "Git hooks and agent settings still work in this project's jails. " : "",
         run_id);
}

static void tell(int log_fd, GuardNews news, const char *path, const char *text)
{
    warn("%s%s%s", path, *path ? " " : "", text);
    if (news != GUARD_ADVISES)
        record(log_fd, news == GUARD_FAILED ? "failed" : "reported", path, text);
}

/* False after the last report. */
static bool hear_one(Helper *helper, int log_fd, Tally *tally, GuardOutcome *outcome)
{
    AUTO_BUF Buf answer = {0};
    if (!helper_receive(helper, &answer, &outcome->why))
        return false;
    Reader in = reader_of(answer.data, answer.size);
    const uint32_t news = get_u32(&in);
    AUTO_FREE char *path = get_text(&in);
    AUTO_FREE char *text = get_text(&in);
    if (!reader_done(&in) || news > GUARD_END)
        return fail(&outcome->why, "the helper guard gave a damaged answer");
    outcome->copies_done |= news == GUARD_COPIES_DONE;
    outcome->snapshot_done |= news == GUARD_SNAPSHOT_DONE;
    if (news <= GUARD_KEPT_INSIDE)
        note_set_aside(tally, log_fd, (GuardNews)news, path, text);
    else if (news <= GUARD_ADVISES)
        tell(log_fd, (GuardNews)news, path, text);
    if (news != GUARD_END)
        return true;
    outcome->must_retry = *text;
    return fail(&outcome->why, "%s", text);
}

GuardOutcome guard_hear(Helper *helper, const char *run_id, int log_fd)
{
    GuardOutcome outcome = {.must_retry = true};
    Tally tally = {0};
    while (hear_one(helper, log_fd, &tally, &outcome))
        continue;
    helper_end(helper);
    if ((outcome.has_set_aside = tally.paths.count))
        announce(&tally, run_id);
    strings_free(&tally.paths);
    strings_free(&tally.details);
    return outcome;
}

GuardOutcome guard_call(Buf *request)
{
    Helper helper = {0};
    helper_ask(&helper, "guard", request);
    buf_free(request);
    return guard_hear(&helper, "", -1);
}
