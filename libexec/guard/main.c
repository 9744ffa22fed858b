/* Reads and repairs the files that run programs later. A jail can write them, so this process confines itself first. */
#include <errno.h>
#include <string.h>

#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/process.h"
#include "guard.h"
#include "seccomp/offline.h"

static const char usage[] = "Usage: guard\n"
                            "Started by agent-sandbox, with a request on standard input. Compares the files that run\n"
                            "programs later with a snapshot, sets aside what a jail planted, and puts back what the\n"
                            "user accepts.\n";

/* The directories that we may write in. They come from files of ours, never from one that a jail could have written. */
typedef struct {
    Strings paths;
    Descriptors dirs;
} Allowed;

/* Each report is sent at once, so that the user hears of a file that was moved even if we crash on the next. */
void report(GuardNews news, const char *path, const char *text)
{
    AUTO_BUF Buf answer = {0};
    put_u32(&answer, news);
    put_text(&answer, path);
    put_text(&answer, text);
    helper_reply(&answer);
}

/*
 * To set a file aside is to change its directory. If the jail has closed that directory or put a link in its place,
 * the repair starts higher up. An absent directory has nothing to repair, unless we are to make it.
 */
static void allow_dir(Allowed *allowed, const char *dir, bool may_be_made)
{
    if (within_any(dir, &allowed->paths))
        return;
    const int fd = open_no_links(AT_FDCWD, dir, O_PATH | O_DIRECTORY, 0);
    const bool is_absent = fd < 0 && errno == ENOENT;
    AUTO_FREE char *parent = path_parent(dir);
    if (fd >= 0) {
        strings_add(&allowed->paths, dir);
        PUSH(&allowed->dirs, fd);
    } else if ((!is_absent || may_be_made) && !equal(parent, dir)) {
        allow_dir(allowed, parent, may_be_made);
    }
}

static void allow_files(Allowed *allowed, const Samples *samples, bool may_be_made)
{
    FOR_EACH (sample, samples) {
        AUTO_FREE char *parent = path_parent(sample->what.path);
        if (sample->what.kind != GUARDED_REPORT && sample->what.kind != GUARDED_DENIED)
            allow_dir(allowed, parent, may_be_made);
    }
}

static void confine(Allowed *allowed, const char *state)
{
    allow_dir(allowed, state, true);
    confine_to_writing(allowed->dirs.items, allowed->dirs.count);
}

/* The files outside the project have been reviewed, and must not be again at each launch. */
static bool keep_looking(const Snapshot *snapshot, const Circumstances *known, Error *error)
{
    const Snapshot rest = snapshot_part(snapshot, true);
    AUTO_BUF Buf bytes = {0};
    snapshot_encode(&rest, &bytes);
    if (rest.samples.count < snapshot->samples.count &&
        !replace_file(AT_FDCWD, known->file, bytes.data, bytes.size, S_IRUSR | S_IWUSR))
        return fail(error, "cannot write %s: %s", known->file, strerror(errno));
    return fail(error,
                "its project %s is gone. If you moved it, start agent-sandbox there. If you deleted it, remove %s",
                snapshot->project, known->file);
}

static bool review_snapshot(const char *state, const Snapshot *snapshot, const Circumstances *known, Whereabouts where,
                            Error *error)
{
    /* This node cannot see the project, so the review is left to another. */
    if (where != PROJECT_FOUND && !known->ran_here)
        return true;
    const Snapshot part = where == PROJECT_FOUND ? *snapshot : snapshot_part(snapshot, false);
    if (!review(state, &part, known, where == PROJECT_FOUND, error))
        return false;
    if (where == PROJECT_LOST)
        return keep_looking(snapshot, known, error);
    if (where == PROJECT_REPLACED)
        report(GUARD_REPORTED, snapshot->project,
               "is not the directory that a killed run worked in, and is left as it is. If you kept the old one, check "
               "its git hooks and settings");
    report(GUARD_SNAPSHOT_DONE, "", "");
    return true;
}

static bool answer_review(const char *state, Reader *in, Error *error)
{
    const Circumstances known = get_circumstances(in);
    const Reader stored = get_bytes(in), list = get_bytes(in);
    Snapshot snapshot = {0};
    Copies copies = {0};
    Allowed allowed = {0};
    if (stored.left && !snapshot_decode(stored, &snapshot))
        return fail(error,
                    "%s is damaged or from a newer version. Check that project's git hooks and settings yourself, and "
                    "then remove that file",
                    known.file);
    if (list.left && !copies_decode(list, &copies))
        return fail(error, "the list of its private copies is damaged or from a newer version");
    const Whereabouts where = stored.left ? locate_project(&known, &snapshot) : PROJECT_DELETED;
    if (where == PROJECT_FOUND)
        allow_dir(&allowed, snapshot.project, false);
    if (list.left)
        allow_dir(&allowed, copies.dir, false);
    allow_files(&allowed, &snapshot.samples, false);
    allow_files(&allowed, &copies.bases, false);
    confine(&allowed, state);
    const bool is_reviewed = !stored.left || review_snapshot(state, &snapshot, &known, where, error);
    if (list.left && !review_copies(state, &copies, known.was_killed, error))
        return false;
    report(GUARD_COPIES_DONE, "", "");
    return is_reviewed;
}

static bool answer_fill(const char *state, Reader *in, Error *error)
{
    Copies copies;
    Allowed allowed = {0};
    if (!copies_decode(*in, &copies))
        return fail(error, "the request is damaged");
    allow_dir(&allowed, copies.dir, false);
    confine_to_writing(allowed.dirs.items, allowed.dirs.count);
    return fill_copies(state, &copies, error);
}

static bool answer_accept(const char *state, Reader *in, Error *error)
{
    const char *dir = get_text(in);
    const Sample shown = get_sample(in, SAMPLE_FORMAT);
    Slot slot;
    Allowed allowed = {0};
    if (!slot_read(dir, &slot))
        return fail(error, "the change to %s has just been accepted or dropped", shown.what.path);
    allow_files(&allowed, &(Samples){&slot.theirs, 1}, true);
    confine(&allowed, state);
    return accept_slot(state, &slot, &shown, error);
}

int main(int argc, char **argv)
{
    static bool (*const answers[])(const char *state, Reader *in, Error *error) = {
        [GUARD_REVIEW] = answer_review, [GUARD_FILL] = answer_fill, [GUARD_ACCEPT] = answer_accept};
    help_if_asked(argc, argv, usage);
    Reader in = helper_request();
    const uint32_t request = get_u32(&in);
    const char *state = get_text(&in);
    Error error;
    if (request >= COUNT(answers))
        die("guard: the request is damaged");
    report(GUARD_END, "", answers[request](state, &in, &error) ? "" : error.text);
    return 0;
}
