/*
 * Carries out STATE_DIR. All of the state moves, and not only that of jobs, because each launch must know what any
 * earlier jail could write. A link in the usual directory names the new place. So every program of ours finds it, and
 * every jail has it hidden, whatever their configuration, and nodes need only read the home.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/process.h"
#include "base/system.h"
#include "base/trees.h"
#include "frontend/frontend.h"
#include "paths/host.h"
#include "pointers/record.h"
#include "state/live.h"
#include "state/lock.h"
#include "state/places.h"
#include "state/runtime.h"

#define MOVE_LOCK "move.lock"
#define NOT_YET "STATE_DIR is not in use yet; it takes effect at the first launch after your other jails and jobs end"

/* Jobs need none of these. Drafts and the service's data have settings of their own. */
static bool stays(const char *name)
{
    return *name == '.' ||
           strings_have(WORDS("drafts", "serve", "runtime-v1", STATE_MOVED_NAME, STATE_MOVING_NAME, MOVE_LOCK), name);
}

static Strings things_to_move(const char *dir)
{
    AUTO_STRINGS Strings names = {0};
    Strings paths = {0};
    if (!list_dir(AT_FDCWD, dir, &names) && errno != ENOENT)
        die_errno("cannot move %s to STATE_DIR", dir);
    FOR_EACH (name, &names)
        if (!stays(*name))
            strings_take(&paths, path_join(dir, *name));
    return paths;
}

static bool is_held(const char *path)
{
    AUTO_CLOSE const int fd = open(path, O_RDWR | O_CLOEXEC);
    AUTO_CLOSE const int lock = fd < 0 ? -1 : lock_take(fd, path, HOLD_INDEFINITELY, false);
    if (lock >= 0)
        lock_release(path);
    return fd >= 0 && lock < 0;
}

/* A running jail would go on writing in the old place, and might be able to see the new one. */
static bool has_running_jails(const char *state)
{
    AUTO_FREE char *dir = writers_dir(state);
    AUTO_STRINGS Strings names = {0}, here = live_runs();
    (void)list_dir(AT_FDCWD, dir, &names); /* it is absent before the first run */
    FOR_EACH (name, &names) {
        AUTO_FREE char *path = path_join(dir, *name);
        if (is_held(path))
            return true;
    }
    return here.count;
}

/* cp keeps the times that our records go by, and the hard links of installed packages. */
static bool copy_into(const Strings *paths, const char *place, const char *name, Error *error)
{
    AUTO_FREE char *to = path_join(place, name);
    AUTO_STRINGS Strings argv = {0};
    AUTO_BUF Buf output = {0};
    if (mkdir(to, S_IRWXU) < 0)
        return fail(error, "%s", strerror(errno));
    STRINGS_ADD(&argv, "/bin/cp", "-RP", "--preserve=mode,timestamps,links", "-t", to);
    FOR_EACH (path, paths) {
        open_up_tree(AT_FDCWD, *path);
        strings_add(&argv, *path);
    }
    const int result = paths->count ? run_captured(&(Spawn){.argv = argv.items}, NO_DEADLINE, &output) : 0;
    AUTO_FREE char *ending = result ? failure_text(result) : NULL;
    buf_text(&output, "");
    return !result || fail(error, "cp %s: %.*s", ending, (int)strcspn(output.data, "\n"), output.data);
}

static void remove_all(const Strings *paths)
{
    FOR_EACH (path, paths)
        if (!remove_tree(AT_FDCWD, *path))
            warn("cannot remove %s, which has been copied to STATE_DIR: %s", *path, strerror(errno));
}

/* Queued jobs name their tickets by the old path. */
static void leave_way_to_tickets(const char *old_state)
{
    AUTO_FREE char *state = user_state_dir();
    AUTO_FREE char *link = path_join(old_state, "slurm"), *target = path_join(state, "slurm");
    if (exists(target) && symlink(target, link) < 0)
        warn("jobs that are still queued will fail, as %s cannot be made: %s", link, strerror(errno));
}

static bool note_earlier_place(const char *home, const char *place, Error *error)
{
    AUTO_FREE char *earlier = moved_state(home, STATE_MOVED_NAME);
    AUTO_FREE char *links = path_join(place, "state/" STATE_EARLIER_NAME);
    AUTO_FREE char *link = earlier ? path_join(links, path_name(earlier)) : NULL;
    return !earlier || (make_dirs(links, S_IRWXU) && symlink(earlier, link) == 0) || fail(error, "%s", strerror(errno));
}

static void drop_unfinished(const char *moving)
{
    AUTO_FREE char *place = read_link(AT_FDCWD, moving);
    if (place && ((is_private_dir(place) && !remove_tree(AT_FDCWD, place)) || unlink(moving) < 0))
        die_errno("cannot remove %s, which an unfinished move to STATE_DIR has left", place);
}

/* The name is new, so no jail has prepared the directory. The link `moving` has it hidden until the copy is whole. */
static void move_state(const char *home, const char *parent)
{
    AUTO_FREE char *moved = path_join(home, STATE_MOVED_NAME), *moving = path_join(home, STATE_MOVING_NAME);
    AUTO_FREE char *state = user_state_dir(), *cache = user_cache_dir();
    AUTO_FREE char *place = path_join(parent, "agent-sandbox-state.XXXXXX");
    AUTO_STRINGS Strings records = things_to_move(state), caches = things_to_move(cache);
    Error error;
    drop_unfinished(moving);
    if (!mkdtemp(place) || symlink(place, moving) < 0)
        die_errno("cannot move agent-sandbox's state to %s; set STATE_DIR to a directory that you can write", parent);
    if (records.count || caches.count)
        say("moving logs, records and caches to %s, as STATE_DIR asks. This happens once", place);
    if (!copy_into(&records, place, "state", &error) || !copy_into(&caches, place, "cache", &error) ||
        !note_earlier_place(home, place, &error)) {
        drop_unfinished(moving);
        die("cannot copy agent-sandbox's state to %s (%s); make room, or change STATE_DIR", parent, error.text);
    }
    /* A launch that was already past await_state_move is writing in the old place. */
    if (has_running_jails(state)) {
        drop_unfinished(moving);
        warn(NOT_YET);
        return;
    }
    if (rename(moving, moved) < 0)
        die_errno("cannot make %s", moved);
    remove_all(&records);
    leave_way_to_tickets(state);
    remove_all(&caches);
}

static char *real_parent(const char *asked)
{
    PathMap paths = host_path_map();
    paths.tainted = writable_recall();
    refuse_planted(&paths, asked);
    char *real = make_dirs(asked, S_IRWXU) ? realpath(asked, NULL) : NULL;
    if (!real)
        die_errno("cannot make %s; set STATE_DIR to a directory that you can write", asked);
    return real;
}

static bool has_moved_to(const char *home, const char *asked)
{
    AUTO_FREE char *place = moved_state(home, STATE_MOVED_NAME);
    AUTO_FREE char *parent = place ? path_parent(place) : NULL;
    AUTO_FREE char *real = place && !equal(parent, asked) ? realpath(asked, NULL) : NULL;
    return place && (equal(parent, asked) || (real && equal(parent, real)));
}

static void move_if_possible(const char *home, const char *asked)
{
    AUTO_FREE char *path = path_join(home, MOVE_LOCK);
    AUTO_CLOSE const int lock = make_dirs(home, S_IRWXU) ? lock_open(path, path, HOLD_FOR_COMMAND, true) : -1;
    if (lock < 0) {
        warn("STATE_DIR is not in use yet, as %s cannot be written (%s); start a jail once on a login node", home,
             strerror(errno));
        return;
    }
    lock_keep_alive(path);
    AUTO_FREE char *state = user_state_dir();
    if (!has_moved_to(home, asked)) {
        AUTO_FREE char *parent = real_parent(asked);
        if (has_running_jails(state))
            warn(NOT_YET);
        else
            move_state(home, parent);
    }
    lock_release(path);
}

void await_state_move(bool is_suspected)
{
    AUTO_FREE char *home = home_state_dir();
    AUTO_FREE char *moving = path_join(home, STATE_MOVING_NAME), *path = path_join(home, MOVE_LOCK);
    AUTO_CLOSE const int fd = is_suspected || exists(moving) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    AUTO_CLOSE const int lock = fd < 0 ? -1 : lock_take(fd, path, HOLD_FOR_COMMAND, true);
    if (lock >= 0)
        lock_release(path);
}

void settle_state(const Policy *policy)
{
    AUTO_FREE char *home = home_state_dir();
    AUTO_FREE char *place = moved_state(home, STATE_MOVED_NAME);
    /* Starting afresh would forget what earlier jails could write, so that is for the user to decide. */
    if (place && !is_private_dir(place))
        die("agent-sandbox's state was moved to %s, which is missing here or is not yours alone. If it is lost, remove "
            "the links " STATE_MOVED_NAME " and slurm in %s to start afresh",
            place, home);
    const char *asked = policy_text(policy, KEY_STATE_DIR);
    AUTO_FREE char *trial = asked ? path_join(home, STATE_TRIAL_NAME) : NULL;
    if (asked && !has_moved_to(home, asked) && !exists(trial))
        move_if_possible(home, asked);
}
