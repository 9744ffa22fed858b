/* Reads and repairs the files that run programs later. A jail can write them, so this process confines itself first. */
#include <errno.h>

#include "base/files.h"
#include "base/helper.h"
#include "base/path.h"
#include "base/process.h"
#include "review.h"
#include "seccomp/offline.h"

static const char usage[] = "Usage: guard\n"
                            "Started by agent-sandbox, with a request on standard input. Compares the files that run\n"
                            "programs later with a snapshot, and sets aside what a jail planted.\n";

/*
 * To set a file aside is to change its directory. If the jail has closed that directory or put a link in its place,
 * the repair starts higher up. An absent directory has nothing to repair.
 */
static void allow_dir(const char *dir, Strings *allowed, Descriptors *dirs)
{
    if (within_any(dir, allowed))
        return;
    const int fd = open_no_links(AT_FDCWD, dir, O_PATH | O_DIRECTORY, 0);
    const bool is_absent = fd < 0 && errno == ENOENT;
    AUTO_FREE char *parent = path_parent(dir);
    if (fd >= 0) {
        strings_add(allowed, dir);
        PUSH(dirs, fd);
    } else if (!is_absent && !equal(parent, dir)) {
        allow_dir(parent, allowed, dirs);
    }
}

/* It is made only when something is set aside. Our state may be reached through the user's own links. */
static void allow_aside_dir(const char *dir, Descriptors *dirs)
{
    const int fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE char *parent = path_parent(dir);
    if (fd >= 0)
        PUSH(dirs, fd);
    else if (!equal(parent, dir))
        allow_aside_dir(parent, dirs);
}

/* The snapshot is ours, so the places come from no file that a jail could have written. */
static void confine_to_review(const Snapshot *snapshot, const char *aside_dir)
{
    AUTO_STRINGS Strings allowed = {0};
    Descriptors dirs = {0};
    allow_aside_dir(aside_dir, &dirs);
    allow_dir(snapshot->project, &allowed, &dirs);
    FOR_EACH (sample, &snapshot->samples) {
        AUTO_FREE char *parent = path_parent(sample->what.path);
        if (sample->what.kind != GUARDED_REPORT && sample->what.kind != GUARDED_DENIED)
            allow_dir(parent, &allowed, &dirs);
    }
    confine_to_writing(dirs.items, dirs.count);
}

static GuardNews review_request(Reader *in)
{
    const char *aside_dir = get_text(in);
    const bool ran_here = get_u32(in);
    Snapshot snapshot = {0};
    /* A snapshot that was not written to its end is from a run whose command never started. */
    if (!snapshot_decode(*in, &snapshot))
        return GUARD_FINISHED;
    if (!ran_here && !exists(snapshot.project))
        return GUARD_DECLINES;
    open_the_way(snapshot.project);
    confine_to_review(&snapshot, aside_dir);
    review(&snapshot, aside_dir);
    return GUARD_FINISHED;
}

int main(int argc, char **argv)
{
    help_if_asked(argc, argv, usage);
    Reader in = helper_request();
    report(review_request(&in), "", "");
    return 0;
}
