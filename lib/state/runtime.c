/*
 * The path does not depend on the environment. A jail that shares /tmp must have this directory masked, and if it could
 * move, the jail could plant a cache where a launch with another environment would look. XDG_RUNTIME_DIR is also
 * unsuitable because it is removed at logout, while tmux and jobs keep running.
 *
 * Another user can take the usual name, so a substitute has a random one. A jail can make directories in our name, so
 * the substitute is never found by searching /tmp. Its name is recorded in the account's home, where no jail can write.
 */
#include "state/runtime.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/system.h"
#include "policy/policy.h"
#include "state/lock.h"

/* Nodes share the home, and a container or a job may have a /tmp of its own, so each /tmp has its own record. */
static char *record_path(void)
{
    struct stat tmp;
    if (stat("/tmp", &tmp) < 0)
        tmp = (struct stat){0};
    return format("%s/.local/state/agent-sandbox/runtime-v1/%s-%jx-%jx", current_user()->account_home, host_name(),
                  (uintmax_t)tmp.st_dev, (uintmax_t)tmp.st_ino);
}

const char *runtime_dir_name(void)
{
    static Strings seen; /* keeps each answer valid for the life of the process */
    AUTO_FREE char *record = record_path();
    AUTO_FREE char *name = read_text(AT_FDCWD, record);
    if (!name || !starts_with(name, usual_runtime_dir()))
        return usual_runtime_dir();
    if (!seen.count || !equal(seen.items[seen.count - 1], name))
        strings_add(&seen, name);
    return seen.items[seen.count - 1];
}

/* A name is never used twice, as other users have seen it. The lock makes simultaneous launches agree on one. */
static void make_substitute(void)
{
    AUTO_FREE char *record = record_path();
    AUTO_FREE char *records = path_parent(record);
    AUTO_FREE char *lock_path = path_join(records, "lock");
    AUTO_CLOSE const int lock = make_dirs(records, S_IRWXU) ? lock_open(lock_path, lock_path, HOLD_UNAIDED, true) : -1;
    if (lock < 0)
        return;
    AUTO_FREE char *dir = format("%s.XXXXXX", usual_runtime_dir());
    if (!is_private_dir(runtime_dir_name()) && mkdtemp(dir) &&
        !replace_file(AT_FDCWD, record, dir, strlen(dir), S_IRUSR | S_IWUSR))
        (void)rmdir(dir);
    lock_release(lock_path);
}

const char *runtime_dir(bool create)
{
    /* The usual name is claimed even when a substitute is in use, so that a jail cannot make it. */
    if (create && mkdir(usual_runtime_dir(), S_IRWXU) < 0 && errno != EEXIST)
        return NULL;
    const char *dir = runtime_dir_name();
    if (is_private_dir(dir))
        return dir;
    if (!create)
        return NULL;
    make_substitute();
    dir = runtime_dir_name();
    return is_private_dir(dir) ? dir : NULL;
}
